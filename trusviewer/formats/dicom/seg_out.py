"""Writes a gland mask as a DICOM Segmentation of its source images."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import highdicom
import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.sr.codedict import codes

from trusviewer import __version__
from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Mask
from trusviewer.formats.atomic import replacing
from trusviewer.formats.dicom import stacks
from trusviewer.formats.dicom.header import frame_count, read_dataset

_GEOMETRY = ("SOPClassUID", "Modality", "Rows", "Columns", "NumberOfFrames", "PixelSpacing")
_GEOMETRY_3D = ("ImagePositionPatient", "ImageOrientationPatient", "SliceThickness")
_FRAME_GROUPS = ("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence")
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)

warnings.filterwarnings("ignore", module="highdicom")


def write_seg(path: Path, mask: Mask, files: Sequence[Path], keep_identity: bool) -> None:
    """Without `keep_identity` it has new UIDs, and nothing of the sources but geometry."""
    headers = [read_dataset(file) for file in files]
    planes = _in_source_order(mask, headers)
    fresh = {
        key: uid.generate_uid()
        for key in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    }
    sources = [
        deepcopy(header) if keep_identity else _anonymous(header, fresh) for header in headers
    ]
    for source in sources:
        source.remove_private_tags()
        for keyword in _MAY_BE_EMPTY:
            source.setdefault(keyword, "")
        if mask.grid.size_xyz[2] > 1:
            source.setdefault("FrameOfReferenceUID", fresh["FrameOfReferenceUID"])
            if "PixelSpacing" in source and not source.get("SliceThickness"):
                source.SliceThickness = f"{mask.grid.step_xyz[2]:.7g}"

    algorithm = highdicom.AlgorithmIdentificationSequence(
        "TRUS Viewer", codes.DCM.ArtificialIntelligence, __version__
    )
    kind = (
        "MANUAL"
        if not mask.made_by
        else "SEMIAUTOMATIC"
        if mask.review == "accepted"
        else "AUTOMATIC"
    )
    segment = highdicom.seg.SegmentDescription(
        1,
        "Prostate",
        codes.SCT.AnatomicalStructure,
        codes.SCT.Prostate,
        kind,
        algorithm if mask.made_by else None,
    )
    try:
        seg = highdicom.seg.Segmentation(
            sources,
            planes,
            "BINARY",
            [segment],
            uid.generate_uid(),
            900,
            uid.generate_uid(),
            1,
            "TRUS Viewer",
            "TRUS Viewer",
            __version__,
            "none",
            series_description=f"Prostate outline, {mask.review or 'from a file'}",
            omit_empty_frames=False,
        )
    except (ValueError, AttributeError, TypeError, KeyError) as error:
        raise TrusError("the source's DICOM header lacks what a SEG must refer to") from error
    with replacing(path) as scratch:
        seg.save_as(scratch)


def _in_source_order(mask: Mask, headers: list[Dataset]) -> NDArray[np.uint8]:
    slices = [(header, index) for header in headers for index in range(frame_count(header))]
    if len(slices) == 1:
        return mask.inside_zyx.astype(np.uint8)
    if stacks.space_of(headers[0]) != "patient" or len(slices) != len(mask.inside_zyx):
        raise TrusError(
            "a SEG needs one picture, or slices that are placed in the patient; write NRRD"
        )
    if mask.grid.spacing_source is SpacingSource.USER:
        raise TrusError("a SEG must repeat its source's geometry, which has been recalibrated here")
    return mask.inside_zyx[stacks.stack_grid(slices)[1]].astype(np.uint8)


def _anonymous(header: Dataset, fresh: dict[str, uid.UID]) -> Dataset:
    """Built from a list of what may be kept, so that no unknown field can slip through."""
    bare = _only(header, _GEOMETRY + _GEOMETRY_3D)
    for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if keyword in header:
            setattr(bare, keyword, [_only(group, _FRAME_GROUPS) for group in header[keyword].value])
    bare.SOPInstanceUID, bare.file_meta = uid.generate_uid(), FileMetaDataset()
    bare.StudyInstanceUID, bare.SeriesInstanceUID = (
        fresh["StudyInstanceUID"],
        fresh["SeriesInstanceUID"],
    )
    return bare


def _only(dataset: Dataset, keywords: tuple[str, ...]) -> Dataset:
    return Dataset({dataset[key].tag: deepcopy(dataset[key]) for key in keywords if key in dataset})
