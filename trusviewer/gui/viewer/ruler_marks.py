"""Paints rulers, with labels that do not cover each other."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter

from trusviewer.figures.label_places import label_places
from trusviewer.gui.viewer import marks
from trusviewer.session.view.layers import MeasurementLayer

_LEADER_PIXELS = 8
"""A label that had to go further than this from its ruler is joined to it by a line."""


def paint_rulers(
    painter: QPainter, area: QRectF, rulers: Sequence[tuple[MeasurementLayer, QLineF]]
) -> list[QRectF]:
    """Return the labels' boxes. A ruler that is out of sight has none."""
    for ruler, line in rulers:
        painter.setPen(marks.pen(ruler.style.colour, ruler.style.width))
        painter.drawLine(line)
        for tip in (line.p1(), line.p2()):
            painter.drawEllipse(tip, 2, 2)
    seen = [(ruler, at) for ruler, line in rulers if (at := _middle_within(line, area)) is not None]
    metrics = painter.fontMetrics()
    sizes = [(metrics.horizontalAdvance(ruler.text) + 8, metrics.height() + 2) for ruler, _ in seen]
    bounds = area.x(), area.y(), area.width(), area.height()
    places = label_places([(at.x(), at.y()) for _, at in seen], sizes, bounds)
    labels = [(*each, QRectF(*box)) for each, box in zip(seen, places, strict=True) if box]
    for ruler, at, box in labels:
        x, y = min(max(at.x(), box.left()), box.right()), min(max(at.y(), box.top()), box.bottom())
        if (leader := QLineF(at, QPointF(x, y))).length() > _LEADER_PIXELS:
            painter.setPen(marks.pen(ruler.style.colour, dashed=True, alpha=150))
            painter.drawLine(leader)
    for ruler, _, box in labels:
        marks.text(painter, box, marks.Align.AlignCenter, ruler.text, ruler.style.colour)
    return [box for _, _, box in labels]


def _middle_within(line: QLineF, area: QRectF) -> QPointF | None:
    """The middle of as much of a line as is in sight."""
    points = [at for step in range(33) if area.contains(at := line.pointAt(step / 32))]
    return points[len(points) // 2] if points else None
