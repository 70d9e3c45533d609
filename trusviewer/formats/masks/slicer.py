"""The header fields by which 3D Slicer describes the segments of a `.seg.nrrd`."""

import colorsys
import re

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Segment
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.masks.segments import PROSTATE_CODE, informative_code

_TYPE_CODE = re.compile(r"TerminologyEntry:[^~|]*~[^~|]*~([^~|^]*)\^([^~|^]*)\^([^~|]*)")
"""Matches the type's code in a TerminologyEntry: terminology~category~type~..."""
_TERMINOLOGY = (
    "TerminologyEntry:Segmentation category and type - DICOM master list"
    "~SCT^123037004^Anatomical Structure~{}~^^~Anatomic codes - DICOM master list~^^~^^|"
)


def read_segments(fields: dict[str, str]) -> tuple[Segment, ...]:
    """Read the segments in a header. Before Slicer 4.11, each had its own layer and the value 1."""
    segments: list[Segment] = []
    while f"{(prefix := f'Segment{len(segments)}_')}Name" in fields:
        layer = fields.get(f"{prefix}Layer", str(len(segments)))
        value = fields.get(f"{prefix}LabelValue", "1")
        if not (layer.isdecimal() and value.isdecimal()):
            raise TrusError("the list of segments in its header is damaged")
        coded = _TYPE_CODE.search(fields.get(f"{prefix}Tags", ""))
        code = informative_code(*coded.groups()) if coded else ""
        segments.append(Segment(fields[f"{prefix}Name"], int(layer), int(value), code))
    return tuple(segments)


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
        fields = {
            "ID": f"Segment_{number + 1}",
            "Name": segment.name,
            "Layer": str(segment.layer),
            "LabelValue": str(segment.value),
            "Extent": " ".join(f"0 {size - 1}" for size in raster.grid.size_xyz),
            "Color": f"{red:.3f} {green:.3f} {blue:.3f}",
        }
        if segment.code:
            fields["Tags"] = _TERMINOLOGY.format(segment.code)
        header |= {f"Segment{number}_{key}": value for key, value in fields.items()}
    return header
