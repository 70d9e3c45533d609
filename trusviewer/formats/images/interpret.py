"""Decides what a raster holds: RF, a picture, a volume or a mask."""

import base64
import binascii
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import PaintedNeedle
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.images.raster import Raster, usable
from trusviewer.formats.masks.gland import as_mask
from trusviewer.formats.masks.labels import holds_labels

_MAX_RF_STEP_MM = 0.08
"""The largest depth step of RF, since sampling below 10 MHz cannot carry a diagnostic pulse."""
_MIN_RF_SAMPLES = 128


def interpret(raster: Raster) -> Frame | Volume | Mask:
    values, notes = raster.values, raster.notes
    # A header is often copied from an image to its mask, so "volume" in it settles nothing.
    if notes.kind == "mask" or (notes.kind in (None, "volume") and holds_labels(values)):
        return as_mask(raster)
    flat = notes.kind in ("rf", "picture") or raster.time_axis or values.shape[1] == 1
    if len(values) > 1 and not (values == values[0]).all():
        if not (flat and raster.colour):
            raise TrusError(
                f"it holds {len(values)} images on one grid, as channels or as volumes over time; "
                "save one of them alone"
            )
        return _as_frame(raster, np.moveaxis(values, 0, -1), None)
    depth_axis = _rf_depth_axis(raster)
    if flat or depth_axis is not None:
        return _as_frame(raster, values[0], depth_axis)
    return Volume(values[0], raster.grid, notes.simulated, notes.modality, layout=notes.layout)


def _rf_depth_axis(raster: Raster) -> int | None:
    """0 or 1 for the file axis along which RF oscillates; None if this is not RF."""
    notes, grid = raster.notes, raster.grid
    if notes.kind is not None:
        return int(not notes.depth_first) if notes.kind == "rf" else None
    axis = int(np.argmin(grid.step_xyz[:2]) if grid.spacing_mm else np.argmax(grid.size_xyz[:2]))
    if grid.spacing_mm and grid.step_xyz[axis] > _MAX_RF_STEP_MM:
        return None
    plane = raster.values[0, 0]
    return axis if oscillates(plane.T if axis == 0 else plane) else None


def oscillates(plane: NDArray[Any]) -> bool:
    """Whether lines (axis 0) swing about zero as RF does, rather than being a picture."""
    lines = usable(plane[:, :: max(plane.shape[1] // 32, 1)]).astype(np.float64)
    if len(lines) < _MIN_RF_SAMPLES or lines.min() >= 0:
        return False
    power = (abs(np.fft.rfft(lines - lines.mean(axis=0), axis=0)) ** 2).sum(axis=1)
    # A picture, even one scaled to zero mean, has most of its power in its slowest changes.
    return bool(power[: len(power) // 25].sum() < 0.5 * power.sum())


def _as_frame(raster: Raster, pixels: NDArray[Any], depth_axis: int | None) -> Frame:
    grid, notes, depth_first = raster.grid, raster.notes, depth_axis == 0
    if notes.quantity:  # A map lies as the RF that it was made from.
        depth_first = notes.depth_first
    first, second = grid.step_xyz[:2]
    spacing = (second, first) if depth_first else (first, second)
    pixels = pixels.swapaxes(1, 2) if depth_first else pixels
    painted = notes.painted_needle and unpack_needle(notes.painted_needle, pixels.shape[1:3])
    return Frame(
        pixels,
        spacing if grid.spacing_mm else None,
        grid.spacing_source,
        is_rf=depth_axis is not None,
        simulated=notes.simulated,
        needle=painted or notes.needle,
        depth_first=depth_first,
        placement=grid,
        regions=notes.regions,
        layout=notes.layout,
        from_iq=notes.from_iq,
        rf_settings=notes.rf_settings,
        quantity=notes.quantity,
        pixel_aspect=notes.pixel_aspect,
        interval_ms=notes.interval_ms,
        angle_deg=notes.angle_deg,
        positions=notes.positions if len(notes.positions) == len(pixels) else (),
        positions_are_degrees=notes.positions_are_degrees,
    )


def pack_needle(inside: NDArray[np.bool_]) -> str:
    return base64.b64encode(zlib.compress(np.packbits(inside).tobytes())).decode()


def unpack_needle(text: str, shape: tuple[int, ...]) -> PaintedNeedle:
    count = shape[0] * shape[1]
    try:
        packed = zlib.decompressobj().decompress(base64.b64decode(text), count // 8 + 1)
        bits = np.unpackbits(np.frombuffer(packed, np.uint8))[:count]
        return PaintedNeedle(bits.reshape(shape).view(bool))
    except (binascii.Error, zlib.error, ValueError) as error:
        raise TrusError("the needle mask in its header is damaged") from error
