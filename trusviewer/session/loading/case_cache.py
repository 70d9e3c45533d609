"""Brings cases into memory, and lets go of all but a few. Call from the GUI thread only."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.domain.sweep import Sweep
from trusviewer.session.case import Case, Change
from trusviewer.session.loading.images import Loaded, Rebuilding
from trusviewer.session.loading.records import ChangedImageError, Restored, restore, supersede
from trusviewer.session.tasks import Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist
from trusviewer.study.scans import Scan
from trusviewer.study.study import Outcome, Study

_CASES_IN_MEMORY = 3
_PAINTING_S = 0.02
"""A case that is read ahead waits this long, so as not to slow the painting of the open one."""


class CaseCache:
    superseded = Signal(Case, Outcome)
    """The case's file now holds another image, which the study has entered in its place."""

    def __init__(
        self,
        worklist: Worklist,
        tasks: Tasks,
        in_use: Callable[[Case], bool],
        report: Callable[[list[str]], None],
    ) -> None:
        self._worklist, self._tasks, self._in_use, self._report = worklist, tasks, in_use, report
        self.awaited: list[Case] = []
        """The cases that an edit is waiting for, whose loading must not be cancelled."""
        self._in_memory: list[Case] = []

    def clear(self) -> None:
        self._in_memory = []

    def load(self, case: Case, loaded: Loaded | None = None, afresh: bool = False) -> None:
        """Bring a case into memory, with what the study holds of it."""
        if afresh and case.loading:
            case.loading.cancel()
        if case.loaded and not afresh:
            self._hold(case)
        elif not (case.loading and case.loading.active):
            saved, study, scan = self._tasks.mark(WorkerQueue.SAVE), self._worklist.study, case.scan
            current = self._worklist.current
            ahead = current is not None and current is not case and bool(current.loaded)

            def work(progress: Progress) -> Restored | tuple[str, Outcome | None]:
                def rebuilding(sweep: Sweep) -> Progress:
                    picture = sweep.picture(0)
                    self._tasks.post(partial(self._show_first_frame, case, sweep, picture))
                    return progress

                if ahead:
                    time.sleep(_PAINTING_S)
                saved()
                return _restore(study, scan, loaded, rebuilding)

            case.loading = self._tasks.start(
                WorkerQueue.LOAD,
                "Loading" if case is self._worklist.current else "",
                work,
                partial(self._take, case),
                partial(self._failed_to_load, case),
            )

    def _show_first_frame(self, case: Case, sweep: Sweep, picture: NDArray[Any]) -> None:
        case.view.first_frame = sweep.geometry, picture
        case.notify_changed(Change.STATE)

    def after_loading(self, then: Callable[[], object]) -> None:
        """Call `then` once all that is being loaded now has arrived."""
        self._tasks.start(WorkerQueue.LOAD, "", lambda _: None, lambda _: then())

    def once_loaded(self, cases: list[Case], change: Callable[[Case], None]) -> None:
        """Change cases that may not be in memory, one at a time so that they need not all fit."""
        if not cases:
            return
        case, *rest = cases

        def then() -> None:
            self.awaited.remove(case)
            if case.annotations:
                change(case)
            else:
                why = case.load_error or "it has no image"
                self._report([f"{case.title} was not changed: {why}"])
            self.once_loaded(rest, change)

        self.awaited.append(case)
        self.load(case)
        self.after_loading(then)

    def _take(self, case: Case, answer: Restored | tuple[str, Outcome | None]) -> None:
        if isinstance(answer, Restored):
            case.take(answer)
            self._hold(case)
            if answer.loaded.problems:
                self._report(list(answer.loaded.problems))
            return
        message, outcome = answer
        case.unload()
        case.replaced = True
        self._failed_to_load(case, message)
        if outcome and outcome.applied:
            self.superseded.emit(case, outcome)

    def _hold(self, case: Case) -> None:
        self._in_memory = [*(other for other in self._in_memory if other is not case), case]
        for old in self._in_memory[:-_CASES_IN_MEMORY]:
            if not (self._in_use(old) or old.unsaved):
                self._in_memory.remove(old)
                old.unload()

    def _failed_to_load(self, case: Case, message: str) -> None:
        case.load_error = message
        case.notify_changed(Change.STATE)
        if case is self._worklist.current:
            self._report([message])


def _restore(
    study: Study, scan: Scan, loaded: Loaded | None, rebuilding: Rebuilding
) -> Restored | tuple[str, Outcome | None]:
    """For a changed image: why it does not open, and what the study made of its file."""
    try:
        return restore(study, scan, loaded, note=True, rebuilding=rebuilding)
    except ChangedImageError as error:
        try:
            return str(error), supersede(study, scan)
        except TrusError:
            return str(error), None
