"""Makes a mask of a label map, with the gland picked out by the file or by the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.lesion import SCORES
from trusviewer.domain.volume import Mask, Segment
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.masks.labels import (
    find_labels,
    gland_with_landmarks,
    is_binary,
    whole_numbers,
)
from trusviewer.formats.masks.plain_names import plain_or, standard_code
from trusviewer.formats.masks.segments import (
    Structure,
    could_be_gland,
    gland_among,
    plain_name,
    structure_of,
)

_MAX_LISTED = 12


@dataclass(frozen=True)
class MaskChoice:
    """The user's options for reading a mask, which hold for one command."""

    segments: tuple[str, ...] = ()
    """The names of the segments that make up the gland."""
    flip: bool | None = None
    """Whether a frame's mask is stored upside down."""


NO_CHOICE = MaskChoice()


def as_mask(raster: Raster, keep_segments: bool = False) -> Mask:
    """Read a raster as a mask, whatever it looks like. The result may be `undecided`.

    A file's only segment is dropped if it is the gland, unless `keep_segments`.
    """
    notes = raster.notes
    if notes.segments:
        whole = whole_numbers(raster.values)
        values = raster.values if whole is None else whole
        if any(segment.layer >= len(values) for segment in notes.segments):
            raise TrusError("its header lists segments in layers that it does not have")
        listed = [each for each in notes.segments if structure_of(each) is not Structure.BACKGROUND]
        segments = _told_apart(listed)
        # The simulator's labels are the gland's benign part and its lesion. They have no colours.
        recorded = segments if notes.simulated and not any(s.colour for s in segments) else ()
        recorded = tuple(each for each in notes.gland_segments if each in segments) or recorded
        gland = recorded or gland_among(segments)
        if not recorded and len(gland) > 1:  # A zone that is listed may not have been drawn.
            gland = gland_among([s for s in segments if (values[s.layer] == s.value).any()])
    else:
        values, segments = find_labels(raster)
        gland = gland_among(segments) or gland_with_landmarks(values, segments)
    mask = Mask(
        np.zeros(raster.grid.shape_zyx, bool),
        raster.grid,
        notes.simulated,
        notes.review,
        notes.made_by,
        of_image=notes.of_image,
        drawn_on=notes.drawn_on,
        dicom_origin=raster.dicom_origin,
    )
    if raster.time_axis and not mask.drawn_on:
        mask = mask.in_time()
    if not segments:
        return mask
    if len(segments) > 1 or keep_segments or not gland:
        return replace(mask, labels=values, segments=segments).of_segments(gland)
    layer, value = values[gland[0].layer], gland[0].value
    inside = layer.view(bool) if value == 1 and is_binary(layer) else layer == value
    return replace(mask, inside_zyx=np.ascontiguousarray(inside))


def _told_apart(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """The segments, with a number after each name that several share."""
    counts = Counter(each.name for each in segments)
    return tuple(
        replace(each, name=f"{each.name} {number}".strip()) if counts[each.name] > 1 else each
        for number, each in enumerate(segments, 1)
    )


def question(mask: Mask) -> str:
    """Why an `undecided` mask gives no gland, and how to say which segment it is."""
    if any(map(could_be_gland, mask.segments)):
        why = "it does not say which segment is the gland"
    else:
        why = "none of its segments is the gland"
    return (
        f"{why}: it holds {_listed(mask)}. Choose in the window's Image tab, or with --segment NAME"
    )


def _listed(mask: Mask) -> str:
    more = len(mask.segments) - _MAX_LISTED
    titles = ", ".join(repr(each.title) for each in mask.segments[:_MAX_LISTED])
    return f"{titles} and {more} more" if more > 0 else titles


def with_segments(mask: Mask, names: Sequence[str]) -> Mask:
    """Return the mask with the named segments as its gland, or unchanged if `names` is empty."""
    if not names:
        return mask
    if not mask.segments:  # A batch may name the gland in files that hold nothing else.
        if gland_among([Segment(name, 0, 1) for name in names]) or not mask.inside_zyx.any():
            return mask
        raise TrusError("it holds one outline and no segments to choose from; leave out --segment")
    return mask.of_segments(list(dict.fromkeys(_segment_named(mask, name) for name in names)))


def _segment_named(mask: Mask, name: str) -> Segment:
    """Find a segment by exact name or, in any letter case, by title, code meaning or value."""
    wanted = name.strip().casefold()
    found = [each for each in mask.segments if each.name == name] or [
        each
        for each in mask.segments
        if wanted in (each.name.casefold(), each.title.casefold(), each.code_meaning.casefold())
        or each.name in (f"label {wanted}", f"channel {wanted}")
    ]
    if len(found) != 1 or not wanted:
        how_many = "several segments" if found and wanted else "no segment"
        raise TrusError(f"it has {how_many} named {name!r}: it holds {_listed(mask)}")
    return found[0]


def every_label(mask: Mask) -> Mask:
    """Merge all of a mask's segments into one region. This is for needles, never for the gland."""
    return gland_only(mask.of_segments(mask.segments)) if mask.segments else mask


def gland_only(mask: Mask) -> Mask:
    """The mask without its other segments. An `undecided` one is refused."""
    if mask.undecided:
        raise TrusError(question(mask))
    return replace(mask, labels=None, segments=(), gland_segments=())


def without_identity(mask: Mask) -> Mask:
    """The mask with no UID and no name that a person typed. Each segment still says what it is."""
    plain = _told_apart([_plain(each) for each in mask.segments])
    renamed = dict(zip(mask.segments, plain, strict=True))
    return replace(
        mask,
        segments=plain,
        gland_segments=tuple(renamed[each] for each in mask.gland_segments),
        drawn_on=_without_uids(mask.drawn_on) if mask.on_frames else (),
    )


def _plain(segment: Segment) -> Segment:
    """An organ that has a standard code is named by that."""
    coded = replace(segment, code=standard_code(segment.code))
    by_code = coded.code and structure_of(coded) is Structure.OTHER
    name = plain_or(segment.name, coded.code_meaning if by_code else plain_name(segment))
    plain = replace(coded, name=name, score=segment.score if segment.score in SCORES else "")
    same = structure_of(plain) is structure_of(segment)
    return plain if same else replace(plain, name=plain_name(segment), code="")


def _without_uids(drawn_on: Sequence[tuple[str, int | None]]) -> tuple[tuple[str, int | None], ...]:
    """Planes of several images stay apart, under numbers that match no image."""
    uids = list(dict.fromkeys(uid for uid, _ in drawn_on))
    return tuple((str(uids.index(uid)) if uids[1:] else "", index) for uid, index in drawn_on)
