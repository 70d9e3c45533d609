"""Sliders for the window and the level of the image on show."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLabel

from trusviewer.gui.viewer.case_view import CaseView
from trusviewer.gui.widgets.controls import line_of, silenced
from trusviewer.gui.widgets.slider import Slider
from trusviewer.session.loading.images import Levels
from trusviewer.session.session import Session
from trusviewer.session.view.display import Display

_STEPS = 100
"""From a slider's middle, where it stands when the image opens, to either end."""
_WIDEST = 8
"""How many times wider or narrower than at first the slider can make the window."""


class LevelControls(CaseView):
    chosen = Signal(float, float)
    """The values that are to be black and white."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.width_slider, self.level_slider = Slider("Window"), Slider("Level")
        self.width_label, self.level_label = QLabel(), QLabel()
        self.width_slider.setToolTip("Narrower gives more contrast. Or drag across the image")
        self.level_slider.setToolTip("Lower is brighter. Or drag up the image")
        for slider in (self.width_slider, self.level_slider):
            slider.setRange(-_STEPS, _STEPS)
            slider.setFixedWidth(90)
        for label, widest in (
            (self.width_label, "Window 88888"),
            (self.level_label, " Level -8888"),
        ):
            # A new text in a label of fixed size does not have the window laid out again.
            label.setFixedSize(self.fontMetrics().size(0, widest))
        self.width_slider.valueChanged.connect(lambda steps: self._choose(steps, None))
        self.level_slider.valueChanged.connect(lambda steps: self._choose(None, steps))
        row = line_of(self.width_label, self.width_slider, self.level_label, self.level_slider)
        row.setContentsMargins(4, 0, 0, 0)
        row.setSpacing(4)
        self.setLayout(row)

    def _first_and_now(self) -> tuple[tuple[float, float], tuple[float, float]] | None:
        """The window and the level that the image opened with, and those in force."""
        case, display = self._case, self._session.display
        if not (case and case.loaded and case.view.levels):
            return None
        if case.frame and case.frame.is_rf:
            return _window(Display().rf_levels), _window(display.rf_levels)
        return _window(case.loaded.levels), _window(case.view.levels)

    def _choose(self, width_steps: int | None, level_steps: int | None) -> None:
        if both := self._first_and_now():
            (first_width, first_level), (width, level) = both
            if width_steps is not None:
                width = first_width * _WIDEST ** (width_steps / _STEPS)
            if level_steps is not None:
                level = first_level + first_width * level_steps / _STEPS
            self.chosen.emit(level - width / 2, level + width / 2)

    def _refresh(self) -> None:
        if (both := self._first_and_now()) is None:
            return
        (first_width, first_level), (width, level) = both
        self.width_label.setText(f"Window {_short(width)}")
        self.level_label.setText(f" Level {_short(level)}")
        shares = math.log(width / first_width, _WIDEST), (level - first_level) / first_width
        with silenced(self.width_slider, self.level_slider):
            for slider, share in zip((self.width_slider, self.level_slider), shares, strict=True):
                slider.setValue(round(_STEPS * min(max(share, -1), 1)))


def _window(levels: Levels) -> tuple[float, float]:
    low, high = levels
    return max(high - low, 1e-12), (low + high) / 2


def _short(value: float) -> str:
    return f"{value:.0f}" if 10 <= abs(value) < 1e5 else f"{value:.2g}"
