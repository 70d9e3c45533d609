"""Times the window and the command line: xvfb-run python benchmarks/timing.py

Run it on an idle machine. It uses simulated data, and a user folder of its own.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from scipy import ndimage

from trusviewer.domain.geometry import Grid, vector3
from trusviewer.formats.writing import write
from trusviewer.gui.launch import prepare
from trusviewer.gui.pane import Pane
from trusviewer.gui.window import Window
from trusviewer.session.display import Tool
from trusviewer.session.settings import Settings
from trusviewer.simulate.cohort import demo_volume
from trusviewer.simulate.folders import write_core_folder

SIZES = {"small": (118, 88, 81), "large": (448, 448, 290)}
LEFT = Qt.MouseButton.LeftButton


def report(name: str, action: Callable[[], object], repeats: int = 1) -> None:
    """An action is timed up to the repaint that shows it."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        QApplication.processEvents()
        seconds.append(time.perf_counter() - start)
    print(
        f"{name:58}{1000 * median(seconds):8.1f} ms   worst {1000 * max(seconds):.0f}", flush=True
    )


def wait(window: Window, done: Callable[[], object] | None = None) -> float:
    """Return the longest time for which the event loop could not run."""
    longest, last = 0.0, time.perf_counter()
    while not (done() if done else window.session.tasks.idle):
        QApplication.processEvents()
        time.sleep(0.001)
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return longest


def drag(name: str, pane: Pane, start: QPoint) -> None:
    steps = count(1)
    report(f"{name}: press", lambda: QTest.mousePress(pane.viewport(), LEFT, pos=start))
    report(
        f"{name}: move",
        lambda: QTest.mouseMove(pane.viewport(), start + QPoint(3, 1) * next(steps)),
        25,
    )
    report(f"{name}: release", lambda: QTest.mouseRelease(pane.viewport(), LEFT, pos=start))


def time_volume(window: Window, name: str, path: Path) -> None:
    session, view = window.session, window.volume_view

    def shown() -> object:
        return session.current and session.current.title == name and session.current.volume

    window.open([path])
    report(f"{name}: open", partial(wait, window, shown))
    wait(window)
    assert session.current is not None
    session.models.run(session.current)
    report(
        f"{name}: segment in the window",
        lambda: print(f"{'':4}longest pause {1000 * wait(window):.0f} ms"),
    )
    for pane in view.panes:
        report(
            f"{name}: step a {pane.plane.title.lower()} slice", partial(pane.stepped.emit, 1), 20
        )
        wait(window)
    for tool in (Tool.VIEW, Tool.BRUSH):
        session.display.tool = tool
        drag(f"{name}: {tool.lower()}", view.panes[0], view.panes[0].rect().center())
        wait(window)


def time_frames(window: Window, folder: Path) -> None:
    session = window.session
    window.open([folder])
    wait(window)
    session.display.tool = Tool.NEEDLE
    pane = window.frame_view.panes[0]
    assert session.current is not None
    window.commands.by_name["guide"].trigger()
    drag("frame: needle tip", pane, pane.to_screen((22.7, 20.9)).toPoint())
    wait(window)
    session.models.run(session.current)
    report("frame: classify in the window", partial(wait, window))
    for _ in range(2):
        report("frame: accept, and show the next", window.confirm)
        wait(window)


def command(*words: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "trusviewer", *map(str, words)], check=True, capture_output=True
    )


def main(folder: Path) -> None:
    for kind in ("CONFIG", "DATA", "CACHE"):
        os.environ[f"XDG_{kind}_HOME"] = str(folder / "user")
    volume = demo_volume().volume
    for name, size in SIZES.items():
        zoom = np.divide(size, volume.grid.size_xyz)
        voxels = ndimage.zoom(volume.voxels_zyx, zoom[::-1], order=1)
        grid = Grid(size, vector3(volume.grid.step_xyz / zoom), volume.grid.origin_lps)
        write(folder / f"{name}.nii.gz", replace(volume, voxels_zyx=voxels, grid=grid))
    write_core_folder(folder / "cores", 4, seed=3)

    application = QApplication([])
    collector = prepare(application)
    window = Window(Settings())
    window.resize(1366, 768)
    window.show()
    for name in SIZES:
        time_volume(window, name, folder / f"{name}.nii.gz")
    time_frames(window, folder / "cores")
    window.close()
    collector.timer.stop()

    for name in SIZES:
        path = folder / f"{name}.nii.gz"
        report(f"{name}: info", partial(command, "info", path), 3)
        report(
            f"{name}: segment",
            partial(command, "segment", path, "-o", folder / "m.nii.gz", "--overwrite"),
            3,
        )
    report(
        "frame: classify", partial(command, "classify", min((folder / "cores/frames").iterdir())), 3
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
