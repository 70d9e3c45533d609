"""Commands on the gland's outline that only a frame or a cine has. Call from the GUI thread."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.history import Annotations, Patch
from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import bounding_box
from trusviewer.session.case import Case
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import markup

FILL = "Fill between frames"
_MARGIN_MM = 10
_NO_GAP = "outline two frames of the cine first, with other frames between them"


def clear_frame(session: Session, case: Case) -> None:
    """Say that the frame on show has no gland. Once accepted, it trains as such a frame."""
    name = markup.key(markup.GLAND, case.view.time_index)
    annotations = session.editor.begin(case, "No gland on this frame")
    annotations.paint(name, np.zeros(annotations.shape_zyx, bool))
    annotations.set(name, {"origin": "Marked here"})
    session.editor.finish()


def fill_between_frames(session: Session, case: Case) -> None:
    """Interpolate the outline across each gap between outlined frames, as one edit.

    A frame that was only filled before is filled anew, so a correction reaches its neighbours.
    The outline is the chosen label's, or else the gland's.
    """
    session.editor.finish()
    frame, annotations, layer = case.frame, case.annotations, case.layer_to_draw()
    region = case.label(layer)
    proposal = case.proposals[0] if case.proposals and not region else None
    if not (frame and annotations and session.editor.may_use(proposal)):
        return
    in_file = region.shapes if region and region.from_file else {}
    drawn = dict.fromkeys(in_file, True) or _drawn_frames(annotations, layer)
    outlined = {time for time, has_gland in drawn.items() if has_gland}
    from_file = case.loaded and proposal is case.loaded.outline
    if proposal and (from_file or len(outlined) < 2):
        outlined |= proposal.frame_patches.keys() - drawn.keys()
    gaps = [
        (first, last)
        for first, last in pairwise(sorted({*outlined, *drawn}))
        if last > first + 1 and {first, last} <= outlined
    ]
    if not gaps:
        session.report_error(f"{FILL}: {_NO_GAP}")
        return
    history, version = annotations.history, annotations.version
    steps_zyx = frame.grid.step_xyz[::-1]
    margins = [int(_MARGIN_MM / step) if frame.spacing_mm else 100 for step in steps_zyx]

    def work(progress: Progress) -> dict[int, Patch | None]:
        from trusviewer.session.editing.refine import fill_between  # It brings SciPy.

        def own(time: int) -> NDArray[np.bool_] | None:
            if in_file:
                return in_file[time].whole[0] if time in in_file else None
            if region:
                plane = session.editor.replica.replay(frame, history).mask(markup.key(layer, time))
                return np.asarray(plane[0])
            mask = session.editor.replica.gland(frame, history, time)
            return mask.inside_zyx[0] if mask else None

        def end(time: int) -> NDArray[np.bool_]:
            plane = own(time) if time in drawn or not proposal else proposal.mask.inside_zyx[time]
            assert plane is not None
            return plane

        patches = {}
        for number, (first, last) in enumerate(gaps):
            progress(number / len(gaps))
            ends = np.stack([end(first), end(last)])
            box = bounding_box(ends, margins)
            assert box is not None
            stack = np.zeros((last - first + 1, *ends[box].shape[1:]), bool)
            stack[[0, -1]] = ends[box]
            filled = fill_between(stack, steps_zyx, 0)
            for time in range(first + 1, last):
                old = own(time)
                flipped = np.zeros(ends.shape[1:], bool) if old is None else old.copy()
                flipped[box[1:]] ^= filled[time - first]
                name = markup.key(layer, time)
                patches[time] = Patch.of(name, (slice(0, None),) * 3, flipped[None])
        return patches

    def done(patches: dict[int, Patch | None]) -> None:
        if case.annotations is not annotations or annotations.version != version:
            session.report_error(f"{FILL}: the outline changed meanwhile, so nothing was done")
            return
        if in_file:  # Its own edit, or the file's frames would count as filled ones.
            session.editor.own_layer(case, layer, "Edit a file's label")
        session.editor.begin(case, FILL)
        for time, patch in patches.items():
            annotations.add_patch(patch)
            if not region:
                annotations.set(markup.key(layer, time), {"origin": "Filled between frames"})
        session.editor.finish()
        session.noted.emit(f"Filled {count_of(len(patches), 'frame')}")

    session.tasks.start(WorkerQueue.SHAPE, FILL, work, done)


def _drawn_frames(annotations: Annotations, layer: str) -> dict[int, bool]:
    """Each frame whose outline a person made or corrected, and whether it shows a gland."""
    history = annotations.history
    last_label: dict[str, str] = {}
    for edit in history.edits[: history.position]:
        last_label |= dict.fromkeys([*edit.fields, *(p.layer for p in edit.patches)], edit.label)
    names = {
        int(name.partition("@")[2]): name for name in last_label if name.startswith(f"{layer}@")
    }
    return {
        time: annotations.count(name) > 0
        for time, name in names.items()
        if (layer != markup.GLAND or annotations.fields.get(name)) and last_label[name] != FILL
    }
