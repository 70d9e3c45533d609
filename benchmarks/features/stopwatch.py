"""Times a feature's steps at both sizes, and prints them side by side."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QApplication

from benchmarks.driver import Driver
from benchmarks.measure import command, spread
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.study import Study

_WORK = set(WorkerQueue) - {WorkerQueue.DRAW, WorkerQueue.PICTURE}
"""The 3D picture and the worklist's thumbnails follow later, and are not waited for."""


class Lap(NamedTuple):
    took_s: float
    pause_s: float = 0
    """The longest turn of the window's event loop."""
    computing_s: float = 0
    """The most processor time that the window's own thread used in one turn."""


def lap(start: Callable[[], object], done: Callable[[], object]) -> Lap:
    began, pause, computing, turn = time.perf_counter(), 0.0, 0.0, start
    while True:
        wall, processor = time.perf_counter(), time.thread_time()
        turn()
        pause = max(pause, time.perf_counter() - wall)
        computing = max(computing, time.thread_time() - processor)
        if turn is not start and done():
            return Lap(time.perf_counter() - began, pause, computing)
        turn = QApplication.processEvents
        time.sleep(0.0005)


@dataclass
class Stopwatch:
    user: Driver
    scratch: Path
    """For inputs, which are kept from run to run."""
    out: Path
    """An empty folder, with a new study that is open in the window."""
    times: int
    """The multiple of the usual size."""
    laps: dict[str, list[Lap]]

    def window(self, name: str, start: Callable[..., object], *arguments: object) -> None:
        """Time an action until the work that it starts has been done and painted."""
        self.user.settle()
        tasks = self.user.session.tasks
        self.laps[name].append(lap(lambda: start(*arguments), lambda: not tasks.active(*_WORK)))

    def command(self, name: str, *arguments: object, statuses: tuple[int, ...] = (0,)) -> None:
        self.user.settle()
        began = time.perf_counter()
        command(*arguments, statuses=statuses)
        self.laps[name].append(Lap(time.perf_counter() - began))


def at_both_sizes(sizes: str, steps: Callable[[Stopwatch], None], scratch: Path) -> None:
    """Both sizes share one window, so the usual size also pays for each first use's imports."""
    usual: dict[str, list[Lap]] = defaultdict(list)
    tenfold: dict[str, list[Lap]] = defaultdict(list)
    with Driver() as user:
        for times, by_step in ((1, usual), (10, tenfold)):
            with tempfile.TemporaryDirectory(dir=scratch) as out:
                user.open(Study.create(Path(out, "study.trus")).path)
                steps(Stopwatch(user, scratch, Path(out), times, by_step))
                user.do("View")
                user.settle()
    pause = "Longest pause (of which computing)"
    print(f"\n| {sizes} | Usual size | {pause} | Ten times that | {pause} | Grows |")
    print("|---|---|---|---|---|---|")
    for name, laps in usual.items():
        grows = _median(tenfold[name]) / _median(laps)
        print(f"| {name} | {_cells(laps)} | {_cells(tenfold[name])} | {grows:.1f}x |", flush=True)


def _median(laps: list[Lap]) -> float:
    return statistics.median(each.took_s for each in laps)


def _cells(laps: list[Lap]) -> str:
    _, pause_ms, computing_ms = (1000 * max(column) for column in zip(*laps, strict=True))
    pause = f"{pause_ms:.0f} ms ({computing_ms:.0f})" if pause_ms else ""
    return f"{spread([_median(laps)])} | {pause}"
