"""The longest that the window is deaf while work goes on, with slices stepping all the time."""

import time
from collections.abc import Callable
from itertools import count, pairwise
from pathlib import Path

from PySide6.QtWidgets import QApplication

from benchmarks import screen
from benchmarks.driver import Driver
from benchmarks.measure import LARGE, volume_files
from trusviewer.formats.sources import Source
from trusviewer.jobs import process
from trusviewer.jobs.history import RunHistory
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.run import RunFolder
from trusviewer.session.editing import outlines
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.training import training_runs
from trusviewer.simulate.folders import write_volume_folder

_WORK = set(WorkerQueue) - {WorkerQueue.DRAW}
_TRAINING_S = 6


class Heart:
    def __init__(self, user: Driver) -> None:
        self._user, self._steps, self._idle_rate = user, count(), 0.0

    def during(
        self, name: str, start: Callable[[], object], busy: Callable[[], object] = lambda: False
    ) -> None:
        """A beat is one wheel step and one turn of the event loop, which paints it."""
        user = self._user
        user.settle()
        beats = [time.perf_counter()]
        start()
        while len(beats) < 3 or user.session.tasks.active(*_WORK) or busy():
            QApplication.processEvents()
            beats.append(time.perf_counter())
            user.wheel(user.panes[0], next(self._steps))
        pause = max(later - earlier for earlier, later in pairwise(beats))
        rate = (len(beats) - 1) / (took := beats[-1] - beats[0])
        self._idle_rate = self._idle_rate or rate
        stepping = f"{rate:.0f} a second, {rate / self._idle_rate:.0%} of idle"
        print(f"| {name} | {took:.1f} s | {1000 * pause:.0f} ms | {stepping} |", flush=True)


def _for(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() < end


def _starting(run: RunFolder) -> bool:
    (history := RunHistory(run)).read()
    if not history.state.active:
        raise RuntimeError(history.failure)
    return not history.epochs


def run(scratch: Path) -> None:
    print(
        "\n| Heartbeat, large volume | Lasts | Longest pause | Slices stepped |\n|---|---|---|---|"
    )
    image, mask = volume_files(scratch, LARGE)
    if not (data := scratch / "training").exists():
        write_volume_folder(data, 4, seed=3)
    with Driver() as user:
        session, heart, axial = user.session, Heart(user), user.panes[0]
        user.open(image)
        case = user.case

        heart.during("Idle", lambda: None, _for(3))
        heart.during(
            "Loading and meshing a mask", lambda: outlines.attach(session, case, Source(mask))
        )
        heart.during("Importing torch, and segmenting", lambda: user.do("run"))
        heart.during("Segmenting again", lambda: user.do("run"))
        assert case.results.outline, case.results.refusal
        user.do("Brush")
        heart.during("A first stroke, saved and meshed", lambda: user.stroke(axial, 0.1, 0.2))
        heart.during("Smoothing, saved and meshed", lambda: user.do("smooth"))
        heart.during(
            "Loading it again, with its results", lambda: session.cache.load(case, afresh=True)
        )

        runs: list[RunFolder] = []
        order = training_runs.Order(
            "timed", "gland-compact", Preset.COMPACT, data, ["epochs=40", "test_share=0"]
        )
        try:
            heart.during(
                "Starting to train",
                lambda: training_runs.start(session, order, runs.append, session.report_error),
                lambda: runs and _starting(runs[0]),
            )
            heart.during("Training", lambda: None, _for(_TRAINING_S))
        finally:
            for each in runs:
                process.stop(each)
                screen.until(lambda: not each.busy)  # noqa: B023
