"""Shows a chart, and turns clicks and lassos on it into selections."""

import html
from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPolygonF

from trusviewer.gui.viewer import marks
from trusviewer.gui.widgets import theme
from trusviewer.session.analysis import hits
from trusviewer.session.analysis.chart import SHAPES, Axis, Chart, Pick

_SYMBOLS = dict(zip(SHAPES, ("o", "t1", "s", "d", "+", "x", "t", "star"), strict=True))
_CLICK_PIXELS = 5


class ChartCanvas(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, choose: Callable[[Pick], None] | None) -> None:
        super().__init__(background=theme.STAGE, enableMenu=False)
        self._choose, self._lasso = choose, QPolygonF()
        self.chart: Chart | None = None
        self._current: int | None = None
        self._items: dict[object, list[pg.GraphicsObject]] = {}
        self.box = self.getPlotItem().getViewBox()
        self.box.setMouseEnabled(False, False)
        self.box.disableAutoRange()
        self.hideButtons()
        self.getPlotItem().layout.setContentsMargins(2, 6, 10, 2)
        self.setMinimumSize(120, 120)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for side in ("left", "bottom"):
            self.getAxis(side).setTextPen(theme.QUIET)
            self.getAxis(side).enableAutoSIPrefix(False)
        self.box.sigResized.connect(self._thin_ticks)

    def _thin_ticks(self) -> None:
        """The numbers under a narrow chart would run into each other."""
        (low, high), _ = self.box.viewRange()
        halves = self.box.width() < 140 and 0.5 < high - low < 1.5
        self.getAxis("bottom").setTickSpacing(levels=[(0.5, 0)] if halves else None)

    def show_chart(self, chart: Chart) -> None:
        old, self.chart = self.chart, chart
        if not old or (old.x, old.y) != (chart.x, chart.y):
            self._set_axis("bottom", chart.x)
            self._set_axis("left", chart.y)
            x, y = ((axis.low, axis.high) for axis in (chart.x, chart.y))
            self.box.setRange(xRange=x, yRange=y, padding=0)
            self._thin_ticks()
        drawn = [bars for bars in chart.bars if bars.colour and len(bars.boxes)]
        for item, bars in zip(self._some(_no_bars, len(drawn)), drawn, strict=True):
            x0, x1, y0, y1 = bars.boxes.T
            brush = pg.mkBrush(None if bars.hollow else bars.colour)
            pen = pg.mkPen(bars.colour if bars.hollow else None, width=1.5)
            item.setOpts(x0=x0, x1=x1, y0=y0, y1=np.where(x1 > x0, y1, y0), brush=brush, pen=pen)
        lines = [series for series in chart.series if not series.shape]
        for item, line in zip(self._some(pg.PlotCurveItem, len(lines)), lines, strict=True):
            kept, width = hits.distinct(chart, line), 2 if line.label or line.pick else 1
            dashes = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
            pen = pg.mkPen(line.colour, width=width, style=dashes)
            item.setData(line.x[kept], line.y[kept], pen=pen, connect="finite", antialias=True)
        dots = [series for series in chart.series if series.shape]
        for item, series in zip(self._some(pg.ScatterPlotItem, len(dots)), dots, strict=True):
            kept, size = hits.distinct(chart, series), 8 if len(series.x) < 300 else 5
            symbol, brush = _SYMBOLS[series.shape], pg.mkBrush(series.colour)
            item.setData(
                series.x[kept], series.y[kept], symbol=symbol, size=size, pen=None, brush=brush
            )
        self.viewport().update()

    def _some(self, make: Callable[[], pg.GraphicsObject], count: int) -> list[pg.GraphicsObject]:
        """Return `count` plot items. They are reused, since making them is slow."""
        items = self._items.setdefault(make, [])
        while len(items) < count:
            items.append(make())
            self.box.addItem(items[-1], ignoreBounds=True)
        for number, item in enumerate(items):
            item.setVisible(number < count)
        return items[:count]

    def _set_axis(self, side: str, axis: Axis) -> None:
        drawn, ticks = self.getAxis(side), axis.ticks
        drawn.setLabel(html.escape(axis.title), color=theme.QUIET)
        names = [
            (at, self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 190))
            for at, name in ticks or ()
        ]
        drawn.setTicks(None if ticks is None else [names, []])
        if side == "left":
            number = "0.000" if abs(axis.high - axis.low) < 0.5 else "0.00"
            widest = max(
                map(self.fontMetrics().horizontalAdvance, [n for _, n in names] or [number])
            )
            drawn.setWidth(widest + (24 if axis.title else 10))

    def mark(self, row: int | None) -> None:
        self._current = row
        self.viewport().update()

    def to_screen(self, x: float, y: float) -> QPointF:
        return self.box.mapViewToScene(QPointF(x, y))

    def _to_chart(self, at: QPointF) -> tuple[float, float]:
        return self.box.mapSceneToView(at).toTuple()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.chart is None:
            return
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(marks.pen((228, 230, 234), 1.5))
            font, spacing = painter.font(), self.box.height() / (len(self.chart.notes) + 1)
            font.setPixelSize(int(min(max(spacing, 8), 12)))
            painter.setFont(font)
            for x, y, words in self.chart.notes:
                painter.drawText(self.to_screen(x, y) + QPointF(0, 4), words)
            for x, y in hits.places_of(self.chart, self._current):
                painter.drawEllipse(self.to_screen(x, y), 8, 8)
            painter.drawPolyline(self._lasso)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        selects = self._choose and event.button() == Qt.MouseButton.LeftButton
        self._lasso = QPolygonF([event.position()] if selects else [])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._lasso.isEmpty():
            self._lasso.append(event.position())
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        lasso, self._lasso = self._lasso, QPolygonF()
        self.viewport().update()
        if self.chart is None or lasso.isEmpty():
            return
        if max(lasso.boundingRect().size().toTuple()) > _CLICK_PIXELS:
            pick = hits.lassoed(self.chart, [self._to_chart(at) for at in lasso.toList()])
        else:
            pick = hits.clicked(
                self.chart, self._to_chart(event.position()), self.box.viewPixelSize()
            )
        if pick and self._choose:
            self._choose(pick)


def _no_bars() -> pg.BarGraphItem:
    return pg.BarGraphItem(x0=[0], x1=[0], y0=[0], y1=[0])
