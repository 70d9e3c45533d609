"""Paints a row of the worklist: a thumbnail, the name across the top, and the columns under it."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.widgets import theme
from trusviewer.session.case_state import Preview

Index = QModelIndex | QPersistentModelIndex
_THUMBNAIL_WIDTH, _GAP = 52, 4
_MATCH = QColor(240, 182, 74, 120)


class TwoLineCell(QStyledItemDelegate):
    """Paints a cell's ground only, two lines high. The list paints the words across its cells."""

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(super().sizeHint(option, index).width(), 2 * option.fontMetrics.height() + 12)

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.text = ""


def paint_thumbnail(painter: QPainter, row: QRect, preview: Preview | None, flipped: bool) -> QRect:
    """Paint it at the left of a row, and return the room that is left."""
    box = QRectF(row.left() + 2, row.top() + 2, _THUMBNAIL_WIDTH, row.height() - 4)
    picture = preview.picture if preview else None
    painter.fillRect(box, QColor("#22252a" if picture is None else "black"))
    if picture is not None:
        size = QSizeF(*picture.shape[::-1]).scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio)
        (fitted := QRectF(box.topLeft(), size)).moveCenter(box.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(fitted, marks.to_qimage(picture[::-1] if flipped else picture))
    return row.adjusted(_THUMBNAIL_WIDTH + 2 + 2 * _GAP, 5, -_GAP, -5)


def paint_words(
    painter: QPainter, room: QRect, text: str, quiet: bool = False, sought: Sequence[str] = ()
) -> QRect:
    """Paint one line with the sought words marked, and return the room to the right of it."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideLeft, room.width())  # Ids differ at ends.
    for word in sought:
        for found in re.finditer(re.escape(word), text, re.IGNORECASE):
            start, end = (metrics.horizontalAdvance(text[:at]) for at in found.span())
            painter.fillRect(room.left() + start, room.top(), end - start, room.height(), _MATCH)
    painter.setPen(QColor(theme.QUIET if quiet else theme.TEXT))
    painter.drawText(room, Align.AlignLeft | Align.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
    return room.adjusted(metrics.horizontalAdvance(text) + 3 * _GAP, 0, 0, 0)
