"""Reads the stored scores of the open biopsy's frames. Call from the GUI thread only."""

from functools import partial

from trusviewer.domain.progress import Progress
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case, Change
from trusviewer.session.loading.records import restore
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def read_case(study: Study, scan: Scan, note: bool = False) -> Case:
    """A case of the caller's own, which no window knows. Any thread may call."""
    case = Case(scan)
    case.take(restore(study, scan, note=note))
    return case


class ScorePrefetcher:
    """A score is shown only once its frame has been read, and is known to be the one scored."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._reading: dict[Case, Task] = {}

    def prefetch(self, study: Study, biopsy: Biopsy[Case]) -> None:
        for case in [case for case in self._reading if case.biopsy is not biopsy]:
            self._reading.pop(case).cancel()
        for case in biopsy.frames.values():
            if not (_is_known(case) or case in self._reading) and case.scan.id:
                work = partial(_scored, study, case.scan)
                self._reading[case] = self._tasks.start(
                    WorkerQueue.SURVEY, "", work, partial(_take, case), lambda _: None
                )  # Opening a frame that cannot be read says why.


def _is_known(case: Case) -> bool:
    return bool(case.results.scored or case.results.mapped or case.loaded)


def _scored(study: Study, scan: Scan, _: Progress) -> Case | None:
    return read_case(study, scan) if scan.id and study.record(scan.id).results else None


def _take(case: Case, read: Case | None) -> None:
    if read and not _is_known(case) and case.last_edit == read.last_edit:
        ours, theirs = case.results, read.results
        ours.scored, ours.score_is_old = theirs.scored, theirs.score_is_old
        if theirs.mapped and theirs.reading:  # A map of another scale was never read.
            ours.mapped, ours.refusal = theirs.mapped, theirs.refusal
        case.simulated = read.simulated
        case.notify_changed(Change.RESULTS)
