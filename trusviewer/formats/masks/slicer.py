"""The header fields by which 3D Slicer describes the segments of a `.seg.nrrd`."""

import colorsys
import re

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Segment
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.masks.segments import (
    PROSTATE_CODE,
    Structure,
    informative_code,
    structure_of,
)

_TYPE_CODE = re.compile(r"TerminologyEntry:[^~|]*~[^~|]*~([^~|^]*)\^([^~|^]*)\^([^~|]*)")
"""Matches the type's code in a TerminologyEntry: terminology~category~type~..."""
_TERMINOLOGY = (
    "TerminologyEntry:Segmentation category and type - DICOM master list"
    "~{}~{}~^^~Anatomic codes - DICOM master list~^^~^^|"
)
_ANATOMY, _ABNORMAL = (
    "SCT^123037004^Anatomical Structure",
    "SCT^49755003^Morphologically Altered Structure",
)
_SCORE_TAG = "TRUSViewer.Score:"


def read_segments(fields: dict[str, str]) -> tuple[Segment, ...]:
    """Read the segments in a header. Before Slicer 4.11, each had its own layer and the value 1."""
    segments: list[Segment] = []
    while f"{(prefix := f'Segment{len(segments)}_')}Name" in fields:
        layer = fields.get(f"{prefix}Layer", str(len(segments)))
        value = fields.get(f"{prefix}LabelValue", "1")
        if not (layer.isdecimal() and value.isdecimal()):
            raise TrusError("the list of segments in its header is damaged")
        coded = _TYPE_CODE.search(tags := fields.get(f"{prefix}Tags", ""))
        code = informative_code(*coded.groups()) if coded else ""
        name, colour = fields[f"{prefix}Name"], _colour(fields.get(f"{prefix}Color", ""))
        score = tags.partition(_SCORE_TAG)[2].partition("|")[0]
        segments.append(Segment(name, int(layer), int(value), code, colour, score))
    return tuple(segments)


def _colour(text: str) -> tuple[int, int, int] | None:
    """Read three shares from 0 to 1. Anything else is no colour."""
    try:
        red, green, blue = bytes(round(255 * float(share)) for share in text.split())
    except (ValueError, OverflowError):
        return None
    return red, green, blue


def _tags(segment: Segment) -> str:
    category = _ABNORMAL if structure_of(segment) is Structure.LESION else _ANATOMY
    code = re.sub("[~|]", " ", segment.code)
    score = f"{_SCORE_TAG}{segment.score}|" if segment.score else ""
    return score + (_TERMINOLOGY.format(category, code) if code else "")


def header_fields(raster: Raster) -> dict[str, str]:
    if raster.notes.kind != "mask":
        raise TrusError("only a mask can be a .seg.nrrd")
    header = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    segments = raster.notes.segments or [Segment("Prostate", 0, 1, PROSTATE_CODE)]
    for number, segment in enumerate(segments):
        red, green, blue = colorsys.hsv_to_rgb((0.15 + 0.38 * number) % 1, 0.7, 0.94)
        if segment.colour:
            red, green, blue = (level / 255 for level in segment.colour)
        fields = {
            "ID": f"Segment_{number + 1}",
            "Name": segment.name,
            "Layer": str(segment.layer),
            "LabelValue": str(segment.value),
            "Extent": " ".join(f"0 {size - 1}" for size in raster.grid.size_xyz),
            "Color": f"{red:.3f} {green:.3f} {blue:.3f}",
        }
        if tags := _tags(segment):
            fields["Tags"] = tags
        header |= {f"Segment{number}_{key}": value for key, value in fields.items()}
    return header
