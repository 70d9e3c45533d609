"""Writes a mask, with any segments, as a DICOM Segmentation of a frame, a cine or a volume."""

import re
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path

import highdicom
import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import pack_bits
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from trusviewer import __version__
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.label import MAX_NAME
from trusviewer.domain.volume import Mask, Review, Segment, Volume
from trusviewer.formats.atomic import replacing
from trusviewer.formats.dicom import stacks
from trusviewer.formats.dicom.header import frame_count, parsing, read_dataset
from trusviewer.formats.dicom.seg import MANUFACTURER, SOURCE_MARK, place_of_copy
from trusviewer.formats.dicom.source_copy import PATIENT_AND_STUDY, copy_of, decimals
from trusviewer.formats.masks.belonging import pixel_mark
from trusviewer.formats.masks.segments import PROSTATE_CODE, Structure, structure_of

_REFERENCE = (
    *("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "Modality"),
    *("Rows", "Columns", "NumberOfFrames"),
)
_PLACE = ("FrameOfReferenceUID", "ImagePositionPatient", "ImageOrientationPatient")
_FRAME_GROUPS = ("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence")
_DATE, _TIME = r"\d{8}", r"\d\d(\d\d(\d\d(\.\d{1,6})?)?)?"
_FORMS = {
    "PatientBirthDate": (_DATE, "[./-]"),
    "StudyDate": (_DATE, "[./-]"),
    "StudyTime": (_TIME, ":"),
    "PatientSex": ("[MFO]", " "),
}
"""For each field: the pattern that DICOM allows, and the separators that old scanners add."""

warnings.filterwarnings("ignore", module="highdicom")


def write_seg_of_original(
    path: Path, mask: Mask, image: Frame | Volume, files: Sequence[Path]
) -> list[Path]:
    """Write a SEG for a hospital's PACS: it names the patient and refers to the original files."""
    headers = [read_dataset(file) for file in files]
    planes, shared_space = _planes(mask, image, headers), uid.generate_uid()
    z_of = {picture: z for z, picture in enumerate(image.dicom_frames)}
    with parsing(files[0]):
        sources = [_reference(header, image, shared_space) for header in headers]
        order = [
            z_of[str(header.get("SOPInstanceUID", "")), index]
            for header in headers
            for index in range(frame_count(header))
        ]
    seg = _segmentation(mask, planes[order], sources)
    with parsing(files[0]):
        _name_the_patient(seg, headers[0])
    _allow_any_letters(seg, mask)
    with replacing(path) as scratch:
        seg.save_as(scratch)
    return [path]


def write_seg_with_copy(
    path: Path,
    mask: Mask,
    image: Frame | Volume,
    files: Sequence[Path],
    original: Frame | Volume | None = None,
) -> list[Path]:
    """Write a de-identified SEG with new UIDs, beside the copy of `image` that it refers to.

    `original` is the image as its files hold it, if `image` has been blanked.
    """
    planes = _planes(mask, image, [read_dataset(file) for file in files])
    sources = copy_of(image)
    seg = _segmentation(mask, planes, sources)
    seg.ContentDescription = SOURCE_MARK + pixel_mark(original or image)
    _allow_any_letters(seg, mask)
    place = place_of_copy(path, len(sources) > 1)
    copies = [place / f"slice{n:04d}.dcm" for n in range(len(sources))] if sources[1:] else [place]
    earlier = sorted(place.iterdir()) if place.is_dir() else [place] if place.exists() else []
    if earlier and not _is_copy_for(path, earlier, files):
        raise TrusError(f"the copy of its source belongs at {place}, which holds something else")
    with ExitStack() as writing:  # Nothing is moved into place until all is written.
        for target, dataset in zip([path, *copies], [seg, *sources], strict=True):
            dataset.save_as(writing.enter_context(replacing(target)), enforce_file_format=True)
    for stale in set(earlier) - set(copies):
        stale.unlink()
    return [path, *copies]


def _is_copy_for(seg: Path, found: Sequence[Path], inputs: Sequence[Path]) -> bool:
    """Whether `found` is the source copy written with the SEG being replaced, and not an input."""
    if not seg.is_file() or {each.resolve() for each in found} & {f.resolve() for f in inputs}:
        return False
    try:
        old = read_dataset(seg)
        studies = {read_dataset(each).get("StudyInstanceUID") for each in found}
    except TrusError:
        return False
    ours = old.get("Manufacturer") == MANUFACTURER and old.get("PatientIdentityRemoved") == "YES"
    return ours and studies == {old.get("StudyInstanceUID")}


def _planes(mask: Mask, image: Frame | Volume, headers: list[Dataset]) -> NDArray[np.uint8]:
    """Check that a mask can be a SEG, and return it as [z, y, x, segment] for every plane."""
    insides = [mask.of_segments([each]).inside_zyx for each in mask.segments] or [mask.inside_zyx]
    if not any(inside.any() for inside in insides):
        raise TrusError("the outline is empty")
    if isinstance(image, Volume):
        slices = sum(map(frame_count, headers))
        if stacks.space_of(headers[0]) != "patient" or slices != len(mask.inside_zyx):
            raise TrusError(
                "a volume's SEG needs slices that are placed in the patient; write NRRD"
            )
        if mask.grid.spacing_source is SpacingSource.USER:
            raise TrusError(
                "a SEG must repeat its source's geometry, which has been recalibrated here"
            )
        image.grid.require_spacing_mm()
    # A frame's mask with one plane holds for every time.
    planes = np.stack(insides, axis=-1).view(np.uint8)
    return np.broadcast_to(planes, (*image.grid.shape_zyx, len(insides)))


def _described(mask: Mask, segment: Segment, number: int) -> highdicom.seg.SegmentDescription:
    kind, algorithm = "MANUAL", None
    if mask.made_by and (segment in mask.gland_segments or not mask.segments):
        kind = "SEMIAUTOMATIC" if mask.review is Review.ACCEPTED else "AUTOMATIC"
        algorithm = highdicom.AlgorithmIdentificationSequence(
            MANUFACTURER, codes.DCM.ArtificialIntelligence, __version__
        )
    lesion = structure_of(segment) is Structure.LESION
    scheme, value, meaning = (*map(_one_value, segment.code.split("^", 2)), "", "")[:3]
    description = highdicom.seg.SegmentDescription(
        number,
        _one_value(segment.name) or f"Segment {number}",
        codes.SCT.MorphologicallyAbnormalStructure if lesion else codes.SCT.AnatomicalStructure,
        Code(value, scheme, meaning) if scheme and value and meaning else codes.SCT.Tissue,
        kind,
        algorithm,
        display_color=segment.colour and highdicom.color.CIELabColor.from_rgb(*segment.colour),
    )
    if segment.score:
        description.SegmentDescription = segment.score
    return description


def _one_value(text: str) -> str:
    """Text that fits a short DICOM field, in which a backslash would separate values."""
    return text.replace("\\", "/")[:MAX_NAME]


def _allow_any_letters(seg: Dataset, mask: Mask) -> None:
    if not all((each.name + each.code).isascii() for each in mask.segments):
        seg.SpecificCharacterSet = "ISO_IR 192"


def _segmentation(mask: Mask, planes: NDArray[np.uint8], sources: list[Dataset]) -> Dataset:
    segments = mask.segments or [Segment("Prostate", 0, 1, PROSTATE_CODE)]
    title = f"Prostate outline, {mask.review or 'from a file'}"
    placed = "FrameOfReferenceUID" in sources[0]
    try:
        seg = highdicom.seg.Segmentation(
            sources if placed else [_as_one_picture(sources[0])],
            planes if placed else planes[:1],
            "BINARY",
            [_described(mask, each, number) for number, each in enumerate(segments, 1)],
            series_instance_uid=uid.generate_uid(),
            series_number=900,
            sop_instance_uid=uid.generate_uid(),
            instance_number=1,
            manufacturer=MANUFACTURER,
            manufacturer_model_name=MANUFACTURER,
            software_versions=__version__,
            device_serial_number="none",
            series_description="Prostate labels" if mask.segments else title,
            omit_empty_frames=False,
        )
    except (ValueError, AttributeError, TypeError, KeyError) as error:
        raise TrusError("the source's DICOM header lacks what a SEG must refer to") from error
    if not placed:
        _outline_frames(seg, planes, sources[0])
    return seg


def _as_one_picture(source: Dataset) -> Dataset:
    """Present a source as one picture, which is all that highdicom accepts without positions."""
    single = Dataset({element.tag: element for element in source if element.keyword != "PixelData"})
    del single.SOPClassUID
    single.pop("NumberOfFrames", None)
    single.SOPClassUID, single.file_meta = uid.UltrasoundImageStorage, source.file_meta
    return single


def _outline_frames(seg: Dataset, planes: NDArray[np.uint8], source: Dataset) -> None:
    """Turn the SEG of one picture into that of each frame of `source` that has an outline."""
    for element in seg.iterall():
        if element.keyword == "ReferencedSOPClassUID":
            element.value = source.SOPClassUID
    templates, groups = seg.PerFrameFunctionalGroupsSequence, []
    segments, times = np.nonzero(np.transpose(planes.any(axis=(1, 2))))
    for segment, time in zip(segments.tolist(), times.tolist(), strict=True):
        groups.append(group := deepcopy(templates[segment]))
        if len(planes) > 1:
            group.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber = time + 1
    seg.PerFrameFunctionalGroupsSequence, seg.NumberOfFrames = groups, len(groups)
    seg.PixelData = pack_bits(planes[times, :, :, segments].ravel())
    seg.PatientOrientation = ""


def _reference(header: Dataset, image: Frame | Volume, shared_space: uid.UID) -> Dataset:
    """Copy only the header fields that a SEG refers to, since highdicom refuses many others."""
    source = _only(header, _REFERENCE + _PLACE if isinstance(image, Volume) else _REFERENCE)
    source.file_meta = FileMetaDataset()
    source.setdefault("Modality", "US")
    for keyword in PATIENT_AND_STUDY:
        setattr(source, keyword, "")
    if isinstance(image, Volume):
        source.FrameOfReferenceUID = source.get("FrameOfReferenceUID") or shared_space
        source.PositionReferenceIndicator = ""
        source.PixelSpacing = decimals(image.grid.step_xyz[1::-1])
        source.SliceThickness = decimals(image.grid.step_xyz[2])[0]
        for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
            if groups := header.get(keyword):
                setattr(source, keyword, [_only(group, _FRAME_GROUPS) for group in groups])
        source.remove_private_tags()
    return source


def _name_the_patient(seg: Dataset, header: Dataset) -> None:
    """Copy the patient and study. A date, time or sex that cannot be made valid stays empty."""
    extra = ("SpecificCharacterSet", "IssuerOfPatientID", "StudyDescription")
    seg.update(_only(header, PATIENT_AND_STUDY + extra))
    for keyword, (form, separators) in _FORMS.items():
        value = re.sub(separators, "", str(seg.get(keyword) or "")).upper()
        setattr(seg, keyword, value if re.fullmatch(form, value) else "")


def _only(dataset: Dataset, keywords: tuple[str, ...]) -> Dataset:
    return Dataset({dataset[key].tag: deepcopy(dataset[key]) for key in keywords if key in dataset})
