"""The display controls of an RF frame."""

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
from trusviewer.inference.card import CoreCard
from trusviewer.report import words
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
        self.opacity = _slider(0, 100, lambda value: setattr(display, "opacity", value / 100))
        self.dynamic_range = _slider(
            *RANGE_LIMITS_DB, lambda value: setattr(display, "dynamic_range_db", value)
        )
        self.map_name, self._range_label = QLabel(), QLabel()
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(Text("Display", "heading"))
        form.addRow(self.map_name, self.heatmap)
        form.addRow("Opacity", self.opacity)
        form.addRow(self._range_label, self.dynamic_range)
        form.addRow("Probe", self.probe)
        form.addRow("", self.roi_grid)

    def refresh(self, card: CoreCard | None) -> None:
        """Show the settings. `card` describes the model whose score is on show."""
        display, scored = self._display, card is not None
        self.map_name.setText(words.capital(card.map_name) if card else "Map")
        self.heatmap.setToolTip(words.map_meaning(card) if card else "")
        kinds = {kind: kind.value for kind in Heatmap}
        if card and not words.has_class_maps(card):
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
        self.heatmap.setEnabled(scored)
        self.opacity.setEnabled(scored)


def _slider(least: int, most: int, changed: Callable[[int], None]) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setRange(least, most)
    slider.valueChanged.connect(changed)
    return slider
