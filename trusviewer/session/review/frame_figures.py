"""A report's pictures of a still or a cine, and the sentences that say what is drawn on them."""

from collections.abc import Callable, Collection

import numpy as np

from trusviewer.domain.plurals import count_of
from trusviewer.figures.figure import Figure
from trusviewer.session.case import Case
from trusviewer.session.editing import cine
from trusviewer.session.loading.images import picture_of
from trusviewer.session.view.frame_area import frame_area


def frame_figures(
    case: Case,
    title: str,
    most: int,
    draw: Callable[[str], Figure],
    key_frames: Collection[int] = (),
    lesion_frames: Collection[int] = (),
) -> tuple[list[Figure], list[str]]:
    """Draw the key frames, and up to `most` more that are spread over those with work on them.

    `draw` makes the figure of the frame on show, under a title. No window may know `case`.
    """
    frame, view = case.frame, case.view
    assert frame is not None
    count, before = len(frame.pixels), (view.time_index, view.picture)
    worked = {*cine.worked_frames(case), *lesion_frames}
    marked = sorted((worked or cine.proposed_frames(case)) - {*key_frames})
    places = np.linspace(0, len(marked) - 1, min(most, len(marked))).round().astype(int)
    shown = [*key_frames, *(marked[place] for place in places)] or [view.time_index]
    figures, sentences = [], []
    models: list[str] = []
    for time in shown:
        if time != view.time_index:
            view.time_index, view.picture = time, picture_of(frame, time)
        name = title or "Frame"
        if count > 1:
            name = f"{title}, frame" if title else name
            name = f"{name} {time + 1} of {count}"
        figures.append(draw(f"Key image: {name}" if time in key_frames else name))
        if area := frame_area(case):
            size = f"gland area {area.figure}" if area.area_mm2 else "gland outline"
            state = "accepted" if area.accepted else "unreviewed"
            sentences.append(f"{name}: {size if area.has_gland else 'no gland'}, {state}.")
            models += filter(None, [area.outline.mask.made_by])
    view.time_index, view.picture = before
    if count > 1 and (outlined := cine.outlined_frames(case)):
        sentences.append(f"The gland is outlined on {len(outlined)} of {count} frames.")
    if left_out := len(worked - {*shown}):
        sentences.append(f"Not shown: {count_of(left_out, 'more annotated frame')}.")
    sentences += [f"The frame's outline began as one by {each}." for each in dict.fromkeys(models)]
    return figures, sentences
