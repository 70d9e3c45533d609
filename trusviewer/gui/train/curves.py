"""A run's loss and validation score, by epoch."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from trusviewer.gui.analyse.plot import Plot
from trusviewer.jobs.run import Event
from trusviewer.session.analysis.training_charts import epoch_charts


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.loss, self.score = Plot(), Plot()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.loss, 1)
        row.addWidget(self.score, 1)

    def hasHeightForWidth(self) -> bool:
        """The titles wrap, but a scrolling page must not then give the charts their full height."""
        return False

    def show_epochs(self, epochs: list[Event]) -> None:
        """A chart with nothing in it is hidden, as the score's is in a run with no validation."""
        for plot, chart in zip((self.loss, self.score), epoch_charts(epochs), strict=True):
            plot.show_chart(chart)
            plot.setVisible(any(len(series.x) for series in chart.series))
