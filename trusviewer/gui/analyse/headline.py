"""The cohort's numbers, what they leave out, and the switches and sliders that change them."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QGridLayout,
    QLabel,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.cores.involvement import PAPERS_CUT_PERCENT
from trusviewer.gui.widgets import theme
from trusviewer.gui.widgets.controls import line_of, silenced
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.analysis.state import Analysis

_STEPS, _MEASURES = 1000, 5
_ROOM = 23
"""Letters: what a value and its interval need."""


class Threshold(QWidget):
    def __init__(self, analysis: Analysis, which: int) -> None:
        super().__init__()
        self.label, self.slider = (
            QLabel(),
            QSlider(Qt.Orientation.Horizontal),
        )
        self.slider.setMaximum(_STEPS)
        self.slider.setSingleStep(10)
        self.slider.setPageStep(50)
        self.box = QDoubleSpinBox(decimals=3, maximum=1, singleStep=0.01)
        self.box.setKeyboardTracking(False)
        self.slider.valueChanged.connect(lambda step: analysis.set_threshold(which, step / _STEPS))
        self.box.valueChanged.connect(partial(analysis.set_threshold, which))
        row = line_of(self.label, self.slider, self.box, stretch=self.slider)
        row.setContentsMargins(0, 0, 8, 0)
        self.setLayout(row)

    def show_value(self, letter: str, value: float) -> None:
        self.label.setText(f"{letter}Threshold")
        with silenced(self.slider, self.box):
            self.slider.setValue(round(value * _STEPS))
            self.box.setValue(value)


class Headline(QWidget):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__()
        self._shown: Assessment | None = None
        self.titles: list[QLabel] = [Text(role="quiet") for _ in range(_MEASURES)]
        self.values = [[QLabel() for _ in range(_MEASURES)] for _ in "AB"]
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(0)
        for line, labels in enumerate([self.titles, *self.values]):
            for place, label in enumerate(labels):
                label.setWordWrap(False)
                label.setSizePolicy(self.titles[0].sizePolicy())
                self._grid.addWidget(label, line, place)
        self.thresholds = [Threshold(analysis, which) for which in range(2)]
        self.papers_filter = QCheckBox("Only cancers of over 40%")
        self.papers_filter.setToolTip(
            f"Leave out cancers that fill {PAPERS_CUT_PERCENT}% of the core or less"
        )
        self.papers_filter.clicked.connect(lambda on: analysis.set_rules(papers_filter=on))
        self.trained = QCheckBox("Include training patients")
        self.trained.clicked.connect(lambda on: analysis.set_rules(include_trained=on))
        self.census, self.cautions = Text(role="quiet"), Text(role="warning")
        controls = line_of(*self.thresholds, self.papers_filter, self.trained)
        controls.setSpacing(10)
        for place in range(2):
            controls.setStretch(place, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(self._grid)
        column.addLayout(controls)
        column.addWidget(self.census)
        column.addWidget(self.cautions)

    def refresh(self, assessment: Assessment) -> None:
        if assessment is self._shown:
            return
        self._shown, cohort = assessment, assessment.cohort
        for which, labels in enumerate(self.values):
            estimates = assessment.estimates(which) if which in assessment.models else {}
            for place, label in enumerate(labels):
                label.setVisible(place < len(estimates))
                if not which:
                    self.titles[place].setVisible(place < len(estimates))
                    self._grid.setColumnStretch(place, 0)
            for place, (measure, estimate) in enumerate(estimates.items()):
                value, interval = measure.text(estimate)
                self.titles[place].setText(measure.title)
                self._grid.setColumnStretch(place, max(len(measure.title), _ROOM))
                size = 13 if assessment.compares else 18
                labels[place].setText(
                    f"{cohort.letter(which) * (not place)}"
                    f"<b style='font-size: {size}px'>{value}</b> "
                    f"<span style='color: {theme.QUIET}; font-size: 11px'>{interval}</span>"
                )
        thresholds = assessment.thresholds if isinstance(assessment, CoreAssessment) else ()
        for which, control in enumerate(self.thresholds):
            control.setVisible(which < len(thresholds))
            if which < len(thresholds):
                control.show_value(cohort.letter(which), thresholds[which])
        self.papers_filter.setVisible(bool(thresholds))
        self.papers_filter.setChecked(assessment.rules.papers_filter)
        self.trained.setChecked(assessment.rules.include_trained)
        self.trained.setEnabled(bool(cohort.trained.any()))
        counts = assessment.sample.counted.any()
        self.census.setText(
            f"{assessment.census}. Intervals are 95%, by patient"
            if counts
            else assessment.why_none_count
        )
        self.cautions.say(". ".join(assessment.cautions))
