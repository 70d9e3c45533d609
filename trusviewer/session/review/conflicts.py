"""Contradictions in a biopsy that a reader must settle before it is signed off."""

from collections.abc import Iterator
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.core import Core
from trusviewer.domain.statements import Topic, listed_value
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.study import markup
from trusviewer.study.markup import Track

_TOPICS = {
    Topic.GRADE: "grade",
    Topic.SITE: "site",
    Topic.LENGTH: "cancer length",
    Topic.INVOLVEMENT: "involvement",
}
_SPARE_LENGTH_MM = 2
_MARGIN_MM = 3
"""A track this close to the gland's midline could be on either side."""
_IMAGE_MARGIN_MM = 10
"""The same, where only the middle of the image stands for the midline."""


def conflicts(biopsy: Biopsy[Case]) -> tuple[str, ...]:
    """Sentences that refer to cores by number, and name no person."""
    main = biopsy.main
    tracks = {track.name: track for track in main.tracks}
    found = []
    for number, core in enumerate(biopsy.cores.values(), 1):
        if biopsy.hides(core.key):
            continue
        lines = list(_with_table(biopsy, core))
        if (track := tracks.get(core.key)) and main.volume:
            lines += _with_track(biopsy, core, track, main.volume)
        found += [f"Core {number}: {line}" for line in lines]
    return tuple(found)


def _with_table(biopsy: Biopsy[Case], core: Core) -> Iterator[str]:
    for said in biopsy.said.overtaken(core):
        name, listed = _TOPICS[said.topic], listed_value(core, said.topic)
        if said.topic is Topic.SITE:  # A site may be a table's free text.
            yield "the table now gives another site than a reader entered; enter the right one"
        else:
            yield (
                f"a reader entered the {name} {said.value or 'as unknown'}, but the table now says "
                f"{listed}; enter the right one"
            )


def _with_track(biopsy: Biopsy[Case], core: Core, track: Track, volume: Volume) -> Iterator[str]:
    """A table is not held against its own coordinates: only what a reader drew or typed is."""

    def is_readers(topic: Topic) -> bool:
        return track.drawn or biopsy.said.latest(core.key, topic) is not None

    length_mm, cancer_mm = (
        markup.length_mm(volume, track.base_xyz, track.tip_xyz),
        core.cancer_length_mm,
    )
    if (
        length_mm
        and cancer_mm
        and cancer_mm > length_mm + _SPARE_LENGTH_MM
        and is_readers(Topic.LENGTH)
    ):
        yield f"it has {cancer_mm:g} mm of cancer, but its needle is {length_mm:.1f} mm long"
    if core.side and is_readers(Topic.SITE):
        side, basis = _side_of(biopsy, track, volume)
        if side and side != core.side:
            yield f"its site is {core.side.lower()}, but its needle lies {side.lower()} of {basis}"


def _side_of(biopsy: Biopsy[Case], track: Track, volume: Volume) -> tuple[str, str]:
    """`Left`, `Right` or "" if it is not certain; and the midline that says so."""
    grid, letters = volume.grid, volume.orientation.letters
    axis = max(letters.find("L"), letters.find("R"))
    if axis < 0 or grid.spacing_mm is None:
        return "", ""
    toward_left = np.zeros(3)
    toward_left[axis] = grid.spacing_mm[axis] * (1 if letters[axis] == "L" else -1)
    if volume.named_axes is None:
        toward_left = grid.affine_lps[0, :3]

    def left_mm(each: Track) -> float:
        return float(np.add(each.base_xyz, each.tip_xyz) @ toward_left / 2)

    others = [each for each in biopsy.main.tracks if each.name != track.name]
    labelled = {
        side: [left_mm(t) for t in others if (c := biopsy.cores.get(t.name)) and c.side == side]
        for side in ("Left", "Right")
    }
    margin = _MARGIN_MM
    if (middle_xyz := _gland_middle_xyz(biopsy.main)) is not None:
        midline, basis = float(middle_xyz @ toward_left), "the gland's midline"
    elif min(map(len, labelled.values())) >= 2:
        midline, basis = mean(map(mean, labelled.values())), "the other cores' midline"
    elif biopsy.main.has_image:
        midline, margin = float((np.array(grid.size_xyz) - 1) @ toward_left / 2), _IMAGE_MARGIN_MM
        basis = "the image's middle (outline the gland if it lies off centre)"
    else:
        return "", ""
    offset = left_mm(track) - midline
    return ("" if abs(offset) <= margin else "Left" if offset > 0 else "Right"), basis


def _gland_middle_xyz(case: Case) -> NDArray[np.float64] | None:
    """From its surface where it has one, which is quick."""
    if (outline := case.outline) is None:
        return None
    if outline.surface is not None and len(outline.surface.vertices_lps):
        corners = outline.mask.grid.index_xyz(outline.surface.vertices_lps[::7])
        return np.asarray((corners.min(axis=0) + corners.max(axis=0)) / 2)
    box = bounding_box(outline.mask.inside_zyx)
    return (
        None if box is None else np.array([(side.start + side.stop - 1) / 2 for side in box[::-1]])
    )
