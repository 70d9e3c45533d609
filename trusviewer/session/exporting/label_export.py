"""Writes an image's labels, with its gland, as one segmentation. Runs on a worker thread."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Box
from trusviewer.domain.label import LESION_CODE
from trusviewer.domain.volume import Mask, Segment, Volume
from trusviewer.formats.limits import check_size
from trusviewer.formats.masks.plain_names import standard_code
from trusviewer.formats.masks.segments import PROSTATE_CODE
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import check_name, write
from trusviewer.report import colours
from trusviewer.session.exporting.annotation_export import write_seg
from trusviewer.session.labels.measuring import plain_names
from trusviewer.session.labels.regions import LabelRegion

LABEL_ENDINGS = (".seg.nrrd", ".dcm")
_MOST_IN_A_LAYER = 255
Part = tuple[Box, NDArray[np.bool_]]


def write_labels(
    path: Path,
    image: Volume | Frame,
    source: Source | None,
    gland: Mask | None,
    regions: Sequence[LabelRegion],
    keep_identity: bool = False,
) -> list[Path]:
    """Return the files written. Without identity, no name or code that was typed goes out."""
    check_name(path, LABEL_ENDINGS)
    with about(path):
        if not any(region.shapes for region in regions):
            raise TrusError("no label marks anything")
        mask = _segmentation(image, gland, regions, keep_identity)
        if path.suffix.lower() == ".dcm":
            return write_seg(path, mask, source, keep_identity, None)
    write(path, mask.in_time() if isinstance(image, Frame) else mask)
    return [path]


def _segmentation(
    image: Volume | Frame, gland: Mask | None, regions: Sequence[LabelRegion], keep_identity: bool
) -> Mask:
    """Labels share a layer unless they overlap, as in 3D Slicer."""
    shape, layers = image.grid.shape_zyx, list[NDArray[np.uint8]]()
    counts, segments = Counter[int](), []
    plain = plain_names([region.label for region in regions])

    def place(parts: list[Part]) -> tuple[int, int]:
        free = (
            number
            for number, layer in enumerate(layers)
            if counts[number] < _MOST_IN_A_LAYER
            and not any(layer[box][inside].any() for box, inside in parts)
        )
        if (number := next(free, len(layers))) == len(layers):
            check_size((number + 1, *shape), 1)
            layers.append(np.zeros(shape, np.uint8))
        counts[number] += 1
        for box, inside in parts:
            layers[number][box][inside] = counts[number]
        return number, counts[number]

    if gland and gland.inside_zyx.any():
        whole = place([((slice(None),), np.broadcast_to(gland.inside_zyx, shape))])
        segments.append(Segment("Prostate", *whole, PROSTATE_CODE, colours.GLAND))
    gland_segments = tuple(segments)
    for region in (each for each in regions if each.shapes):
        label = region.label
        name = label.name if keep_identity else plain[label.key]
        code = label.code if keep_identity else standard_code(label.code)
        where = place(_parts(region))
        if label.is_lesion:
            code = code or LESION_CODE
        segments.append(Segment(name, *where, code, label.colour, str(label.score or "")))
    mask = Mask(np.zeros(shape, bool), image.grid, image.simulated, labels=np.stack(layers))
    if gland and gland_segments:
        mask = replace(mask, review=gland.review, made_by=gland.made_by)
    return replace(mask, segments=tuple(segments)).of_segments(gland_segments)


def _parts(region: LabelRegion) -> list[Part]:
    """Each shape's box in the whole image, and its voxels there."""
    parts: list[Part] = []
    for time, shape in region.shapes.items():
        z, *rest = shape.box_zyx
        parts.append(((slice(z.start + time, z.stop + time), *rest), shape.inside_zyx))
    return parts
