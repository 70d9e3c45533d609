"""The 3D pane: a plain widget that paints pictures drawn by a child process."""

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from trusviewer.domain.orientation import TOWARD, UNKNOWN
from trusviewer.gui import marks, theme
from trusviewer.gui.marks import Align
from trusviewer.render.renderer import Renderer
from trusviewer.render.shot import Shot
from trusviewer.session import stage
from trusviewer.session.case import Case
from trusviewer.session.session import Session
from trusviewer.session.tasks import Lane


class StagePane(QWidget):
    double_clicked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.renderer = session, Renderer()
        self.camera = stage.Camera()
        self.picture: QImage | None = None
        self.failure = ""
        self._case: Case | None = None
        self._solids_sent: object = None
        self._drawing = self._stale = False
        self._last = QPointF()
        self._shown: object = None
        self.setMinimumSize(120, 100)

    def show_case(self, case: Case | None) -> None:
        if case is not self._case:
            self._case, self.picture, self.camera = case, None, stage.Camera()
            self.update()
        display = self._session.display
        surface = case.outline.surface if case and case.outline else None
        view = case and (
            id(case),
            id(case.volume),
            surface,
            case.tracks,
            case.crosshair_xyz,
            case.levels,
        )
        if (shown := (view, display.overlays, display.slices_in_3d)) != self._shown:
            self._shown = shown
            self._redraw()

    def reset_view(self) -> None:
        self.camera = stage.Camera()
        self._redraw()

    def _half_height(self) -> float:
        assert self._case is not None
        assert self._case.volume is not None
        grid = self._case.volume.grid
        diagonal = float(np.linalg.norm(np.multiply(grid.size_xyz, grid.step_xyz)))
        return 0.33 * diagonal / self.camera.zoom * max(self.height() / self.width(), 1)

    def _redraw(self) -> None:
        """At most one picture is being drawn; whatever changes meanwhile is drawn next."""
        case, display = self._case, self._session.display
        self._stale = self._drawing
        if (
            self._drawing
            or self.failure
            or case is None
            or case.volume is None
            or not self.isVisible()
        ):
            return
        surface = case.outline.surface if case.outline else None
        key = (
            id(case),
            case.volume.grid,
            case.volume.orientation,
            surface,
            case.tracks,
            display.overlays,
        )
        solids = (
            None if key == self._solids_sent else stage.solids(case) if display.overlays else []
        )
        self._solids_sent, self._drawing = key, True
        ratio = self.devicePixelRatioF()
        shot = Shot(
            (round(self.width() * ratio), round(self.height() * ratio)),
            theme.STAGE,
            self.camera.rotation,
            self.camera.focus.copy(),
            self._half_height(),
            stage.sheets(case) if display.slices_in_3d else [],
            solids,
        )

        def done(pixels: NDArray[np.uint8]) -> None:
            self._drawing = False
            if case is self._case:
                self.picture = marks.to_qimage(pixels)
                self.update()
            if self._stale:
                self._redraw()

        def failed(message: str) -> None:
            self._drawing, self.failure, self.picture = False, message, None
            self.update()

        renderer = self.renderer
        self._session.tasks.start(Lane.DRAW, "", lambda _: renderer.draw(shot), done, failed)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.fillRect(self.rect(), QColor(*theme.STAGE))
            area = QRectF(self.rect()).adjusted(8, 6, -8, -6)
            if self.picture is not None and self._case and self._case.volume:
                size = self.picture.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
                target = QRectF(QPointF(), size.toSizeF())
                target.moveCenter(QRectF(self.rect()).center())
                painter.drawImage(target, self.picture)
                self._paint_key(painter, area, self._case)
            painter.setPen(QColor(theme.QUIET))
            painter.drawText(
                area.adjusted(30, 0, -30, 0),
                Align.AlignCenter | Qt.TextFlag.TextWordWrap,
                self.failure,
            )
            marks.text(painter, area, Align.AlignLeft | Align.AlignTop, "3D")

    def _paint_key(self, painter: QPainter, area: QRectF, case: Case) -> None:
        """An arrow for each known patient axis, and what the tracks' colours mean."""
        assert case.volume is not None
        orientation, origin = case.volume.orientation, area.bottomLeft() + QPointF(34, -34)
        for place, (axis, _) in enumerate(orientation.arrangement()):
            if orientation.letters[axis] != UNKNOWN:
                right, up, _ = self.camera.rotation[:, place].tolist()
                painter.setPen(marks.pen((160, 166, 176)))
                painter.drawLine(origin, origin + QPointF(right, -up) * 22)
                label = QRectF(-10, -10, 20, 20).translated(origin + QPointF(right, -up) * 32)
                marks.text(painter, label, Align.AlignCenter, TOWARD[place])
        shown = {stage.track_kind(track.core) for track in case.tracks}
        for row, kind in enumerate([kind for kind in stage.TRACKS if kind in shown][::-1]):
            (colour, radius), line = stage.TRACKS[kind], area.adjusted(0, 0, -24, -17 * row)
            marks.text(painter, line, Align.AlignRight | Align.AlignBottom, kind, theme.QUIET)
            painter.setPen(marks.pen(colour, 5 * radius))
            painter.drawLine(
                line.bottomRight() + QPointF(9, -7), line.bottomRight() + QPointF(21, -7)
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._case is None or self._case.volume is None:
            return
        step, self._last, camera = event.position() - self._last, event.position(), self.camera
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.buttons() & Qt.MouseButton.RightButton:
            self._zoom(math.exp(step.y() / 150))
        elif event.buttons() & Qt.MouseButton.MiddleButton or shift:
            right, up, _ = camera.rotation
            camera.focus += (
                (up * step.y() - right * step.x()) * 2 * self._half_height() / self.height()
            )
        else:
            camera.azimuth -= step.x() / 100
            camera.elevation = min(
                max(camera.elevation + step.y() / 100, -math.pi / 2), math.pi / 2
            )
        self._redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(1.15 ** (event.angleDelta().y() / 120))
        self._redraw()

    def _zoom(self, factor: float) -> None:
        self.camera.zoom = min(max(self.camera.zoom * factor, 0.2), 30)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def showEvent(self, event: QShowEvent) -> None:
        self._redraw()
