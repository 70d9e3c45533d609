"""The display controls of an RF frame, and of any model's map."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QSlider,
    QWidget,
)

from trusviewer.gui.viewer.frame_view import RANGE_LIMITS_DB
from trusviewer.gui.widgets.theme import Text
from trusviewer.inference.score import CoreScore
from trusviewer.report import words
from trusviewer.session.case import Case
from trusviewer.session.view.display import Display, Heatmap


class DisplayForm(QWidget):
    def __init__(self, display: Display) -> None:
        super().__init__()
        self._display = display
        self.heatmap, self.probe, self.roi_grid = QComboBox(), QComboBox(), QCheckBox("ROI grid")
        self.heatmap.activated.connect(
            lambda _: setattr(display, "heatmap", Heatmap(self.heatmap.currentData()))
        )
        self.probe.addItems(["At the bottom", "At the top"])
        self.probe.activated.connect(lambda index: setattr(display, "probe_at_top", bool(index)))
        self.roi_grid.clicked.connect(lambda on: setattr(display, "roi_grid", on))
        self.relevancy = QCheckBox("What swayed the score")
        self.relevancy.clicked.connect(lambda on: setattr(display, "relevancy", on))
        self.opacity = _slider(0, 100, lambda value: setattr(display, "opacity", value / 100))
        self.dynamic_range = _slider(
            *RANGE_LIMITS_DB, lambda value: setattr(display, "dynamic_range_db", value)
        )
        self.map_name, self._range_label = QLabel(), QLabel()
        form = self._form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(Text("Display", "heading"))
        form.addRow(self.map_name, self.heatmap)
        form.addRow("", self.relevancy)
        form.addRow("Opacity", self.opacity)
        form.addRow(self._range_label, self.dynamic_range)
        form.addRow("Probe", self.probe)
        form.addRow("", self.roi_grid)

    def show_case(self, case: Case | None) -> None:
        """Show the settings, as they apply to the image and the map that are on show."""
        display, shown = self._display, case.shown_score if case else None
        score = shown if isinstance(shown, CoreScore) else None
        whole = case.results.heatmap if case and case.shows_heatmap else None
        card = score.card if score else whole.card if whole else None
        is_rf, scored = bool(case and case.frame and case.frame.is_rf), card is not None
        self.setVisible(is_rf or scored)
        for control in (self.dynamic_range, self.probe):
            self._form.setRowVisible(control, is_rf)
        self._form.setRowVisible(self.roi_grid, whole is None)
        self.relevancy.setVisible(score is not None and score.relevancy is not None)
        self.relevancy.setChecked(display.relevancy)
        score = score.as_relevancy if score and display.relevancy else score
        self.map_name.setText(words.capital(score.map_name) if score else "Map")
        relevancy = bool(score and score.shows_relevancy)
        self.heatmap.setToolTip(words.map_meaning(card, relevancy) if card else "")
        kinds = {kind: kind.value for kind in Heatmap}
        if card and not card.has_class_maps:
            kinds = {Heatmap.BOTH: "Shown", Heatmap.NONE: "None"}
        if len(kinds) != self.heatmap.count():
            self.heatmap.clear()
            for kind, text in kinds.items():
                self.heatmap.addItem(text, kind.value)
        self.heatmap.setCurrentIndex(max(self.heatmap.findData(display.heatmap.value), 0))
        self.probe.setCurrentIndex(int(display.probe_at_top))
        self.roi_grid.setChecked(display.roi_grid)
        self._range_label.setText(f"Range {display.dynamic_range_db:.0f} dB")
        for slider, value in (
            (self.opacity, display.opacity * 100),
            (self.dynamic_range, display.dynamic_range_db),
        ):
            with QSignalBlocker(slider):
                slider.setValue(round(value))
        self.heatmap.setEnabled(scored and (display.parameter is None or not is_rf))
        self.opacity.setEnabled(scored or display.parameter is not None)


def _slider(least: int, most: int, changed: Callable[[int], None]) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setRange(least, most)
    slider.valueChanged.connect(changed)
    return slider
