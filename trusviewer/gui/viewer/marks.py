"""Qt painting that the panes share: pens, paths, text, handles, and the items of a figure."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QPainter,
    QPainterPath,
    QPainterPathStroker,
    QPen,
    QPolygonF,
)
from shiboken6 import VoidPtr

from trusviewer.figures import figure
from trusviewer.figures.contours import Polylines
from trusviewer.figures.figure import BLACK, QUIET, WHITE, Item, Label, Line, Picture
from trusviewer.gui.widgets import theme
from trusviewer.render.scene_description import Colour
from trusviewer.session.view.layers import ColourScale

Align = Qt.AlignmentFlag
_CLICK_PIXELS = 6


def pen(colour: Colour, width: float = 1.0, dashed: bool = False, alpha: int = 255) -> QPen:
    return QPen(
        QColor(*colour, alpha), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    )


def polygon(points: NDArray[np.float64]) -> QPolygonF:
    """Fill a polygon through its memory. Pyqtgraph has this, but importing it would slow launch."""
    corners = QPolygonF()
    corners.resize(len(points))
    memory: Any = VoidPtr(corners.data(), points.size * 8, True)  # type: ignore[call-arg, arg-type]
    np.frombuffer(memory, np.float64)[:] = points.ravel()
    return corners


def path_of(lines: Polylines) -> QPainterPath:
    path = QPainterPath()
    for line in lines:
        path.addPolygon(polygon(line))
    return path


def text(
    painter: QPainter, area: QRectF, align: Align, words: str, colour: str | Colour = theme.TEXT
) -> None:
    """Words on a dark plate, so that they can be read over any tissue."""
    if words:
        plate = painter.boundingRect(area, align, words)
        painter.fillRect(plate.adjusted(-3, -1, 3, 1), QColor(0, 0, 0, 150))
        painter.setPen(QColor(colour) if isinstance(colour, str) else QColor(*colour))
        painter.drawText(area, align, words)


def to_qimage(pixels: NDArray[np.uint8]) -> QImage:
    """A copy of [row, column], or of [row, column, RGB or RGBA]."""
    formats = QImage.Format
    kind = {
        (): formats.Format_Grayscale8,
        (3,): formats.Format_RGB888,
        (4,): formats.Format_RGBA8888,
    }
    rows = np.ascontiguousarray(pixels)
    return QImage(
        rows.data, rows.shape[1], rows.shape[0], rows.strides[0], kind[rows.shape[2:]]
    ).copy()


def draw(painter: QPainter, items: Iterable[Item]) -> None:
    painter.save()
    for item in items:
        if isinstance(item, Picture):
            painter.drawImage(QRectF(*item.box), to_qimage(item.pixels))
        elif isinstance(item, Line):
            _line(painter, item)
        else:
            _label(painter, item)
    painter.restore()


def _colour(colour: Colour | None) -> QColor:
    if colour is None:
        return QColor(theme.TEXT)
    return QColor(theme.QUIET) if colour == QUIET else QColor(*colour)


def _line(painter: QPainter, line: Line) -> None:
    points = polygon(np.asarray(line.points, float))
    style = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
    painter.setPen(QPen(_colour(line.colour), line.width, style))
    if line.fill:
        painter.setBrush(_colour(line.fill))
        painter.drawPolygon(points)
    else:
        painter.drawPolyline(points)


def _label(painter: QPainter, label: Label) -> None:
    font = painter.font()
    font.setPixelSize(round(label.size))
    painter.setFont(font)
    width = painter.fontMetrics().horizontalAdvance(label.text) + 1
    box = QRectF(label.at[0] - label.anchor * width, label.at[1] - 10, width, 20)
    if label.plate:
        text(painter, box, Align.AlignCenter, label.text, label.colour or theme.TEXT)
    else:
        painter.setPen(_colour(label.colour))
        painter.drawText(box, Align.AlignCenter, label.text)


def scale_bar(painter: QPainter, corner: QPointF, mm_per_pixel: float, most_pixels: float) -> None:
    size = painter.fontInfo().pixelSize()
    _legend(painter, figure.scale_bar((corner.x(), corner.y()), mm_per_pixel, most_pixels, size))


def colour_bar(painter: QPainter, area: QRectF, scale: ColourScale) -> None:
    """Paint a named colour bar against the right edge of `area`."""
    size = painter.fontInfo().pixelSize()
    ticks = [scale.low, *filter(None, [scale.middle]), scale.high]
    box = area.right() - 12, area.top() + 44, 12, max(area.height() - 110, 1.4 * size * len(ticks))
    _legend(painter, figure.colour_bar(box, scale.colours, ticks, False, size))
    text(painter, area.adjusted(0, 22, 0, 0), Align.AlignRight | Align.AlignTop, scale.name)


def _legend(painter: QPainter, items: list[Item]) -> None:
    """Paint a figure's items with their words in the colour of a pane's other text."""
    draw(painter, (replace(i, colour=None) if isinstance(i, Label) else i for i in items))


def distance(point: QPointF, line: QLineF) -> float:
    way, offset = line.p2() - line.p1(), point - line.p1()
    along = QPointF.dotProduct(offset, way) / (QPointF.dotProduct(way, way) or 1)
    return QLineF(point, line.pointAt(min(max(along, 0), 1))).length()


def nearest(point: QPointF, lines: dict[str, QLineF]) -> str | None:
    """The name of the line that a click is on."""
    name = min(lines, key=lambda name: distance(point, lines[name]), default=None)
    return name if name and distance(point, lines[name]) <= _CLICK_PIXELS else None


def selected(
    painter: QPainter, line: QLineF | None, width: float, tip: QPointF, number: int
) -> None:
    """A white border round as much of a track as is on show, and its core's number at its tip."""
    if line:
        stroker, path = QPainterPathStroker(), QPainterPath(line.p1())
        stroker.setWidth(width + 5)
        stroker.setCapStyle(Qt.PenCapStyle.RoundCap)
        path.lineTo(line.p2() + QPointF(0.1, 0))
        painter.strokePath(stroker.createStroke(path).simplified(), pen(WHITE, 1.5))
    text(painter, QRectF(-20, -24, 40, 20).translated(tip), Align.AlignCenter, str(number))


def handle(painter: QPainter, centre: QPointF) -> None:
    square = QRectF(-4, -4, 8, 8).translated(centre)
    painter.fillRect(square, QColor("white"))
    painter.setPen(pen(BLACK))
    painter.drawRect(square)
