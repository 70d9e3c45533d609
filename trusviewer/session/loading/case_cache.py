"""Brings cases into memory, and lets go of all but a few. Call from the GUI thread only."""

import time
from functools import partial
from typing import TYPE_CHECKING

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Loaded
from trusviewer.session.loading.records import ChangedImageError, Restored, restore, supersede
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.scans import Scan
from trusviewer.study.study import Outcome, Study

if TYPE_CHECKING:
    from trusviewer.session.session import Session

_CASES_IN_MEMORY = 3
_PAINTING_S = 0.02
"""A case that is read ahead waits this long, so as not to slow the painting of the open one."""


class CaseCache:
    def __init__(self, session: "Session") -> None:
        self._session = session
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
            saved, study, scan = (
                self._session.tasks.mark(WorkerQueue.SAVE),
                self._session.study,
                case.scan,
            )
            current = self._session.current
            ahead = current is not None and current is not case and bool(current.loaded)

            def work(_: Progress) -> Restored | tuple[str, Outcome | None]:
                time.sleep(_PAINTING_S * ahead)
                saved()
                return _restore(study, scan, loaded)

            case.loading = self._session.tasks.start(
                WorkerQueue.LOAD,
                "Loading" if case is self._session.current else "",
                work,
                partial(self._take, case),
                partial(self._failed_to_load, case),
            )

    def _take(self, case: Case, answer: Restored | tuple[str, Outcome | None]) -> None:
        if isinstance(answer, Restored):
            case.take(answer)
            self._hold(case)
            if answer.loaded.problems:
                self._session.problems.emit(list(answer.loaded.problems))
            return
        (message, outcome), was_open = answer, case is self._session.current
        case.unload()
        case.replaced = True
        self._failed_to_load(case, message)
        if outcome and outcome.applied:
            cases = self._session.follow(outcome)
            successors = [each for each in cases if each.scan.id in outcome.plan.image_ids.values()]
            if was_open and successors:
                self._session.select(successors[0])

    def _hold(self, case: Case) -> None:
        self._in_memory = [*(other for other in self._in_memory if other is not case), case]
        biopsy = self._session.reader.biopsy
        needed = self._session.current, self._session.reader.frame_case, biopsy and biopsy.main
        for old in self._in_memory[:-_CASES_IN_MEMORY]:
            if old not in needed and not old.unsaved:
                self._in_memory.remove(old)
                old.unload()

    def _failed_to_load(self, case: Case, message: str) -> None:
        case.load_error = message
        case.notify_changed()
        if case is self._session.current:
            self._session.report_error(message)


def _restore(
    study: Study, scan: Scan, loaded: Loaded | None
) -> Restored | tuple[str, Outcome | None]:
    """For a changed image: why it does not open, and what the study made of its file."""
    try:
        return restore(study, scan, loaded, note=True)
    except ChangedImageError as error:
        try:
            return str(error), supersede(study, scan)
        except TrusError:
            return str(error), None
