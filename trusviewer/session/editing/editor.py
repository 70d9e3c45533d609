"""Every change that a person makes. Call from the GUI thread only.

A drag changes the annotations many times, and shows at once; `finish` makes it one edit and saves.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import Needle
from trusviewer.domain.shapes import Stamp
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Review
from trusviewer.formats.masks.align import drawn_planes
from trusviewer.session.case import Case
from trusviewer.session.editing.spare import SpareCopy
from trusviewer.session.loading.images import Outline, meshed
from trusviewer.session.tasks import Task, WorkerQueue
from trusviewer.session.view.planes import Canvas
from trusviewer.study import markup

if TYPE_CHECKING:
    from trusviewer.session.session import Session

CONFIRM_FIRST = "This mask may be upside down: say in the Image tab whether it fits"


class Editor:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.spare = SpareCopy(session)
        self._open: tuple[Case, str] | None = None
        self._awaited: list[Case] = []
        self._meshing: dict[Case, Task] = {}

    def begin(self, case: Case, label: str) -> Annotations:
        """Start an edit, or go on with the one of that name."""
        if self._open != (case, label):
            self.finish()
            self._open = case, label
            self._session.display.overlays = True  # No edit is made unseen.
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
        if changed and settled and not keep_review:
            annotations.set(markup.REVIEW, None)
        if annotations.finish(label, self._session.settings.author_name):
            self._session.reader.undoable, self._session.reader.redoable = [], []
            self._after(case, changed)

    def undo(self, case: Case, forward: bool = False) -> None:
        self.finish()
        if (annotations := case.annotations) is None:
            return
        if edit := annotations.history.undone if forward else annotations.history.last:
            (annotations.redo if forward else annotations.undo)()
            self._after(case, frozenset([*edit.fields, *(patch.layer for patch in edit.patches)]))

    def _after(self, case: Case, changed: frozenset[str]) -> None:
        self._session.autosaver.save(case)
        if markup.key(markup.NEEDLE, case.view.time_index) in changed:
            self._session.models.follow_needle(case)
        if markup.key(markup.GLAND) in changed:
            self.remesh(case)
        case.notify_changed()

    def remesh(self, case: Case) -> None:
        """The worker reads the live mask. If that changes meanwhile, a later mesh replaces this."""
        if old := self._meshing.pop(case, None):
            old.cancel()
        if case.volume and (drawn := case.drawn):

            def done(surface: Surface | None) -> None:
                del self._meshing[case]
                case.drawn_surface = surface if case.loaded else None
                case.notify_changed()

            work = lambda _: meshed(drawn.mask)  # noqa: E731
            self._meshing[case] = self._session.tasks.start(
                WorkerQueue.SHAPE, "", work, done, self._session.report_error
            )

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
            self.adopt(case, _outline_here(case), label)
        elif layer == markup.NEEDLE and annotations.fields.get(name) != markup.PAINTED:
            frame, needle = case.frame, case.needle
            assert frame is not None
            annotations.paint(name, markup.needle_layer(needle, frame))
            annotations.set(name, markup.PAINTED)
        return name

    def may_use(self, outline: Outline | None) -> bool:
        """Whether an outline may be edited or accepted. If not, the user is told why."""
        if unconfirmed := bool(outline and outline.mask.unconfirmed):
            self._session.report_error(CONFIRM_FIRST)
        return not unconfirmed

    def adopt(self, case: Case, outline: Outline | None, label: str) -> None:
        """Make a copy of an outline the person's. The original stays beside it."""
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
            field = _began_as(outline)
            case.drawn_surface = outline.surface
        annotations.set(name, field)

    def stamp(
        self, case: Case, layer: str, canvas: Canvas, stamp: Stamp, value: bool, label: str
    ) -> None:
        """Set or clear some pixels of one plane. To clear where nothing is drawn is no edit."""
        window, chosen = stamp
        box = canvas.box_zyx(window)
        if not chosen.any() or (layer == markup.GLAND and not self.may_use(case.outline)):
            return
        if not value:
            shown = _layer_on_show(case, layer)
            if shown is None or not canvas.plane.cut(shown[box], 0)[chosen].any():
                return
        name, annotations = self.own_layer(case, layer, label), self.begin(case, label)
        part = annotations.mask(name)[box].copy()
        canvas.plane.cut(part, 0)[chosen] = value
        annotations.paint(name, part, box)
        self.progress(case)

    def set_review(self, case: Case, review: Review) -> bool:
        """Accepting takes what is on show as the person's own. Returns whether there was any."""
        needle, label = case.needle, f"Mark as {review}"
        annotations = self.begin(case, label)
        if review is Review.ACCEPTED:
            if why_not := _why_not_accept(case, annotations):
                self._session.report_error(why_not)
                return False
            if _outline_here(case):
                self.own_layer(case, markup.GLAND, label)
            for time_index, plane in _proposed_planes(case).items():
                if annotations.fields.get(name := markup.key(markup.GLAND, time_index)) is None:
                    annotations.paint(name, plane)
                    annotations.set(name, _began_as(case.proposals[0]))
            if isinstance(needle, Needle):
                if annotations.fields.get(markup.key(markup.NEEDLE, case.view.time_index)) is None:
                    self.set_band(case, needle, label)
            elif needle:
                self.own_layer(case, markup.NEEDLE, label)
        elif review is Review.NO_NEEDLE:
            for time_index in {case.view.time_index, *markup.annotated_times(annotations)}:
                annotations.set(markup.key(markup.NEEDLE, time_index), markup.NO_NEEDLE)
        annotations.set(markup.REVIEW, None if review is Review.UNREVIEWED else review.value)
        self.finish(keep_review=True)
        return True

    def review_and_go_on(self, case: Case, review: Review) -> None:
        session = self._session
        if not self.set_review(case, review):
            return
        if upcoming := session.next_unreviewed():
            session.select(upcoming)
        reviews = [each.review for each in session.order or session.cases if each.entry.source]
        done = len(reviews) - reviews.count(Review.UNREVIEWED)
        session.noted.emit(f"{done:,} of {len(reviews):,} images reviewed")

    def awaits(self, case: Case) -> bool:
        return case in self._awaited

    def once_loaded(self, cases: list[Case], change: Callable[[Case], None]) -> None:
        """Change cases that may not be in memory, one at a time so that they need not all fit."""
        if not cases:
            return
        session, (case, *rest) = self._session, cases

        def then() -> None:
            self._awaited.remove(case)
            if case.annotations:
                change(case)
                self.finish()
            else:
                session.report_error(
                    f"{case.title} was not changed: {case.load_error or 'it has no image'}"
                )
            self.once_loaded(rest, change)

        self._awaited.append(case)
        session.load(case)
        session.after_loading(then)


def _began_as(outline: Outline) -> dict[str, Any]:
    """The stored field of a person's outline that is a copy of this one."""
    origin = f"Began as the outline {outline.origin[0].lower()}{outline.origin[1:]}"
    return {"origin": origin, "model": outline.mask.made_by}


def _outline_here(case: Case) -> Outline | None:
    """The outline on show, unless it is a frame's and marks nothing on this picture."""
    outline = case.outline
    return outline if outline and (case.volume or case.on_show(outline.mask).any()) else None


def _proposed_planes(case: Case) -> dict[int, NDArray[np.bool_]]:
    """What a mask file marks on each of the cine's frames that it names."""
    mask = case.proposals[0].mask if case.frame and case.proposals else None
    return drawn_planes(mask) if mask and mask.on_frames else {}


def _layer_on_show(case: Case, layer: str) -> NDArray[np.bool_] | None:
    if layer == markup.GLAND:
        return case.on_show(outline.mask) if (outline := case.outline) else None
    frame, annotations, name = case.frame, case.annotations, markup.key(layer, case.view.time_index)
    if annotations and annotations.fields.get(name) == markup.PAINTED:
        return annotations.mask(name)
    return markup.needle_layer(case.needle, frame) if frame else None


def _why_not_accept(case: Case, annotations: Annotations) -> str:
    """The reason that a case cannot be accepted as it is; empty if it can."""
    proposed = case.proposals[0].mask if case.proposals else None
    if proposed and proposed.unconfirmed and (proposed.on_frames or not case.drawn):
        return CONFIRM_FIRST
    if case.volume and case.drawn and not annotations.count(markup.key(markup.GLAND)):
        return "The outline is empty: draw it, undo the erasing, or reject it"
    elsewhere = case.frame and set(markup.annotated_times(annotations)) - {case.view.time_index}
    if case.needle or _outline_here(case) or case.tracks or elsewhere or _proposed_planes(case):
        return ""
    no_needle = ", or press X for no needle" if case.frame else ""
    return f"There is nothing to accept: draw on it first{no_needle}"
