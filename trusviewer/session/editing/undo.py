"""Undo and redo, of an image's edits and a reader's entries alike. Use from the GUI thread only."""

from typing import NamedTuple

from psygnal import Signal

from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing.cine import changed_frames
from trusviewer.session.editing.editor import Editor
from trusviewer.session.review.biopsy_review import BiopsyReview, Entries
from trusviewer.session.worklist import Worklist


class EditWithEntries(NamedTuple):
    """One edit in a case's history, and the entries that reverse what was entered with it."""

    case: Case
    entries: Entries


Step = Case | Entries | EditWithEntries
"""One edit in that case's history, or the entries that reverse what a reader entered."""


class UndoStack:
    """The steps taken since the biopsy was opened, in order.

    Past the first of them, or at an edit of an image that is not on show, undo goes on through the
    open image's stored history.
    """

    changed_another_frame = Signal(int)
    """A step has changed this frame of the open cine, and not the frame on show."""

    def __init__(self, worklist: Worklist, editor: Editor, review: BiopsyReview) -> None:
        self._worklist, self._editor, self._review = worklist, editor, review
        self.clear()
        editor.edit_made.connect(lambda case: self._push(case.biopsy, case))
        review.entered.connect(self._push)
        worklist.selected.connect(self._follow_biopsy)

    def clear(self) -> None:
        self._biopsy = self._worklist.biopsy
        self._done: list[Step] = []
        self._undone: list[Step] = []

    def can_step(self, case: Case, forward: bool = False) -> bool:
        steps = self._undone if forward else self._done
        if steps and isinstance(steps[-1], dict):
            return True
        history = case.annotations and case.annotations.history
        return bool(history and (history.undone if forward else history.last))

    def step(self, case: Case, forward: bool = False) -> None:
        """Undo one step, or with `forward` redo one. `case` is the one on show."""
        self._review.settle.emit()
        self._editor.finish()
        source, target = (self._undone, self._done) if forward else (self._done, self._undone)
        last = source[-1] if source else None
        if isinstance(last, dict) and case.biopsy:
            source.pop()
            target.append(self._review.say(case.biopsy, last, new_step=False))
        elif self.can_step(case, forward):
            step: Step = case
            if isinstance(last, EditWithEntries) and last.case is case and case.biopsy:
                step = last._replace(entries=self._review.say(case.biopsy, last.entries, False))
            if last is case or step is not case:
                source.pop()
            target.append(step)
            edit = self._editor.step_history(case, forward)
            times = changed_frames(edit) if edit and case.frame else set()
            if times and case.view.time_index not in times:
                self.changed_another_frame.emit(min(times))

    def join_to_last_edit(self, case: Case, reversing: Entries) -> None:
        """Make entries part of the step that has just edited the case."""
        if self._done and self._done[-1] is case:
            self._done[-1] = EditWithEntries(case, reversing)

    def _push(self, biopsy: Biopsy[Case] | None, step: Step) -> None:
        if biopsy is self._biopsy:
            self._done.append(step)
            self._undone.clear()

    def _follow_biopsy(self) -> None:
        if self._worklist.biopsy is not self._biopsy:
            self.clear()
