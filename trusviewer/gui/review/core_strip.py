"""A row of the open biopsy's scored frames, each with its model's map."""

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QListView, QListWidget, QListWidgetItem

from trusviewer.gui.viewer import marks
from trusviewer.inference.score import CoreScore
from trusviewer.report import colours, words
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.prediction.results import ScoredFrame
from trusviewer.session.session import Session

_ACROSS = 12
_MIN_WIDTH, _MAX_WIDTH = 56, 130


class CoreStrip(QListWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: list[tuple[Case, ScoredFrame, str]] = []
        self._probe_at_top = True
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setWrapping(False)
        self.setAcceptDrops(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemPressed.connect(lambda item: session.select(self._shown[self.row(item)][0]))
        self.hide()

    def refresh(self) -> None:
        current, probe_at_top = self._session.current, self._session.display.probe_at_top
        cases = current.biopsy.cases if current and current.biopsy and current.entry.core else []
        shown = [
            (case, case.results.scored, wording.worklist_row(case)[1])
            for case in cases
            if case.results.scored and not (case.hidden or case.results.scored.score.card.warning)
        ]
        if shown != self._shown or probe_at_top != self._probe_at_top:
            self._shown, self._probe_at_top = shown, probe_at_top
            self.clear()
            for case, scored, result in shown:
                name = (case.entry.core and case.entry.core.site) or case.title
                icon = QIcon(picture := _thumbnail(scored, probe_at_top, case.results.score_is_old))
                icon.addPixmap(picture, QIcon.Mode.Selected)  # A tint would change the colours.
                item = QListWidgetItem(icon, f"{name}\n{result}", self)
                title = words.map_title(scored.score.card, True, scored.score.shows_relevancy)
                item.setToolTip(words.capital(title))
        self.setCurrentRow(
            next((row for row, (case, *_) in enumerate(shown) if case is current), -1)
        )
        self.setVisible(len(cases) > 1 and bool(shown))
        self._fit()

    def _fit(self) -> None:
        width = min(max((self.width() - 4) // _ACROSS, _MIN_WIDTH), _MAX_WIDTH)
        icon = QSize(width - 6, round((width - 6) * 0.61))
        cell = QSize(width, icon.height() + 2 * self.fontMetrics().height() + 10)
        self.setIconSize(icon)
        self.setGridSize(cell)
        bar = self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(cell.height() + 4 + (bar if self.count() * width > self.width() else 0))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)


def _thumbnail(scored: ScoredFrame, probe_at_top: bool, old: bool) -> QPixmap:
    score = scored.score
    grid = score.bag.grid if isinstance(score, CoreScore) else score.heatmap
    width_mm, depth_mm = np.multiply(grid.frame_shape[::-1], grid.spacing_mm).tolist()
    scale = 2 * _MAX_WIDTH / width_mm
    picture = QImage(round(width_mm * scale), round(depth_mm * scale), QImage.Format.Format_RGB32)
    with QPainter(picture) as painter:
        painter.scale(scale, scale)
        painter.drawImage(QRectF(0, 0, width_mm, depth_mm), marks.to_qimage(scored.thumbnail.grey))
        painter.setOpacity(0 if old else 0.85 if isinstance(score, CoreScore) else 0.5)
        heat = colours.score_picture(score)
        painter.drawImage(QRectF(*heat.box), marks.to_qimage(heat.pixels))
    turned = scored.thumbnail.of_rf and not probe_at_top
    return QPixmap.fromImage(picture.flipped(Qt.Orientation.Vertical) if turned else picture)
