"""Reads labels from masks and surfaces, onto an image's grid. Runs on a worker thread."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.label import LESION_CODE, MAX_NAME, Label, unused_colour
from trusviewer.domain.lesion import SCORES
from trusviewer.domain.statements import printable
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Segment, Volume
from trusviewer.formats.discovery.search import TCIA_SURFACE
from trusviewer.formats.masks.align import UNCONFIRMED, outline_on, upside_down
from trusviewer.formats.masks.gland import gland_only
from trusviewer.formats.masks.segments import Structure, could_be_gland, structure_of
from trusviewer.formats.reading import read_shape
from trusviewer.formats.sources import Source
from trusviewer.session.labels.regions import LabelRegion
from trusviewer.session.labels.shapes import shape_of
from trusviewer.study import label_fields

Image = Volume | Frame
_BY_NUMBER = re.compile(r"(channel|label|colour) \d")
"""Matches the names that stand in where a file gives its labels none."""


def read_labels(
    image: Image, source: Source, beside: Sequence[LabelRegion] = (), flip: bool | None = None
) -> list[LabelRegion]:
    """Every label of a file but the gland. A file is refused whole if one does not fit."""
    shape = read_shape(source, keep_segments=True)
    with about(source.path):
        if isinstance(shape, Mask) and shape.review and len(shape.segments) == 1:
            regions = []  # It is a gland that this program wrote.
        elif isinstance(shape, Surface):
            regions = [surface_label(image, shape, source, beside)]
        else:
            regions = mask_labels(image, shape, source, segments_to_label(shape), beside, flip)
        if not any(region.shapes or region.open_surface for region in regions):
            raise TrusError("it has no label beside the gland, or none that marks anything")
    return regions


def segments_to_label(mask: Mask) -> list[Segment]:
    """The segments of a file that was given for its labels: all but the gland."""
    gland = mask.gland_segments if len(mask.gland_segments) == 1 < len(mask.segments) else ()
    return [s for s in mask.segments if s not in gland and structure_of(s) is not Structure.GLAND]


def segments_beside_gland(mask: Mask) -> list[Segment]:
    """The named segments of a file that was given for its gland."""
    if mask.undecided:
        return [each for each in mask.segments if not could_be_gland(each)]
    if mask.simulated and mask.gland_segments == mask.segments:  # That lesion is the answer.
        return []
    named = [each for each in segments_to_label(mask) if not _BY_NUMBER.match(each.name)]
    return [each for each in named if (each,) != mask.gland_segments]


def mask_labels(
    image: Image,
    mask: Mask,
    source: Source,
    segments: Sequence[Segment],
    beside: Sequence[LabelRegion] = (),
    flip: bool | None = None,
) -> list[LabelRegion]:
    """`flip` is the user's word on whether a frame's mask is stored upside down."""
    regions, mask = list(beside), mask if flip is None else replace(mask, flip=False)
    for segment in segments:
        placed = outline_on(image, gland_only(mask.of_segments([segment])))
        if placed.unconfirmed:
            raise TrusError(UNCONFIRMED)
        if isinstance(image, Volume):
            planes = [placed.inside_zyx]
        else:  # A mask of one plane is on every frame.
            placed = upside_down(placed, image) if flip else placed
            planes = list(np.broadcast_to(placed.inside_zyx, image.grid.shape_zyx)[:, None])
        shapes = (shape_of(plane, image.grid) for plane in planes)
        drawn = {time: shape for time, shape in enumerate(shapes) if shape}
        regions.append(LabelRegion(_label(segment, source, regions), drawn))
    return regions[len(beside) :]


def surface_label(
    image: Image, surface: Surface, source: Source, beside: Sequence[LabelRegion] = ()
) -> LabelRegion:
    """A surface is a lesion unless its file's name says otherwise. TCIA's is named `Target 1`."""
    target = TCIA_SURFACE.fullmatch(source.path.stem)
    name = re.sub(r"(\d+)", r" \1", target["what"].capitalize()) if target else ""
    label = _label(Segment(name, 0, 1), source, beside)
    if surface.volume_ml is None and isinstance(image, Volume):
        return LabelRegion(label, {}, open_surface=surface)
    inside = outline_on(image, surface).inside_zyx
    # A surface lies where ITK's programs put the voxels.
    shape = shape_of(inside, image.grid.in_itk, exact=surface)
    return LabelRegion(label, {0: shape} if shape else {})


def _label(segment: Segment, source: Source, beside: Sequence[LabelRegion]) -> Label:
    """A segment that nothing identifies is a lesion only if it has no name in its file."""
    nameless = not segment.name or _BY_NUMBER.match(segment.name)
    named = replace(segment, name=segment.name or source.path.name.partition(".")[0])
    structure = structure_of(named)
    unidentified = structure in (Structure.UNKNOWN, Structure.UNNAMED)
    if structure is Structure.GLAND:
        raise TrusError("by its name it is the gland, and not a label beside it")
    is_lesion = structure is Structure.LESION or bool(unidentified and nameless)
    return Label(
        label_fields.key_in_file(source.path.name, segment.name),
        " ".join(printable(named.name).split())[:MAX_NAME],
        segment.colour or unused_colour([each.label.colour for each in beside]),
        segment.code or (LESION_CODE if is_lesion else ""),
        is_lesion,
        SCORES.get(segment.score),
    )
