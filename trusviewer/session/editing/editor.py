"""Every change that a person makes. Call from the GUI thread only.

A drag changes the annotations many times, and shows at once; `finish` makes it one edit and saves.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.history import Annotations, Box, Edit
from trusviewer.domain.needle import Needle
from trusviewer.domain.shapes import Stamp
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Review
from trusviewer.session.case import Case, Change
from trusviewer.session.editing.replica import OutlineReplica
from trusviewer.session.editing.spare import SpareCopy
from trusviewer.session.labels.regions import copy_into, drawn_shapes
from trusviewer.session.labels.shapes import Shape
from trusviewer.session.loading.images import Outline, meshed
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.view.display import Display
from trusviewer.session.view.planes import Canvas
from trusviewer.study import label_fields, markup

CONFIRM_FIRST = "This mask may be upside down: say in the Image tab whether it fits"


class Editor:
    edit_made = Signal(Case)
    """A new edit has joined the case's history."""
    history_changed = Signal(Case, frozenset)
    """An edit has been made, undone or redone. Carries the keys of what it changed."""

    def __init__(
        self,
        tasks: Tasks,
        display: Display,
        spare: SpareCopy,
        author: Callable[[], str],
        report_error: Callable[[str], None],
    ) -> None:
        self._tasks, self._display, self.spare = tasks, display, spare
        self._author, self._report_error = author, report_error
        self.replica = OutlineReplica()
        """For work on `WorkerQueue.SHAPE` only."""
        self._open: tuple[Case, str] | None = None
        self._meshing: dict[Case, Task] = {}
        self._measuring: dict[Case, tuple[Task, set[str]]] = {}

    @property
    def is_editing(self) -> bool:
        """Whether an edit, such as a stroke, has begun and is not yet finished."""
        return self._open is not None

    def begin(self, case: Case, label: str) -> Annotations:
        """Start an edit, or go on with the one of that name."""
        if self._open != (case, label):
            self.finish()
            self._open = case, label
            self._display.overlays = True  # No edit is made unseen.
        assert case.annotations is not None
        return case.annotations

    def progress(self, case: Case) -> None:
        case.check_score()
        case.view.moved.emit()

    def finish(self, keep_review: bool = False) -> None:
        opened, self._open = self._open, None
        if opened is None or (annotations := opened[0].annotations) is None:
            return
        case, label = opened
        changed = annotations.changed_keys - {markup.CALIPERS, markup.DIAMETERS}
        # Acceptance is of an exact state, and "no needle" ends when one is drawn.
        settled = annotations.fields.get(markup.REVIEW) in (Review.ACCEPTED, Review.NO_NEEDLE)
        of_review = changed - set(filter(label_fields.is_of_label, changed))
        if of_review and settled and not keep_review:
            annotations.set(markup.REVIEW, None)
        if annotations.finish(label, self._author()):
            self.edit_made.emit(case)
            self._after(case, changed)

    def step_history(self, case: Case, forward: bool) -> Edit | None:
        """Undo or redo one edit, for `UndoStack`, and return that edit."""
        if (annotations := case.annotations) is None:
            return None
        if edit := annotations.history.undone if forward else annotations.history.last:
            (annotations.redo if forward else annotations.undo)()
            self._after(case, frozenset([*edit.fields, *(patch.layer for patch in edit.patches)]))
        return edit

    def _after(self, case: Case, changed: frozenset[str]) -> None:
        self.history_changed.emit(case, changed)
        if markup.key(markup.GLAND) in changed:
            self.remesh(case)
        self._measure_labels(case, {n for n in changed if label_fields.is_of_label(n) and "@" in n})
        case.notify_changed(Change.ANNOTATIONS)

    def _measure_labels(self, case: Case, layers: set[str]) -> None:
        """Renew these layers' shapes, and any that an earlier call has not yet delivered."""
        if not (layers and (image := case.image) and (annotations := case.annotations)):
            return
        if earlier := self._measuring.pop(case, None):
            earlier[0].cancel()
            layers |= earlier[1]
        history = annotations.history

        def work(_: object) -> dict[str, Shape]:
            return drawn_shapes(self.replica.replay(image, history), image.grid, layers)

        def done(shapes: dict[str, Shape]) -> None:
            del self._measuring[case]
            if case.annotations is annotations:
                kept = {name: old for name, old in case.label_shapes.items() if name not in layers}
                case.label_shapes = kept | shapes
                case.notify_changed(Change.ANNOTATIONS)

        self._measuring[case] = self._tasks.start(WorkerQueue.SHAPE, "", work, done), layers

    def remesh(self, case: Case) -> None:
        """Make the surface of the reader's outline, as the finished edits leave it."""
        if old := self._meshing.pop(case, None):
            old.cancel()
        if (volume := case.volume) and case.annotations and case.drawn:
            history = case.annotations.history

            def work(_: object) -> Surface | None:
                mask = self.replica.gland(volume, history)
                return meshed(mask) if mask else None

            def done(surface: Surface | None) -> None:
                del self._meshing[case]
                case.drawn_surface = surface if case.loaded else None
                case.notify_changed(Change.ANNOTATIONS)

            self._meshing[case] = self._tasks.start(WorkerQueue.SHAPE, "", work, done)

    def set_field(self, case: Case, label: str, key: str, value: Any) -> None:
        self.begin(case, label).set(key, value)
        self.progress(case)

    def set_band(self, case: Case, needle: Needle, label: str = "Move the needle") -> None:
        assert case.frame is not None
        self.set_field(
            case,
            label,
            markup.key(markup.NEEDLE, case.view.time_index),
            markup.band_field(needle, case.frame),
        )

    def own_layer(self, case: Case, layer: str, label: str) -> str:
        """Begin an edit of a layer, which starts from what is on show. Returns the layer's key."""
        annotations, name = self.begin(case, label), markup.key(layer, case.view.time_index)
        if layer == markup.GLAND and annotations.fields.get(name) is None:
            self.adopt(case, outline_here(case), label)
        elif layer == markup.NEEDLE and annotations.fields.get(name) != markup.PAINTED:
            frame, needle = case.frame, case.needle
            assert frame is not None
            annotations.paint(name, markup.needle_layer(needle, frame))
            annotations.set(name, markup.PAINTED)
        elif (region := case.label(layer)) and region.from_file:
            case.label_shapes |= copy_into(annotations, region)
        case.view.hidden_layers -= {layer}  # No edit is made unseen.
        case.view.ruler = None
        return name

    def may_use(self, outline: Outline | None) -> bool:
        """Whether an outline may be edited or accepted. If not, the user is told why."""
        if unconfirmed := bool(outline and outline.mask.unconfirmed):
            self._report_error(CONFIRM_FIRST)
        return not unconfirmed

    def adopt(self, case: Case, outline: Outline | None, label: str) -> None:
        """Start the person's outline as a copy of this one, which stays beside it."""
        annotations, name = self.begin(case, label), markup.key(markup.GLAND, case.view.time_index)
        field: dict[str, Any] = {"origin": "Drawn here"}
        if outline:
            patch = None if annotations.count(name) else outline.as_patch(name)
            if patch and (copy := self.spare.take(outline)):
                annotations.fill(patch, *copy)
            elif patch:
                annotations.add_patch(patch)
            else:
                annotations.paint(name, case.on_show(outline.mask))
            field = began_as(outline)
            case.drawn_surface = outline.surface
        annotations.set(name, field)

    def stamp(
        self, case: Case, layer: str, canvas: Canvas, stamp: Stamp, value: bool, label: str
    ) -> None:
        """Set or clear some pixels of one plane."""
        self.paint(case, layer, *canvas.voxels(stamp), value, label)

    def paint(
        self, case: Case, layer: str, box: Box, chosen: NDArray[np.bool_], value: bool, label: str
    ) -> None:
        """Set or clear the chosen voxels of a box. To clear where nothing is drawn is no edit."""
        if not chosen.any() or (layer == markup.GLAND and not self.may_use(case.outline)):
            return
        if not value:
            shown = layer_on_show(case, layer)
            if shown is None or not shown[box][chosen].any():
                return
        name, annotations = self.own_layer(case, layer, label), self.begin(case, label)
        part = annotations.mask(name)[box].copy()
        part[chosen] = value
        annotations.paint(name, part, box)
        self.progress(case)


def adopt_frames(annotations: Annotations, outline: Outline) -> None:
    """Copy a frame's or a cine's outline onto each frame where the person has none of their own."""
    for time, patch in outline.frame_patches.items():
        if annotations.fields.get(name := markup.key(markup.GLAND, time)) is None:
            annotations.add_patch(replace(patch, layer=name))
            annotations.set(name, began_as(outline))


def began_as(outline: Outline) -> dict[str, Any]:
    """The stored field of a person's outline that is a copy of this one."""
    origin = f"Began as the outline {outline.origin[0].lower()}{outline.origin[1:]}"
    return {"origin": origin, "model": outline.mask.made_by}


def outline_here(case: Case) -> Outline | None:
    """The outline on show, unless it is a frame's and marks nothing on this picture."""
    outline = case.outline
    return outline if outline and (case.volume or case.on_show(outline.mask).any()) else None


def layer_on_show(case: Case, layer: str) -> NDArray[np.bool_] | None:
    if layer == markup.GLAND:
        return case.on_show(outline.mask) if (outline := case.outline) else None
    if region := case.label(layer):
        return case.label_on_show(region)
    frame, annotations, name = case.frame, case.annotations, markup.key(layer, case.view.time_index)
    if annotations and annotations.fields.get(name) == markup.PAINTED:
        return annotations.mask(name)
    return markup.needle_layer(case.needle, frame) if frame else None
