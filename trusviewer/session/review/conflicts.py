"""Contradictions in a biopsy that a reader must settle before it is signed off."""

from collections.abc import Iterator

import numpy as np

from trusviewer.domain.core import Core
from trusviewer.domain.gland_box import MIDLINE, side_of
from trusviewer.domain.plurals import count_of
from trusviewer.domain.statements import Topic, listed_value
from trusviewer.domain.volume import Volume
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review import sites
from trusviewer.session.view.planes import moved
from trusviewer.study import markup
from trusviewer.study.markup import Track

_SPARE_LENGTH_MM = 2
_IMAGE_MARGIN_MM = 10
"""Where only the image's middle stands for the midline, a track this close to it has no side."""


def conflicts(biopsy: Biopsy[Case]) -> tuple[str, ...]:
    """Sentences that refer to cores by number, and name no person."""
    main = biopsy.main
    tracks = {track.name: track for track in main.tracks}
    found = list(_unmatched(biopsy))
    for number, core in enumerate(biopsy.cores.values(), 1):
        if biopsy.hides(core.key):
            continue
        lines = list(_with_table(biopsy, core))
        if (track := tracks.get(core.key)) and main.volume:
            lines += _with_track(biopsy, core, track, main.volume)
        found += [f"Core {number}: {line}" for line in lines]
    return tuple(found)


def _unmatched(biopsy: Biopsy[Case]) -> Iterator[str]:
    if cores := biopsy.said.unmatched():
        cancers = 0 if biopsy.hidden else sum(bool(c.grade and c.grade.cancer) for c in cores)
        graded = f", {cancers} entered as cancer" if cancers else ""
        yield (
            f"Not counted: {count_of(len(cores), 'core')} drawn before the table listed its "
            f"own{graded}; choose Biopsy > Match the drawn cores"
        )


def _with_table(biopsy: Biopsy[Case], core: Core) -> Iterator[str]:
    for said in biopsy.said.overtaken(core):
        name, listed = said.topic.in_words, listed_value(core, said.topic)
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
        if side not in (MIDLINE, core.side):
            yield f"its site is {core.side.lower()}, but its needle lies {side.lower()} of {basis}"


def _side_of(biopsy: Biopsy[Case], track: Track, volume: Volume) -> tuple[str, str]:
    """LEFT, RIGHT, or MIDLINE if it is not certain; and the midline that says so."""
    xs = {name: float(at[0]) for name, at in sites.track_middles(biopsy.main).items()}
    if not (xs and sites.named_axes(volume)[0]):
        return MIDLINE, ""
    x = xs.pop(track.name)
    if box := sites.gland_box(biopsy.main):
        return side_of(x - box.midline), "the gland's midline"
    if midline := sites.labelled_midline(biopsy, xs):
        return side_of(x - midline.x), "the other cores' midline"
    if not biopsy.main.has_image:
        return MIDLINE, ""
    middle = moved(sites.to_patient(volume), (np.array(volume.grid.size_xyz) - 1) / 2)
    basis = "the image's middle (outline the gland if it lies off centre)"
    return side_of(x - middle[0], _IMAGE_MARGIN_MM), basis
