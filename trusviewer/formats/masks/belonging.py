"""Refuses a DICOM segmentation that is of another patient or scan than its image."""

import hashlib

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Mask, Volume

_WAY_OUT = (
    "Load it on the image that it was drawn on. If you are sure that this is that image, convert "
    "the SEG to .seg.nrrd and load that"
)


def pixel_mark(image: Volume | Frame) -> str:
    """A digest of the middle picture, by which a de-identified SEG knows its source."""
    planes = image.pixels if isinstance(image, Frame) else image.voxels_zyx
    return hashlib.sha256(planes[len(planes) // 2].astype("<f4").tobytes()).hexdigest()[:32]


def check_belongs(image: Volume | Frame, mask: Mask) -> None:
    """Two men's scans often overlap in millimetres, so that a mask fits shows nothing."""
    source = image.sweep.cine if isinstance(image, Volume) and image.sweep else image
    ours, theirs = source.dicom_origin, mask.dicom_origin
    if ours is None or theirs is None:
        return
    if _differ(ours.patient_id.casefold(), theirs.patient_id.casefold()):
        raise TrusError(f"its header names another patient than the image's does. {_WAY_OUT}")
    if any(uid in theirs.outlined for uid, _ in source.dicom_frames):
        return
    if theirs.source_mark and mask.on_frames == isinstance(source, Frame):
        other = theirs.source_mark != pixel_mark(source)
    elif mask.on_frames:
        return  # Planes with no position are placed by their pictures' UIDs, or refused.
    elif theirs.renamed:
        grids = image.grid, isinstance(image, Volume) and image.header_grid
        other = not any(grid and _same_box(grid, mask.grid) for grid in grids)
    elif ours.frame_of_reference and theirs.frame_of_reference:
        other = ours.frame_of_reference != theirs.frame_of_reference
    else:
        other = _differ(ours.study_uid, theirs.study_uid)
    if other:
        raise TrusError(f"it was drawn on another DICOM image than this one. {_WAY_OUT}")


def _differ(first: str, second: str) -> bool:
    return bool(first and second) and first != second


def _same_box(first: Grid, second: Grid) -> bool:
    """Whether two grids have the same voxels' counts and middle, whichever way their axes run."""
    one, other = (grid.point_lps((np.array(grid.size_xyz) - 1) / 2) for grid in (first, second))
    same_size = sorted(first.size_xyz) == sorted(second.size_xyz)
    return same_size and bool(np.allclose(one, other, atol=min(first.step_xyz) / 2))
