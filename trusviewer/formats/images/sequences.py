"""Decides which axis of a NIfTI, NRRD or MetaImage file is time, and reads PLUS's fields.

PLUS, the toolkit for tracked ultrasound, numbers each frame's fields `Seq_Frame0000_...`. Its
`Kinds` field settles nothing, because the volumes that it reconstructs carry that too.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource, vector3
from trusviewer.formats.images.raster import HeaderNotes, Raster, grid_from_affine
from trusviewer.formats.masks.labels import holds_labels
from trusviewer.rf.bmode import envelope_picture

MS_PER_UNIT = {"s": 1000.0, "sec": 1000.0, "seconds": 1000.0, "ms": 1.0, "msec": 1.0, "usec": 1e-3}
_MAX_LAYERS = 4
"""A longer list of 2-D label maps is taken for a cine's mask, not for one mask's layers."""
_LATER_FRAME = re.compile(r"Seq_Frame0*[1-9]\d*_")


@dataclass(frozen=True, eq=False)
class Stack:
    """A file's values and header, before it is known which axis, if any, is time."""

    values: NDArray[Any]
    """The values as [item, channel, z, y, x]. Items lie along the file's fourth axis, or a list."""
    affine_lps: NDArray[np.float64]
    spacing: SpacingSource
    orientation: OrientationSource
    notes: HeaderNotes
    colour: bool = False
    timed: bool = False
    """Whether the header says that the items are times, or that z is if there is one item."""
    interval_ms: float = 0
    fields: Mapping[str, str] = field(default_factory=dict)
    """The header's other entries."""

    def raster(self) -> Raster:
        items, _, z, y, x = self.values.shape
        timed = self.timed or any(map(_LATER_FRAME.match, self.fields))
        if items > 1 and z == 1 and self._items_are_frames(timed):
            values, timed = self.values[:, :, 0].swapaxes(0, 1), True
        else:
            values = self.values.swapaxes(0, 1).reshape(-1, z, y, x)
            timed = timed and items == 1 and z > 1
        size = (x, y, values.shape[1])
        flat = timed or self.notes.kind in ("rf", "picture")
        grid = grid_from_affine(size, self.affine_lps, self.spacing, self.orientation, flat)
        notes, grid = self.notes.applied_to(grid)
        if timed and not notes.interval_ms and 0 < (interval := self._interval_ms(size)) < math.inf:
            notes = notes.model_copy(update={"interval_ms": interval})
        colour = self.colour and len(values) == 3
        raster = Raster(values, grid, notes, time_axis=timed, colour=colour)
        signal = self.fields.get("UltrasoundImageType", "").upper()
        if signal.startswith("RF_") and len(values) == 1 and not holds_labels(raster.values):
            return _plus_signal(raster, signal, self.fields.get("UltrasoundImageOrientation", ""))
        return raster

    def _items_are_frames(self, timed: bool) -> bool:
        """Whether several 2-D items are a cine, and not a mask's layers or one picture repeated."""
        if self.notes.segments:
            return not any(segment.layer for segment in self.notes.segments)
        if timed or self.notes.drawn_on or len(self.values) > _MAX_LAYERS:
            return True
        return not ((self.values == self.values[0]).all() or holds_labels(self.values[:, 0]))

    def _interval_ms(self, size_xyz: tuple[int, int, int]) -> float:
        last = size_xyz[2] - 1
        with suppress(KeyError, ValueError):
            start, end = (float(self.fields[f"Seq_Frame{n:04d}_Timestamp"]) for n in (0, last))
            return round(1000 * (end - start) / last, 6)
        return self.interval_ms


def _plus_signal(raster: Raster, signal: str, orientation: str) -> Raster:
    """Read a PLUS sequence as RF, or as the envelope of IQ, with the probe at the first sample.

    The orientation's letters say where x and then y lead: Far from the probe or Near it, or to its
    Marked or Unmarked side.
    """
    x_leads, y_leads = orientation.upper()[:1], orientation.upper()[1:2]
    depth_first = y_leads not in ("F", "N")
    values, grid, axis = raster.values, raster.grid, 0 if depth_first else 1
    if "N" in (x_leads, y_leads):
        values, grid = np.flip(values, 3 - axis), _reversed(grid, axis)
    if signal == "RF_REAL":
        notes = raster.notes.model_copy(update={"kind": "rf", "depth_first": depth_first})
        return replace(raster, values=values, grid=grid, notes=notes)

    samples = values[0].swapaxes(1, 2) if depth_first else values[0]  # [time, depth, line]
    if signal == "RF_IQ_LINE":
        i, q = samples[:, ::2], samples[:, 1::2]
    elif signal == "RF_I_LINE_Q_LINE":
        i, q = samples[..., ::2], samples[..., 1::2]
    else:
        raise TrusError(f"its UltrasoundImageType, {signal!r}, is not supported")
    if i.shape != q.shape:
        raise TrusError(f"its type is {signal}, but its I and Q values do not pair up")
    # The header gives no carrier frequency, so RF cannot be rebuilt. Nor does it say whether its
    # spacing is that of a stored value or of a pair.
    pictures = np.stack([envelope_picture(*pair) for pair in zip(i, q, strict=True)])
    count, rows, columns = pictures.shape
    update = {"kind": "picture", "from_iq": True, "pixel_aspect": min(0.75 * columns / rows, 1)}
    grid = grid_from_affine(
        (columns, rows, count), np.eye(4), SpacingSource.MISSING, OrientationSource.MISSING
    )
    return Raster(pictures[None], grid, raster.notes.model_copy(update=update))


def _reversed(grid: Grid, axis: int) -> Grid:
    """The same voxels in the same places, counted from the other end of one axis."""
    last, axes = np.eye(3)[axis] * (grid.size_xyz[axis] - 1), list(grid.axes_lps)
    axes[axis] = vector3(0 - np.array(axes[axis]))
    return replace(
        grid, origin_lps=vector3(grid.point_lps(last)), axes_lps=(axes[0], axes[1], axes[2])
    )
