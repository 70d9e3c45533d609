"""The tabs above the table. Only the one on show is kept up to date."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QVBoxLayout, QWidget

from trusviewer.evaluation.assessment import DISAGREE, Assessment
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.cores.embedding import Embedding
from trusviewer.gui.analyse.board_view import BoardView
from trusviewer.gui.analyse.plot import Plot
from trusviewer.gui.widgets.controls import button
from trusviewer.gui.widgets.theme import Text
from trusviewer.session import wording as review_wording
from trusviewer.session.analysis import boards, core_charts, gland_charts, wording
from trusviewer.session.analysis.chart import Chart, subset
from trusviewer.session.analysis.state import Analysis


class AnalysisPage(QWidget):
    def __init__(self, analysis: Analysis, plots: int = 0) -> None:
        super().__init__()
        self.analysis, self.row = analysis, QHBoxLayout(self)
        self.row.setContentsMargins(4, 4, 4, 4)
        self.plots = [Plot(analysis.selection.choose) for _ in range(plots)]
        for plot in self.plots:
            self.row.addWidget(plot, 1)
        self._drawn: object = None

    def refresh(self, assessment: Assessment) -> None:
        if (state := (assessment, self.options())) != self._drawn:
            self._drawn = state
            self.draw(assessment)
        for plot in self.plots:
            plot.canvas.mark(self.analysis.selection.current)

    def options(self) -> object:
        """What else a drawing depends on."""
        return None

    def draw(self, assessment: Any) -> None:
        raise NotImplementedError


class ScoresPage(AnalysisPage):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis, plots=3)
        self.confusion = BoardView(analysis)
        self.confusion.setFixedWidth(236)
        column = QVBoxLayout()
        column.addWidget(Text("Confusion matrix", "strong"))
        column.addWidget(self.confusion, 1)
        self.row.insertLayout(0, column)

    def draw(self, assessment: CoreAssessment) -> None:
        self.confusion.show_board(assessment, lambda: boards.confusion(assessment))
        for plot, chart in zip(self.plots, core_charts.curves(assessment), strict=True):
            plot.show_chart(chart)


class ChoicePage(AnalysisPage):
    """One chart, and a list of what it may show."""

    def __init__(
        self, analysis: Analysis, names: Sequence[str], make: Callable[[Any, int], Chart]
    ) -> None:
        super().__init__(analysis, plots=1)
        self._make, self.choices = make, QListWidget()
        self.choices.addItems([name[0].upper() + name[1:] for name in names])
        self.choices.setCurrentRow(0)
        self.choices.setSpacing(2)
        self.choices.setFixedWidth(self.choices.sizeHintForColumn(0) + 16)
        self.choices.currentRowChanged.connect(lambda _: analysis.changed.emit())
        self.row.insertWidget(0, self.choices)

    def options(self) -> object:
        return self.choices.currentRow()

    def draw(self, assessment: Any) -> None:
        self.plots[0].show_chart(self._make(assessment, self.choices.currentRow()))


class FeaturesPage(ChoicePage):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis, core_charts.COLOURINGS, self._chart)
        self.notice = Text(role="welcome")
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.row.addWidget(self.notice, 1)
        self.plots[0].setToolTip("Click a core, or drag a lasso round several")

    def _chart(self, assessment: CoreAssessment, choice: int) -> Chart:
        assert isinstance(self.analysis.embedding, Embedding)
        return core_charts.features(
            assessment, self.analysis.embedding, core_charts.COLOURINGS[choice]
        )

    def options(self) -> object:
        return super().options(), self.analysis.embedding, self.analysis.busy("embedding")

    def draw(self, assessment: CoreAssessment) -> None:
        self.analysis.map_features()
        embedding = self.analysis.embedding
        self.plots[0].setVisible(isinstance(embedding, Embedding))
        if isinstance(embedding, Embedding):
            self.notice.say("")
            super().draw(assessment)
        else:
            self.notice.say(review_wording.sentence(embedding or "Mapping the features…"))


class VolumesPage(AnalysisPage):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis, plots=1)

    def draw(self, assessment: Any) -> None:
        self.plots[0].show_chart(gland_charts.volumes(assessment))


class ComparePage(AnalysisPage):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis, plots=1)
        self.lines = Text()
        self.disagreeing = button(
            "List where they disagree", lambda: analysis.selection.choose(subset(DISAGREE))
        )
        column = QVBoxLayout()
        for widget in (
            Text("B minus A on the same cases, with 95% intervals", "strong"),
            self.lines,
            self.disagreeing,
        ):
            column.addWidget(widget)
        column.addStretch(1)
        self.row.addLayout(column, 1)

    def draw(self, assessment: Any) -> None:
        charts = core_charts if isinstance(assessment, CoreAssessment) else gland_charts
        self.plots[0].show_chart(charts.comparison(assessment))
        self.lines.setText("\n".join(wording.comparison_lines(assessment)))
