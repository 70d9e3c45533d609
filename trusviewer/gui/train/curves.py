"""A run's loss and validation score, by epoch."""

import pyqtgraph as pg
from PySide6.QtCore import Qt

from trusviewer.gui.widgets.theme import STAGE
from trusviewer.jobs.run import Event

_TRAINING, _VALIDATION = "#ffb000", "#56b4e9"
_LOSSES = (
    f"Loss: <span style='color: {_TRAINING}'>● training</span>, "
    f"<span style='color: {_VALIDATION}'>■ validation</span>"
)
_NAMES = {
    "dice": "Validation Dice",
    "training_dice": "Dice of a training volume",
    "auroc": "Validation AUROC",
}


class Curves(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.setBackground(STAGE)
        self._plots = self.addPlot(title=_LOSSES), self.addPlot()
        for plot in self._plots:
            plot.setMenuEnabled(False)
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plot.showGrid(y=True, alpha=0.2)
            plot.setLabel("bottom", "Epoch")
        self._plots[0].setLimits(yMin=0)
        self._plots[1].setLimits(yMin=0, yMax=1.005)
        self.training = _curve(self._plots[0], _TRAINING, "o")
        self.validation = _curve(self._plots[0], _VALIDATION, "s")
        self.score = _curve(self._plots[1], _VALIDATION, "s")

    def show_epochs(self, epochs: list[Event]) -> None:
        def series(name: str) -> tuple[list[int], list[float]]:
            scored = [each for each in epochs if each["validation"].get(name) is not None]
            return [each["epoch"] for each in scored], [each["validation"][name] for each in scored]

        name = next((name for name in _NAMES if series(name)[0]), "")
        self.training.setData([each["epoch"] for each in epochs], [each["loss"] for each in epochs])
        self.validation.setData(*series("loss"))
        self.score.setData(*series(name))
        self._plots[1].setTitle(_NAMES.get(name, "Validation"))
        last = epochs[-1]["epochs"] if epochs else 1
        for plot in self._plots:
            plot.setXRange(0, last)
            plot.enableAutoRange(axis="y")
            plot.getAxis("bottom").setTickSpacing(step := max(last // 5, 1), step)


def _curve(plot: pg.PlotItem, colour: str, symbol: str) -> pg.PlotDataItem:
    style = Qt.PenStyle.SolidLine if symbol == "o" else Qt.PenStyle.DashLine
    pen = pg.mkPen(colour, width=2, style=style)
    return plot.plot(pen=pen, symbol=symbol, symbolSize=5, symbolBrush=colour, symbolPen=None)
