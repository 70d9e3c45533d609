"""Timing up to the repaint, done alike in this program's environment and in napari's."""

import time
from collections.abc import Callable

from PySide6.QtWidgets import QApplication

SIZE = 1366, 768
REPEATS = 24
SHOWN = "shown"
"""What a viewer prints when its first slice, with the mask, is on the screen."""
Seconds = dict[str, list[float]]


def until(done: Callable[[], object], patience_s: float = 60) -> None:
    limit = time.perf_counter() + patience_s
    QApplication.processEvents()
    while not done():
        if time.perf_counter() > limit:
            raise TimeoutError("the window never got there")
        time.sleep(0.0002)
        QApplication.processEvents()


def rest(seconds: float) -> None:
    end = time.perf_counter() + seconds
    until(lambda: time.sleep(0.005) or time.perf_counter() > end)  # type: ignore[func-returns-value]


class Paints:
    """Call it whenever the picture has been painted."""

    count = 0

    def __call__(self, *_: object) -> None:
        self.count += 1

    def after(self, action: Callable[[int], object], repeats: int = REPEATS) -> list[float]:
        """Each action in turn, with no rest, from its start until a repaint has followed it."""
        seconds = []
        for number in range(repeats):
            start = time.perf_counter()
            action(number)
            before = self.count
            until(lambda before=before: self.count > before)  # type: ignore[misc]
            seconds.append(time.perf_counter() - start)
        return seconds


def across(number: int) -> float:
    """How far over the image a drag is after this move, or at -1 where it is pressed.

    Each move reaches new voxels, and the first goes far enough to count as a drag in a small pane.
    """
    return 0.03 if number < 0 else 0.08 + number / 60


def to_and_fro(number: int) -> int:
    """Steps that never show one slice twice running, and stay within a small gland."""
    return 1 if (number + 12) // 24 % 2 == 0 else -1
