"""Undo and redo, of an image's edits and a reader's entries alike. Use from the GUI thread only."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.statements import WHOLE, Restoration, Topic
from trusviewer.formats.choices import UserCalibration
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing import joined_entries
from trusviewer.session.editing.cine import changed_frames
from trusviewer.session.editing.editor import Editor
from trusviewer.session.review.biopsy_review import BiopsyReview
from trusviewer.session.review.entry_names import entry_names
from trusviewer.session.worklist import Worklist


@dataclass(frozen=True, eq=False)
class Step:
    """One edit of an image, or some entries, or both."""

    biopsy: Biopsy[Case]
    edited: Case | None = None
    entries: Restoration = field(default_factory=dict)
    """What reverses the entries. If an edit has none, they are looked for in the biopsy's log."""
    shown: Case | None = None
    calibration: UserCalibration | None = None
    """The `shown` image's, as it then was."""


class UndoStack:
    """The steps taken since the biopsy was opened, in order.

    Past the first of them, or at an edit of an image that is not on show, undo goes on through the
    open image's stored history.
    """

    changed_another_frame = Signal(int)
    """A step has changed this frame of the open cine, and not the frame on show."""
    stepped = Signal(str)
    """Says what has been undone or redone."""
    refused = Signal(str)
    """Says why a step cannot be undone or redone."""

    def __init__(
        self, worklist: Worklist, editor: Editor, review: BiopsyReview, author: Callable[[], str]
    ) -> None:
        self._worklist, self._editor, self._review, self._author = worklist, editor, review, author
        self.clear()
        editor.edit_made.connect(lambda case: self._push(case.biopsy, case, {}))
        review.entered.connect(lambda biopsy, entries: self._push(biopsy, None, entries))
        worklist.selected.connect(self._follow_biopsy)

    def clear(self) -> None:
        self._biopsy = self._worklist.biopsy
        self._listed = self._listed_cores()
        self._done: list[Step] = []
        self._undone: list[Step] = []

    def can_step(self, case: Case, forward: bool = False) -> bool:
        steps = self._undone if forward else self._done
        if steps and steps[-1].edited is None:
            return True
        history = case.annotations and case.annotations.history
        return bool(history and (history.undone if forward else history.last))

    def step(self, case: Case, forward: bool = False) -> None:
        """Undo one step, or with `forward` redo one. `case` is the one on show."""
        self._review.settle.emit()
        self._editor.finish()
        self._follow_table()
        if not (case.biopsy and self.can_step(case, forward)):
            return
        source, target = (self._undone, self._done) if forward else (self._done, self._undone)
        if source and source[-1].edited is None:
            step = source[-1]
        else:
            own = (each for each in reversed(source) if each.edited is case)
            step = next(own, Step(case.biopsy, case))
        verb, entries = "Redone" if forward else "Undone", step.entries
        if step.edited and not entries:
            try:
                entries = joined_entries.going_with_edit(case, forward, self._author())
            except TrusError as error:
                self.refused.emit(f"Not {verb.lower()}: {error}")
                return
        if step in source:
            source.remove(step)
        names = entry_names(step.biopsy, entries)
        target.append(replace(step, entries=self._review.restore(step.biopsy, entries)))
        what = f"the change to {names}"
        if step.edited and (edit := self._editor.step_history(case, forward)):
            what = f"{edit.label}, with {names}" if names else edit.label
            times = changed_frames(edit) if case.frame else set()
            if times and case.view.time_index not in times:
                self.changed_another_frame.emit(min(times))
        calibrated = step.shown and step.shown.choices != step.calibration
        stays = ". The calibration and orientation stay as they are" if calibrated else ""
        self.stepped.emit(f"{verb}: {what}{stays}")

    def join_to_last_edit(self, case: Case, reversing: Restoration) -> None:
        """Make entries part of the step that has just edited the case."""
        if self._done and self._done[-1].edited is case:
            self._done[-1] = replace(self._done[-1], entries=reversing)

    def forget_sign_offs(self, biopsy: Biopsy[Case]) -> None:
        for steps in (self._done, self._undone):
            steps[:] = [
                s for s in steps if not (s.biopsy is biopsy and (WHOLE, Topic.SIGNED) in s.entries)
            ]

    def _push(self, biopsy: Biopsy[Case] | None, edited: Case | None, entries: Restoration) -> None:
        if biopsy and self._biopsy and biopsy in self._biopsy.examination:
            self._follow_table()
            shown = self._worklist.current
            self._done.append(
                Step(biopsy, edited, entries, shown, shown.choices if shown else None)
            )
            self._undone.clear()

    def _listed_cores(self) -> set[str]:
        cores = self._biopsy.cores.values() if self._biopsy else ()
        return {core.key for core in cores if not core.added}

    def _follow_table(self) -> None:
        """Once a table has other rows, entries that add a core or name a lost one no longer fit."""
        before, self._listed = self._listed, self._listed_cores()
        if before == self._listed:
            return

        def fits(step: Step) -> bool:
            lost = before - self._listed
            return not any(topic is Topic.ADDED or key in lost for key, topic in step.entries)

        for steps in (self._done, self._undone):
            kept = (step for step in steps if step.edited or fits(step))
            steps[:] = [step if fits(step) else replace(step, entries={}) for step in kept]

    def _follow_biopsy(self) -> None:
        if self._worklist.biopsy is not self._biopsy:
            self.clear()
