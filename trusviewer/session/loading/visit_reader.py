"""Finds the sweeps and the frames with angles among a visit's images. GUI thread only."""

from functools import partial

from trusviewer.domain.progress import Progress
from trusviewer.session.case import Case, Change
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


class VisitReader:
    """Once a sweep or a frame with an angle is open, it reads each other image of that visit."""

    def __init__(self, worklist: Worklist, tasks: Tasks) -> None:
        self._worklist, self._tasks = worklist, tasks
        self._reading: dict[Case, Task] = {}
        for signal in (worklist.selected, worklist.listed, worklist.case_changed):
            signal.connect(self._follow, max_args=0)

    def _follow(self) -> None:
        visit = self._worklist.biopsy.visit if self._worklist.biopsy else []
        for case in [case for case in self._reading if case not in visit]:
            self._reading.pop(case).cancel()
        if not any(case.is_sweep or case.angled for case in visit):
            return
        for case in visit:
            if case.entry.source and case.is_sweep is None and case not in self._reading:
                work = partial(_read, self._worklist.study, case.scan)
                self._reading[case] = self._tasks.start(
                    WorkerQueue.SURVEY, "", work, partial(_take, case), partial(_failed, case)
                )


def _read(study: Study, scan: Scan, _: Progress) -> Case:
    return read_case(study, scan)


def _failed(case: Case, message: str) -> None:
    if not case.loaded:
        case.load_error = message
        case.notify_changed(Change.STATE)


def _take(case: Case, read: Case) -> None:
    if case.is_sweep is None:
        case.is_sweep, case.angled = read.is_sweep, read.angled
        case.notify_changed(Change.RESULTS)
