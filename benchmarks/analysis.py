"""Times the Analyse workspace: xvfb-run python benchmarks/analysis.py

The large cohorts have the TRUSformer trial's size and prevalence, and ten times that. Their scores
and features are random numbers, since no model's speed is measured on them.
"""

import os
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from trusviewer.domain.core import SITES, Core
from trusviewer.domain.geometry import Grid
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Mask
from trusviewer.evaluation.cores.embedding import Embedding
from trusviewer.evaluation.predictors import Predictor
from trusviewer.formats.tables.core_table import METADATA_FILE, write_cores
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.writing import write
from trusviewer.gui.analyse.workspace import AnalyseWorkspace
from trusviewer.gui.shell.launch import prepare
from trusviewer.gui.shell.window import Window
from trusviewer.session.analysis.chart import subset
from trusviewer.session.settings import Settings
from trusviewer.simulate.folders import write_core_folder

CORES, PATIENTS = 6607, 578
FRAMES = 100
VOLUMES = (((81, 88, 118), 0.8), ((290, 448, 448), 0.2))
GRADES = {"Benign": 5727, "GS7": 675, "GS8": 134, "GS9": 60, "GS10": 11}


def write_cohort(folder: Path, times: int) -> Path:
    rng, cores = np.random.default_rng(0), []
    names = rng.permutation(np.repeat(list(GRADES), list(GRADES.values())).repeat(times))
    for number, grade in enumerate(map(Grade.parse, names.tolist())):
        patient, share = (
            number * PATIENTS // CORES,
            float(rng.integers(5, 100)) if grade.cancer else None,
        )
        cores.append(
            Core(
                f"core{number}",
                f"p{patient}",
                "ABCDE"[patient % 5],
                SITES[number % 12],
                grade,
                share,
            )
        )
    write_cores(folder / "cohort" / METADATA_FILE, cores)
    logits = rng.normal([1.2 * core.positive - 0.6 for core in cores])
    rows = zip(cores, (1 / (1 + np.exp(-logits))).tolist(), strict=True)
    write_table(folder / "scores.csv", [{"core_id": core.core_id, "score": p} for core, p in rows])
    return folder


def report(name: str, action: Callable[[int], object], repeats: int = 20) -> None:
    """Up to the repaint. On a busy machine, trust the GUI thread's processor time."""
    waited, worked = [], []
    for number in range(repeats):
        start, used = time.perf_counter(), time.thread_time()
        action(number)
        QApplication.processEvents()
        waited.append(1000 * (time.perf_counter() - start))
        worked.append(1000 * (time.thread_time() - used))
    print(
        f"  {name:38}{median(waited):8.1f} ms   worst {max(waited):6.0f}"
        f"   GUI thread {median(worked):6.1f}",
        flush=True,
    )


def wait(name: str, window: Window, done: Callable[[], object] | None = None) -> None:
    start, used = time.perf_counter(), time.process_time()
    while not (done() if done else window.session.tasks.idle):
        QApplication.processEvents()
        time.sleep(0.005)
    if name:
        waited, worked = time.perf_counter() - start, time.process_time() - used
        print(f"  {name:38}{waited:8.2f} s    processor {worked:.2f} s")


def measure(window: Window, space: AnalyseWorkspace, folder: Path, cores: int) -> None:
    analysis, selection, slider = (
        space.analysis,
        space.analysis.selection,
        space.headline.thresholds[0].slider,
    )
    analysis.analyse(folder / "cohort", [Predictor(folder / "scores.csv")])
    wait("Read both tables, and show", window, lambda: analysis.assessment)
    wait("Intervals, in the background", window)
    analysis.embedding = Embedding("Random", 0, np.random.default_rng(0).normal(size=(cores, 2)))
    steps = count(300, 3)
    for name in ("Features", "Errors", "Breakdown", "Scores"):
        space.tabs.setCurrentWidget(space.pages[name])
        report(f"Move the threshold: {name}", lambda _: slider.setValue(next(steps)))
    wait("", window)
    report(
        "Filter to an outcome",
        lambda n: selection.choose(subset(("Errors", "True negative")[n % 2])),
    )
    report("Sort by a column", lambda n: selection.sort_by(("score", "id", "centre")[n % 3]))
    report("Next case", lambda _: selection.step(1))
    report("The paper's filter, on or off", lambda _: space.headline.papers_filter.click())
    wait("", window)
    space.tabs.setCurrentWidget(page := space.pages["Breakdown"])
    QApplication.processEvents()
    canvas = page.plots[0].canvas

    def click(number: int) -> None:
        at: QPoint = canvas.to_screen(5, -(number % 5)).toPoint()
        QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=at)

    report("Click a centre's bar", click)


def measure_files(window: Window, space: AnalyseWorkspace, folder: Path) -> None:
    analysis, view = space.analysis, space.case.gland
    print(f"{FRAMES} simulated frames, with the bundled model")
    write_core_folder(folder / "frames", FRAMES, seed=2)
    for name in ("Score, with importing torch", "Open again"):
        analysis.analyse(folder / "frames", [])
        wait(name, window, lambda: analysis.assessment)
        wait("", window)
    for shape, step_mm in VOLUMES:
        print(f"One pair of masks of {shape[::-1]} voxels")
        z, y, x = (step_mm * (axis - axis.mean()) for axis in np.ogrid[tuple(map(slice, shape))])
        for name, shift_mm in (("true", 0), ("predicted", 4)):
            inside = ((x - shift_mm) / 25) ** 2 + (y / 18) ** 2 + (z / 21) ** 2 < 1
            write(folder / name / "a.nii.gz", Mask(inside, Grid(shape[::-1], (step_mm,) * 3)))
        analysis.analyse(folder / "true", [Predictor(folder / "predicted")])
        wait("Score", window, lambda: analysis.assessment)
        wait("Show the slice and the surface", window)
        report("Next slice", lambda n: view.slice.setValue(view.slice.maximum() // 2 + n))
        QTest.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(50, 400))
        report("Turn the surface", lambda n: QTest.mouseMove(view, QPoint(55 + 5 * n, 400)))
        QTest.mouseRelease(view, Qt.MouseButton.LeftButton)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CONFIG", "DATA", "CACHE"):
            os.environ[f"XDG_{kind}_HOME"] = str(Path(scratch, kind))
        collector, window = prepare(QApplication([])), Window(Settings())
        window.resize(1366, 768)
        window.show()
        space = window.workspaces.open("Analyse")
        assert isinstance(space, AnalyseWorkspace)
        for times in (1, 10):
            print(f"{CORES * times:,} cores of {PATIENTS * times:,} patients")
            measure(window, space, write_cohort(Path(scratch, str(times)), times), CORES * times)
        measure_files(window, space, Path(scratch))
        window.close()
        collector.timer.stop()


if __name__ == "__main__":
    main()
