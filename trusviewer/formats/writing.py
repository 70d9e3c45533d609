"""Saves volumes, masks and frames with their geometry, or with the fact that they have none.

Only pixels, geometry and this program's notes are written: no other field of a source's header.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.atomic import replacing
from trusviewer.formats.images.interpret import pack_needle
from trusviewer.formats.images.metaimage import write_metaimage
from trusviewer.formats.images.nrrd import write_nrrd
from trusviewer.formats.images.raster import HeaderNotes, Raster, WrittenGrid
from trusviewer.formats.limits import check_size

VOLUME_ENDINGS = (".nii.gz", ".nii", ".nrrd", ".mha")


def write(path: Path, image: Frame | Volume | Mask) -> None:
    """Write in the format that the name ends with, replacing any file there in one step."""
    check_name(path)
    with about(path):
        if isinstance(image, Frame):
            raster = _frame_raster(image)
        elif isinstance(image, Mask):
            raster = _mask_raster(image)
        else:
            notes = HeaderNotes(
                kind="volume", modality=image.modality, layout=replace(image.layout, scanner="")
            )
            raster = _raster(image.voxels_zyx[None], image.grid, notes, image.simulated)
    with replacing(path) as scratch:
        if path.name.lower().endswith((".nii", ".nii.gz")):
            from trusviewer.formats.images.nifti import write_nifti

            write_nifti(scratch, _on_grid(raster, raster.grid))
        elif path.suffix.lower() == ".png":
            from trusviewer.formats.images.pictures import write_png

            write_png(scratch, _on_grid(raster, raster.grid))
        else:
            writer = write_nrrd if path.suffix.lower() == ".nrrd" else write_metaimage
            writer(scratch, _on_grid(raster, raster.grid.in_itk))  # These have one geometry.


def check_name(path: Path, endings: tuple[str, ...] = (*VOLUME_ENDINGS, ".png")) -> None:
    if not path.name.lower().endswith(endings):
        raise TrusError(f"{path}: the name must end with {', '.join(endings)}")


def _mask_raster(mask: Mask) -> Raster:
    notes = HeaderNotes(
        kind="mask",
        review=mask.review,
        made_by=mask.made_by,
        of_image=mask.of_image,
        drawn_on=mask.drawn_on,
        segments=mask.segments,
        gland_segments=mask.gland_segments,
    )
    values = mask.inside_zyx.view(np.uint8)[None] if mask.labels is None else mask.labels
    return _raster(values, mask.grid, notes, mask.simulated)


def _frame_raster(frame: Frame) -> Raster:
    first, count, needle = frame.pixels[0], len(frame.pixels), frame.needle
    check_size((count, *first.shape), first.itemsize)
    pictures = np.empty((count, *first.shape), first.dtype)
    for index in range(count):
        pictures[index] = frame.pixels[index]
    values = np.moveaxis(pictures.reshape(count, *frame.shape, -1), -1, 0)
    painted = needle.mask(frame.shape, frame.step) if isinstance(needle, PaintedNeedle) else None
    notes = HeaderNotes(
        kind="rf" if frame.is_rf else "picture",
        needle=needle if isinstance(needle, Needle) else None,
        painted_needle=None if painted is None else pack_needle(painted),
        from_iq=frame.from_iq,
        rf_settings=frame.rf_settings,
        quantity=frame.quantity,
        depth_first=frame.depth_first,
        regions=frame.regions,
        layout=replace(frame.layout, scanner=""),
        pixel_aspect=frame.pixel_aspect,
        interval_ms=frame.interval_ms,
        angle_deg=frame.angle_deg,
        positions=frame.positions if len(frame.positions) == count else (),
        positions_are_degrees=frame.positions_are_degrees,
    )
    values = values.swapaxes(2, 3) if frame.depth_first else values
    raster = _raster(values, frame.grid, notes, frame.simulated)
    return replace(raster, time_axis=count > 1, colour=first.ndim == 3)


def _raster(values: NDArray[Any], grid: Grid, notes: HeaderNotes, simulated: bool) -> Raster:
    states = {"spacing": grid.spacing_source.name, "orientation": grid.orientation_source.name}
    facts = {**states, "simulated": simulated, "probe_radius_mm": grid.probe_radius_mm}
    return Raster(values, grid, notes.model_copy(update=facts))


def _on_grid(raster: Raster, grid: Grid) -> Raster:
    """The raster as it is to be written, with a note that records its grid."""
    in_plane = not grid.origin_lps[2] and grid.axes_lps[2] == (0, 0, 1)
    flat = grid.size_xyz[2] == 1 and in_plane and not grid.oriented
    notes = raster.notes.model_copy(update={"written": WrittenGrid.of(grid)})
    return replace(raster, grid=grid, notes=notes, dimensions=2 if flat else 3)
