"""The 3D pane's orientation marker and legend."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from trusviewer.domain.orientation import AWAY, TOWARD, UNKNOWN, Orientation
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.widgets import theme
from trusviewer.report import colours
from trusviewer.session.view.layers import LabelLayer, Layer, TrackLayer, of_kind


def axes(
    painter: QPainter, area: QRectF, orientation: Orientation, rotation: NDArray[np.float64]
) -> None:
    """A line for each known patient axis, unless it points at the viewer."""
    origin = area.bottomLeft() + QPointF(34, -34)
    for place, (axis, _) in enumerate(orientation.arrangement()):
        right, up, _ = rotation[:, place].tolist()
        way = QPointF(right, -up)
        if orientation.letters[axis] != UNKNOWN and way.manhattanLength() > 0.2:
            # Left and right are both named, since that is the mistake that matters.
            for sign, letter in ((1, TOWARD[place]), (-1, AWAY[place]))[: 2 if place == 0 else 1]:
                painter.setPen(marks.pen((160, 166, 176)))
                painter.drawLine(origin, origin + way * 22 * sign)
                label = QRectF(-10, -10, 20, 20).translated(origin + way * 32 * sign)
                marks.text(painter, label, Align.AlignCenter, letter)


def legend(painter: QPainter, area: QRectF, layers: Sequence[Layer]) -> None:
    """Say what the tracks' colours mean, and name the inner labels."""
    shown = {layer.look for layer in of_kind(layers, TrackLayer)}
    inner = (label for label in of_kind(layers, LabelLayer) if label.inner)
    entries = [look for look in colours.LEGEND if look in shown]
    entries += dict.fromkeys(colours.Look(label.name, label.style.colour, 2.2) for label in inner)
    for row, look in enumerate(entries[::-1]):
        line = area.adjusted(0, 0, -24, -16 * row)
        marks.text(painter, line, Align.AlignRight | Align.AlignBottom, look.meaning, theme.QUIET)
        painter.setPen(marks.pen(look.colour, 5 * look.radius_mm))
        painter.drawLine(line.bottomRight() + QPointF(10, -7), line.bottomRight() + QPointF(21, -7))
