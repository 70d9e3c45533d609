"""A chart under its title and legend."""

import html
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from trusviewer.session.analysis.chart import SHAPES, Chart, Pick

if TYPE_CHECKING:
    from trusviewer.gui.analyse.chart_canvas import ChartCanvas

_GLYPHS = dict(zip(SHAPES, "●▲■◆✚✖▼★", strict=True))


class Plot(QWidget):
    def __init__(self, choose: Callable[[Pick], None] | None = None) -> None:
        super().__init__()
        self._choose, self._heading = choose, QLabel(wordWrap=True)
        self._heading.setTextFormat(Qt.TextFormat.RichText)
        self._heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        column = self._column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self._heading)

    @cached_property
    def canvas(self) -> "ChartCanvas":
        """Made for the first chart, since pyqtgraph is slow to import and its widgets to make."""
        from trusviewer.gui.analyse.chart_canvas import ChartCanvas

        canvas = ChartCanvas(self._choose)
        self._column.addWidget(canvas, 1)
        return canvas

    def show_chart(self, chart: Chart) -> None:
        keys = [(b.colour, "□" if b.hollow else "■", b.label) for b in chart.bars if b.colour]
        for series in chart.series:
            glyph = _GLYPHS.get(series.shape, "╍" if series.dashed else "━")
            keys.append((series.colour, glyph, series.label))
        legend = (
            f"<span style='color: rgb{colour}'>{glyph}</span>"
            + html.escape(f" {label}").replace(" ", "&nbsp;")
            for colour, glyph, label in keys
            if label
        )
        self._heading.setText(" &nbsp; ".join([f"<b>{html.escape(chart.title)}</b>", *legend]))
        self.canvas.show_chart(chart)
