"""In the window: from letting go of a dragged needle's tip, until its new score is painted."""

from pathlib import Path

import numpy as np

from benchmarks.driver import MOVE, PRESS, RELEASE, Driver
from benchmarks.features.stopwatch import lap
from benchmarks.measure import row
from trusviewer.domain.needle import Needle, scanner_guide

MOVES = {"1 mm lengthways": (1, 0), "0.5 mm sideways": (0, 0.5), "1 mm sideways": (0, 1)}
_THERE_AND_BACK = (1, -1) * 3


def shift_mm(along_mm: float, sideways_mm: float) -> tuple[float, float]:
    """A move along and across the scanner's guide, as a move across and down the frame."""
    x, z = np.array([[along_mm, -sideways_mm], [sideways_mm, along_mm]]) @ scanner_guide().heading
    return float(x), float(z)


def _drag_tip(user: Driver, shift: tuple[float, float]) -> float:
    pane, needle, results = user.window.frame_view.panes[0], user.case.needle, user.case.results
    assert isinstance(needle, Needle)
    end, old = (needle.tip_mm[0] + shift[0], needle.tip_mm[1] + shift[1]), results.scored
    user.mouse_at(pane, PRESS, needle.tip_mm)
    user.mouse_at(pane, MOVE, end)
    user.settle()
    took_s = lap(
        lambda: user.mouse_at(pane, RELEASE, end),
        lambda: results.refusal or results.scored is not old,
    ).took_s
    assert not results.refusal, results.refusal
    return took_s + lap(pane.repaint, lambda: True).took_s


def run(frame: Path, model: Path, peer: list[float]) -> None:
    with Driver() as user:
        user.session.use_model(model, remember=False)
        user.open(frame)
        user.do("guide")
        user.do("run")
        user.do("Needle")
        user.settle()
        for words, (along_mm, sideways_mm) in MOVES.items():
            shifts = [shift_mm(way * along_mm, way * sideways_mm) for way in _THERE_AND_BACK]
            seconds = [_drag_tip(user, shift) for shift in shifts]
            row(f"In the window, after its tip is dragged {words}", seconds, peer)
