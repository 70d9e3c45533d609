"""Reads which images and segments a DICOM segmentation refers to, from its header alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

from trusviewer.domain.lesion import SCORES
from trusviewer.domain.volume import Segment
from trusviewer.formats.masks.segments import (
    Structure,
    could_be_gland,
    gland_among,
    informative_code,
    structure_of,
)

Picture = tuple[str, int | None]
"""An image's instance UID, and the index of one of its frames if one is named."""


@dataclass(frozen=True)
class SegReferences:
    series_uids: frozenset[str]
    instance_uids: frozenset[str]
    has_gland: bool | None
    """Whether a segment is the gland. None if one may be, and the user would have to say."""


def references(header: Dataset) -> SegReferences:
    series = header.get("ReferencedSeriesSequence") or []
    frames = range(len(header.get("PerFrameFunctionalGroupsSequence") or []))
    # The list for the whole file may hold every image of the series, outlined or not.
    drawn = [picture for frame in frames for picture in sources_of_frame(header, frame)]
    segments = [
        each for each in segments_of(header).values() if structure_of(each) != Structure.BACKGROUND
    ]
    possible = None if any(map(could_be_gland, segments)) else False
    return SegReferences(
        frozenset(str(item.SeriesInstanceUID) for item in series if item.get("SeriesInstanceUID")),
        frozenset(uid for uid, _ in drawn or sources_of_file(header)),
        True if gland_among(segments) else possible,
    )


def segments_of(header: Dataset) -> dict[int, Segment]:
    """Return a SEG's segments by number. A label map's share one layer; others have their own."""
    label_map, segments = header.get("SegmentationType") == "LABELMAP", {}
    for layer, item in enumerate(header.SegmentSequence):
        number = int(item.SegmentNumber)
        name = str(item.get("SegmentLabel") or f"Segment {number}")
        coded = (item.get("SegmentedPropertyTypeCodeSequence") or [Dataset()])[0]
        fields = ("CodingSchemeDesignator", "CodeValue", "CodeMeaning")
        code = informative_code(*(str(coded.get(field) or "") for field in fields))
        description = str(item.get("SegmentDescription") or "")
        about = code, _colour(item), description if description in SCORES else ""
        if not label_map:
            segments[number] = Segment(name, layer, 1, *about)
        elif number != (padding := int(header.get("PixelPaddingValue") or 0)):
            segments[number] = Segment(name, 0, number or padding, *about)
    return segments


def _colour(item: Dataset) -> tuple[int, int, int] | None:
    lab = item.get("RecommendedDisplayCIELabValue")
    if not (isinstance(lab, list | MultiValue) and len(lab) == 3):
        return None
    from highdicom.color import CIELabColor  # It is slow to import.

    return CIELabColor.from_dicom_value(lab).to_rgb(clip=True)


def sources_of_frame(header: Dataset, frame: int) -> list[Picture]:
    """The pictures that one frame of the segmentation was drawn on."""
    own = (header.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    for group in [*own, *(header.get("SharedFunctionalGroupsSequence") or [])]:
        derivations = group.get("DerivationImageSequence") or []
        if found := [each for d in derivations for each in _pictures(d, "SourceImageSequence")]:
            return found
    return []


def sources_of_file(header: Dataset) -> list[Picture]:
    """The pictures that the segmentation as a whole refers to."""
    series = header.get("ReferencedSeriesSequence") or []
    return list(_pictures(header, "SourceImageSequence")) or [
        each for item in series for each in _pictures(item, "ReferencedInstanceSequence")
    ]


def _pictures(parent: Dataset, sequence: str) -> Iterator[Picture]:
    for item in parent.get(sequence) or []:
        uid, numbers = str(item.get("ReferencedSOPInstanceUID")), item.get("ReferencedFrameNumber")
        for number in numbers if isinstance(numbers, MultiValue) else [numbers]:
            yield uid, int(number) - 1 if number else None
