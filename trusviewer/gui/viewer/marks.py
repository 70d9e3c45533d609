"""What is painted over an image: outlines, text, the scale bar and the colour bar."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from contourpy import contour_generator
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

from trusviewer.domain.volume import bounding_box
from trusviewer.figures.figure import scale_bar_mm
from trusviewer.gui.widgets import theme
from trusviewer.render.scene_description import Colour

Align = Qt.AlignmentFlag
_TALL = 1024
_CLICK_PIXELS = 6


def pen(colour: Colour, width: float = 1.0, dashed: bool = False, alpha: int = 255) -> QPen:
    return QPen(
        QColor(*colour, alpha), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    )


def polygon(points: NDArray[np.float64]) -> QPolygonF:
    """Filled through its memory, since a Python object for each point costs more than drawing."""
    corners = QPolygonF()
    corners.resize(len(points))
    memory: Any = VoidPtr(corners.data(), points.size * 8, True)  # type: ignore[call-arg, arg-type]
    np.frombuffer(memory, np.float64)[:] = points.ravel()
    return corners


def contour_path(inside: NDArray[np.bool_], step: tuple[float, float]) -> QPainterPath:
    """The border of a 2D mask, midway between pixel centres, in the units of `step`."""
    # RF rows are a hundredth of a millimetre apart, which no screen shows.
    stride = max(int(step[0] / step[1] / 2), 1) if len(inside) > _TALL else 1
    rows = np.ascontiguousarray(inside[stride // 2 :: stride])
    return _traced(np.packbits(rows).tobytes(), rows.shape, (step[0], step[1] * stride))


@lru_cache(maxsize=16)
def _traced(bits: bytes, shape: tuple[int, ...], step: tuple[float, float]) -> QPainterPath:
    """Kept by content: two panes, two outlines and successive edits often show the same mask."""
    inside = np.unpackbits(np.frombuffer(bits, np.uint8), count=math.prod(shape)).reshape(shape)
    path, box = QPainterPath(), bounding_box(inside.view(bool))
    if box is not None:
        for line in contour_generator(z=np.pad(inside[box], 1)).lines(0.5):
            points = np.add(np.asarray(line), (box[1].start - 0.5, box[0].start - 0.5)) * step
            turns = np.r_[True, np.diff(np.asarray(line), 2, axis=0).any(axis=1), True]
            path.addPolygon(polygon(points[turns]))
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


def scale_bar(painter: QPainter, corner: QPointF, mm_per_pixel: float, most_pixels: float) -> None:
    """Drawn leftward from its lower right corner."""
    length_mm = scale_bar_mm(mm_per_pixel, most_pixels)
    left = corner - QPointF(length_mm / mm_per_pixel, 0)
    lines = [QLineF(left, corner), *(QLineF(end, end - QPointF(0, 5)) for end in (left, corner))]
    for colour, width in (((0, 0, 0), 3), ((255, 255, 255), 1)):
        painter.setPen(pen(colour, width))
        painter.drawLines(lines)
    area = QRectF(corner.x() - 200, corner.y() - 28, 197, 20)
    text(painter, area, Align.AlignRight | Align.AlignBottom, f"{length_mm:g} mm")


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


def colour_bar(
    painter: QPainter, area: QRectF, colours: NDArray[np.uint8], name: str, least: str, most: str
) -> None:
    """Upright, against the right edge of `area`."""
    bar = QRectF(area.right() - 12, area.top() + 44, 12, max(area.height() - 110, 20))
    painter.fillRect(bar, QColor(0, 0, 0))
    painter.drawImage(bar, to_qimage(colours[::-1, None]))
    beside = QRectF(area.left(), bar.top(), area.width() - 18, bar.height())
    text(painter, beside, Align.AlignRight | Align.AlignTop, most)
    text(painter, beside, Align.AlignRight | Align.AlignBottom, least)
    text(painter, area.adjusted(0, 22, 0, 0), Align.AlignRight | Align.AlignTop, name)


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
        painter.strokePath(stroker.createStroke(path).simplified(), pen((255, 255, 255), 1.5))
    text(painter, QRectF(-20, -24, 40, 20).translated(tip), Align.AlignCenter, str(number))


def handle(painter: QPainter, centre: QPointF) -> None:
    square = QRectF(-4, -4, 8, 8).translated(centre)
    painter.fillRect(square, QColor("white"))
    painter.setPen(pen((0, 0, 0)))
    painter.drawRect(square)
