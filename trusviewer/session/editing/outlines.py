"""Commands on a case's gland outline. Call from the GUI thread only."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid
from trusviewer.domain.history import Box, Patch, joined
from trusviewer.domain.volume import Mask, Segment, bounding_box
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.masks.align import upside_down
from trusviewer.formats.masks.gland import gland_only
from trusviewer.formats.masks.segments import could_be_gland
from trusviewer.formats.sources import Source
from trusviewer.formats.tables.core_table import parse_number
from trusviewer.session.case import Case, Change
from trusviewer.session.editing import diameters
from trusviewer.session.editing.editor import CONFIRM_FIRST, layer_on_show
from trusviewer.session.exporting.annotation_export import cine_outline
from trusviewer.session.loading.images import Loaded, with_gland_chosen, with_outline_from
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import markup, readings

_MARGIN_MM = 4


def attach(session: Session, case: Case, source: Source) -> None:
    """Link a mask or a surface to the image. It stands beside a person's outline, never over it."""
    if loaded := case.loaded:
        study, scan = session.study, case.scan

        def make() -> Loaded:
            new = with_outline_from(loaded, source)
            asked = new.undecided
            if loaded.outline and asked and not any(map(could_be_gland, asked.segments)):
                raise TrusError(f"{source.path}: none of its segments is the gland")
            return new

        def link() -> None:
            case.scan = replace(case.scan, entry=replace(case.entry, outline=source))
            session.autosaver.in_background(lambda: study.link_outline(scan, source))

        _repropose(session, case, make, link)


def choose_segments(session: Session, case: Case, segments: Sequence[Segment]) -> None:
    """Say which segments of the case's mask file are the gland. The choice is remembered."""
    if (loaded := case.loaded) and loaded.outline_source and segments:
        _repropose(session, case, lambda: with_gland_chosen(loaded, segments))


def orient_folder(session: Session, case: Case, flip: bool) -> None:
    """Say whether the stretched masks of this one's folder are stored upside down."""
    if not ((loaded := case.loaded) and (source := loaded.outline_source)):
        return

    def make() -> Loaded:
        mask_choices.remember_flip(source, flip)
        return with_outline_from(loaded, source)

    def place_the_others() -> None:
        for other in session.cases:
            held = other.loaded if other is not case else None
            if held and held.outline and held.outline.mask.stretched and held.outline_source:
                _repropose(session, other, partial(with_outline_from, held, held.outline_source))

    _repropose(session, case, make, place_the_others)


def to_export(case: Case, path: Path) -> Mask:
    """A copy of the outline on show. For a cine it has every frame's, except in a PNG."""
    outline, frame = case.outline, case.frame
    assert outline is not None
    whole = whole_outline(case)
    assert whole is not None
    if frame and case.annotations and len(frame.pixels) > 1 and path.suffix.lower() == ".png":
        plane = case.on_show(outline.mask).copy()
        grid = replace(frame.grid, size_xyz=plane.shape[::-1])
        shown = gland_only(outline.mask)
        return replace(shown, inside_zyx=plane, grid=grid, drawn_on=(("", case.view.time_index),))
    return whole


def whole_outline(case: Case) -> Mask | None:
    """A copy of the gland's outline, with every frame's for a cine."""
    outline, frame = case.outline, case.frame
    if outline and outline.mask.unconfirmed:
        raise TrusError(CONFIRM_FIRST)
    if frame and case.annotations and len(frame.pixels) > 1:
        proposed = next((each.mask for each in case.proposals if each.mask.on_frames), None)
        if whole := cine_outline(frame, case.annotations, proposed):
            return whole
    return replace(outline.mask, inside_zyx=outline.mask.inside_zyx.copy()) if outline else None


def _repropose(
    session: Session,
    case: Case,
    make: Callable[[], Loaded],
    then: Callable[[], None] = lambda: None,
) -> None:
    def done(loaded: Loaded) -> None:
        if case.image is loaded.image:
            then()
            case.loaded, case.results.outline_first, case.results.refusal = loaded, False, ""
            case.centre_on_outline()
            case.notify_changed(Change.IMAGE)

    def failed(why: str) -> None:
        session.report_error(why)
        case.notify_changed(Change.STATE)  # A control that shows the refused choice goes back.

    session.tasks.start(WorkerQueue.LOAD, "Placing the outline", lambda _: make(), done, failed)


def start_again(session: Session, case: Case) -> None:
    """Replace the person's outline by a copy of the model's or the file's. It can be undone."""
    if session.editor.may_use(case.proposals[0]):
        session.editor.adopt(case, case.proposals[0], "Start again from the other outline")
        session.editor.finish()


def pin(session: Session, case: Case, signing: bool = False) -> None:
    """Store which outline is on show, where the study would otherwise give another.

    That is a model's that was put before a file's, or a choice among segments. It stays unreviewed.
    When `signing` it is any model's, since another reader's run would replace it.
    """
    outline = case.outline if case.volume and case.annotations and not case.drawn else None
    may_change = case.results.outline_first and bool(case.proposals[1:])
    may_change = may_change or (signing and outline is case.results.outline)
    if outline and (outline.mask.segments or may_change):
        session.editor.adopt(case, outline, readings.KEEP_OUTLINE)
        session.editor.finish()


_REJECT, _RESTORE = "Reject the outline", "Restore the rejected outlines"


def reject(session: Session, case: Case) -> None:
    """Set aside every outline on show, so that no figure rests on one. It can be undone."""
    annotations = session.editor.begin(case, _REJECT)
    ids = {*(case.field(markup.REJECTED) or ()), *(each.id for each in case.outlines)}
    if case.drawn:
        name = markup.key(markup.GLAND, case.view.time_index)
        annotations.paint(name, np.zeros(annotations.shape_zyx, bool))
        annotations.set(name, None)
    annotations.set(markup.REJECTED, sorted(ids))
    session.editor.finish()


def reconsider(session: Session, case: Case) -> None:
    """Restore the rejected outlines, a drawn one included unless another has been drawn since."""
    annotations = session.editor.begin(case, _RESTORE)
    history, name = annotations.history, markup.key(markup.GLAND, case.view.time_index)
    for edit in reversed(history.edits[: history.position]):
        if edit.label == _RESTORE or case.drawn or annotations.count(name):
            break
        if edit.label == _REJECT and name in edit.fields:
            annotations.set(name, edit.fields[name][0])
            for patch in edit.patches:
                annotations.add_patch(patch)
            break
    annotations.set(markup.REJECTED, None)
    session.editor.finish()


def set_diameter(session: Session, case: Case, axis: int, ends: diameters.Caliper) -> None:
    """Set one caliper, and fix the other two where they are. `editor.finish` saves that."""
    calipers = [ends if n == axis else old for n, old in enumerate(case.diameters)]
    placed = [each and [[*end] for end in each] for each in calipers]
    session.editor.set_field(case, "Adjust the calipers", markup.DIAMETERS, placed)


def type_diameter(session: Session, case: Case, axis: int, text: str) -> None:
    if not (case.volume and case.view.crosshair_xyz and case.annotations):
        return
    try:
        case.volume.grid.require_spacing_mm()
        length_mm = parse_number("the diameter", text, 1, 300, "mm")
    except TrusError as error:
        session.reader.note_typed(case.biopsy, axis, error)
        case.notify_changed(Change.STATE)
        return
    session.reader.note_typed(case.biopsy, axis)
    ends = diameters.resized(
        case.volume, case.diameters[axis], axis, length_mm, case.view.crosshair_xyz
    )
    set_diameter(session, case, axis, ends)
    session.editor.finish()


def show_diameters(case: Case) -> None:
    """Put the axial and sagittal planes where the calipers are."""
    if case.volume and case.view.crosshair_xyz:
        (width, _, length), index = (
            diameters.axes(case.volume),
            [*map(float, case.view.crosshair_xyz)],
        )
        for along, normal in ((width, length), (length, width)):
            if ends := case.diameters[along]:
                index[normal] = ends[0][normal]
        case.move_crosshair(tuple(index))


def flip(session: Session, case: Case) -> None:
    if (old := case.outline) and (frame := case.frame) and session.editor.may_use(old):
        if not (flipped := case.on_show(upside_down(old.mask, frame))).any():
            return
        name = session.editor.own_layer(case, markup.GLAND, label := "Flip the mask")
        session.editor.begin(case, label).paint(name, flipped)
        session.editor.finish()


def refine(session: Session, case: Case, label: str, operation: str) -> None:
    """Apply one of the `refine` module's operations to the box round the outline."""

    def change(inside: NDArray[np.bool_], grid: Grid) -> tuple[Box, NDArray[np.bool_]]:
        from trusviewer.session.editing import refine as operations  # It brings SciPy.

        box = _box_round(inside, grid)
        return box, getattr(operations, operation)(inside[box], grid.step_xyz[::-1])

    _rework(session, case, label, change)


def fill_between_slices(session: Session, case: Case, file_axis: int) -> None:
    """Fill in between the slices across a file axis that have been drawn or corrected."""
    session.editor.finish()
    assert case.annotations is not None
    history, axis, name = case.annotations.history, 2 - file_axis, markup.key(case.layer_to_draw())
    label = f"Fill between the slices of axis {file_axis + 1}"  # Stored, and sought again.

    def change(inside: NDArray[np.bool_], grid: Grid) -> tuple[Box, NDArray[np.bool_]]:
        from trusviewer.session.editing import corrected_slices  # It brings SciPy.

        changes = list(corrected_slices.latest(history, name, axis, label))
        box = _box_round(inside, grid)
        for patch, _ in changes:
            box = joined(box, patch.box_zyx)
        return box, corrected_slices.filled(inside[box], grid.step_xyz[::-1], axis, box, changes)

    _rework(session, case, label, change, "Fill between slices")


def _box_round(inside: NDArray[np.bool_], grid: Grid) -> Box:
    box = bounding_box(inside, [int(_MARGIN_MM / step) + 3 for step in grid.step_xyz[::-1]])
    if box is None:
        raise TrusError("the outline is empty")
    return box


def fill_between_frames(session: Session, case: Case) -> None:
    """Fill a sweep's outline in between the native frames that have been drawn on."""
    if (sweep := case.sweep) is None:
        return

    def change(inside: NDArray[np.bool_], _: Grid) -> tuple[Box, NDArray[np.bool_]]:
        from trusviewer.session.editing import sweep_fill  # It brings SciPy.

        return (slice(0, None),) * 3, sweep_fill.fill_between_frames(inside, sweep.geometry)

    _rework(session, case, "Fill between frames", change)


def _rework(
    session: Session,
    case: Case,
    label: str,
    change: Callable[[NDArray[np.bool_], Grid], tuple[Box, NDArray[np.bool_]]],
    title: str = "",
) -> None:
    """Replace a box of the outline by what a worker makes of it, unless it changes meanwhile.

    The outline is the chosen label's, or else the gland's. Messages say `title`, or else `label`.
    """
    session.editor.finish()
    title = title or label
    layer, image, state = case.layer_to_draw(), case.image, case.state
    region, proposed = case.label(layer), layer_on_show(case, layer)
    if not (image and case.annotations and (region or session.editor.may_use(case.outline))):
        return
    if proposed is None:
        session.report_error(f"{title}: the outline is empty")
        return
    history, name = case.annotations.history, markup.key(layer, case.view.time_index)
    drawn = not region.from_file if region else bool(case.drawn)

    def work() -> Patch | None:
        inside = session.editor.replica.replay(image, history).mask(name) if drawn else proposed
        box, changed = change(inside, image.grid)
        return Patch.of(name, box, changed ^ inside[box])

    def done(patch: Patch | None) -> None:
        if case.state != state:
            session.report_error(f"{title}: the outline changed meanwhile, so nothing was done")
        elif patch:
            session.editor.own_layer(case, layer, label)
            session.editor.begin(case, label).add_patch(patch)
            session.editor.finish()

    session.tasks.start(
        WorkerQueue.SHAPE,
        title,
        lambda _: work(),
        done,
        lambda why: session.report_error(f"{title}: {why}"),
    )
