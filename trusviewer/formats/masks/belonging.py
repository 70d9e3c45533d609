"""Refuses a DICOM segmentation that is of another patient or scan than its image."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.dicom_origin import DicomOrigin
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.volume import Mask, Volume

_LEAST_SAME = 0.9
_WAY_OUT = (
    "Load it on the image that it was drawn on. If you are sure that this is that image, convert "
    "the SEG to .seg.nrrd and load that"
)


def pixel_mark(image: Volume | Frame) -> str:
    """A digest of the middle picture, by which a de-identified SEG knows its source."""
    planes = _planes(image)
    return _mark(planes[len(planes) // 2])


def _planes(image: Volume | Frame) -> LazyPictures | NDArray[Any]:
    return image.pixels if isinstance(image, Frame) else image.voxels_zyx


def _mark(picture: NDArray[Any]) -> str:
    return hashlib.sha256(picture.astype("<f4").tobytes()).hexdigest()[:32]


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
    if theirs.renamed or theirs.source_mark:
        other = not _is_source(source, mask, theirs)
    elif mask.on_frames:
        return  # Planes with no position are placed by their pictures' UIDs, or refused.
    elif ours.frame_of_reference and theirs.frame_of_reference:
        other = ours.frame_of_reference != theirs.frame_of_reference
    else:
        other = _differ(ours.study_uid, theirs.study_uid)
    if other:
        raise TrusError(f"it was drawn on another DICOM image than this one. {_WAY_OUT}")


def _differ(first: str, second: str) -> bool:
    return bool(first and second) and first != second


def _is_source(image: Volume | Frame, mask: Mask, origin: DicomOrigin) -> bool:
    """Whether an image has the pixels that a de-identified SEG was drawn on."""
    planes = _planes(image)
    # A cine that is read as a volume may have its pictures in another order.
    same_kind = mask.on_frames == isinstance(image, Frame)
    candidates = (planes[n] for n in ([len(planes) // 2] if same_kind else range(len(planes))))
    if origin.source_mark:
        return origin.source_mark in map(_mark, candidates)
    copied = _planes(_copy_of_source(origin))
    return any(_is_copy(copied[len(copied) // 2], each) for each in candidates)


def _copy_of_source(origin: DicomOrigin) -> Volume | Frame:
    """Release 0.4 marked no SEG, and one scanner gives every patient the same size and place."""
    from trusviewer.formats.dicom.images import read_dicom, read_series  # They are slow to import.
    from trusviewer.formats.dicom.seg import place_of_copy

    assert origin.file is not None
    folder, file = (place_of_copy(origin.file, of_slices) for of_slices in (True, False))
    slices = sorted(folder.glob("slice*.dcm"))
    copy = read_series(slices) if slices else read_dicom(file) if file.is_file() else None
    if isinstance(copy, Volume | Frame) and origin.outlined & dict(copy.dicom_frames).keys():
        return copy
    raise TrusError(
        f"it does not say whose it is, and the copy of its image that was exported with it, "
        f"{folder.name}, is not beside it. {_WAY_OUT}"
    )


def _is_copy(copy: NDArray[Any], picture: NDArray[Any]) -> bool:
    """A copy may have been blanked in places, and rounded to 16 bits."""
    kept, rounding = copy != copy.min(), float(np.ptp(copy.astype(float))) / 1000
    if copy.shape != picture.shape or not kept.any():
        return False
    return bool(np.isclose(copy[kept], picture[kept], 0, rounding).mean() > _LEAST_SAME)
