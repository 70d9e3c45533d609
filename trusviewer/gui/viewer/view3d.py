"""The 3D pane: a plain widget that paints pictures drawn by a child process."""

import math
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from trusviewer.domain.volume import Volume
from trusviewer.gui.viewer import marks, view3d_marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.widgets import theme
from trusviewer.render.renderer import Renderer
from trusviewer.render.scene_description import SceneDescription
from trusviewer.session.case import Case
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.view import scene3d, sweep_frames
from trusviewer.session.view.layers import Layer, TrackLayer, of_kind
from trusviewer.session.view.sweep_layers import PlacedMap

_REST_S = 0.05
"""The wait between two pictures during a drag or a scroll in the planes, which need the cores."""


class View3D(QWidget):
    double_clicked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.renderer = session, Renderer()
        self.camera = scene3d.Camera()
        self.picture: QImage | None = None
        self.failure = ""
        self._case: Case | None = None
        self._solids_sent: object = None
        self._drawing = self._stale = self._trailing = False
        self._last = QPointF()
        self._shown: object = None
        self._shot: SceneDescription | None = None
        self._layers: list[Layer] = []
        self._aimed_at: object = None
        self._fine: tuple[float, Callable[[], None], Volume | None] | None = None
        self._pressed = QPointF()
        self.setMinimumSize(120, 100)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_case(self, case: Case | None, layers: list[Layer]) -> None:
        if case is not self._case:
            self._case, self.picture = case, None
            if case and case.biopsy is not self._aimed_at:
                self._aimed_at, self.camera = case.biopsy, scene3d.Camera.for_case(case)
        self.follow(layers)
        self.update()

    def follow(self, layers: list[Layer]) -> None:
        """Have a new picture drawn, if the case has changed in a way that it would show."""
        case, self._layers, slices = self._case, layers, self._session.display.slices_in_3d
        view = case and case.has_image and (case.view.crosshair_xyz, case.view.levels, slices)
        frame = case and case.sweep and sweep_frames.place_of(case).frame
        if (shown := (self._solids_key(), view, frame)) != self._shown:
            self._shown, self._trailing = shown, self._drawing
            self._redraw()

    def _solids_key(self) -> object:
        case = self._case
        return case and (id(case), id(case.volume), scene3d.solids_key(self._layers))

    def reset_view(self) -> None:
        self.camera = scene3d.Camera.for_case(self._case)
        self._redraw()

    def look(self, view: str) -> None:
        self.camera.azimuth, self.camera.elevation = scene3d.VIEWS[view]
        self._redraw()

    def draw_finely(self, scale: float, then: Callable[[], None], volume: Volume | None) -> None:
        """Draw once at more pixels than the screen has, with slices of this copy of the volume."""
        if self.failure:
            self._session.report_error(self.failure)
        else:
            self._fine = scale, then, volume
            self._redraw()

    def _half_height(self) -> float:
        assert self._case is not None
        assert self._case.volume is not None
        grid = self._case.volume.grid
        diagonal = float(np.linalg.norm(np.multiply(grid.size_xyz, grid.step_xyz)))
        return 0.33 * diagonal / self.camera.zoom * max(self.height() / self.width(), 1)

    def _redraw(self) -> None:
        """Ask for a new picture. One is drawn at a time, and later changes wait for the next."""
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
        key, solids = self._solids_key(), None
        if key != self._solids_sent:
            solids = scene3d.solids(case.volume, self._layers)
        self._solids_sent, self._drawing = key, True
        ratio, then, volume = self._fine or (self.devicePixelRatioF(), None, case.volume)
        self._fine = None
        shot = SceneDescription(
            (round(self.width() * ratio), round(self.height() * ratio)),
            theme.STAGE,
            self.camera.rotation,
            self.camera.focus.copy(),
            self._half_height(),
            scene3d.sheets(case, volume) if display.slices_in_3d else [],
            solids,
        )

        def done(pixels: NDArray[np.uint8]) -> None:
            self._drawing = False
            if case is self._case:
                self.picture, self._shot = marks.to_qimage(pixels), shot
                self.update()
                if then:
                    then()
            if self._trailing:
                self._rest()
            elif self._stale:
                self._redraw()

        def failed(message: str) -> None:
            self._drawing, self.failure, self.picture = False, message, None
            self.update()

        renderer = self.renderer
        self._session.tasks.start(WorkerQueue.DRAW, "", lambda _: renderer.draw(shot), done, failed)

    def _rest(self) -> None:
        def rested(_: None) -> None:
            self._drawing = self._trailing = False
            self._redraw()

        self._drawing = True
        self._session.tasks.start(WorkerQueue.DRAW, "", lambda _: time.sleep(_REST_S), rested)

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
                self._paint_marks(painter, area, self._case)
            painter.setPen(QColor(theme.QUIET))
            painter.drawText(
                area.adjusted(30, 0, -30, 0),
                Align.AlignCenter | Qt.TextFlag.TextWordWrap,
                self.failure,
            )
            marks.text(painter, area, Align.AlignLeft | Align.AlignTop, self._title())

    def _title(self) -> str:
        angles = self.camera.azimuth, self.camera.elevation
        return next(
            (f"3D, {name.lower()}" for name, at in scene3d.VIEWS.items() if at == angles), "3D"
        )

    def track_lines(self) -> dict[str, QLineF]:
        """Where each track is in the picture on show."""
        shot, volume = self._shot, self._case and self._case.volume
        if not (shot and volume and self.picture):
            return {}
        scale, middle = self.height() / 2 / shot.half_height, QRectF(self.rect()).center()
        lines = {}
        for track in (layer.track for layer in of_kind(self._layers, TrackLayer)):
            seen = (scene3d.ends(volume, track) - shot.focus) @ shot.rotation[:2].T * scale
            lines[track.name] = QLineF(*(middle + QPointF(x, -y) for x, y in seen.tolist()))
        return lines

    def _paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        assert case.volume is not None
        assert self._shot is not None
        for layer in of_kind(self._layers, TrackLayer):
            if layer.selected_as and (line := self.track_lines().get(layer.track.name)):
                width = layer.look.radius_mm * self.height() / self._shot.half_height
                marks.selected(painter, line, width, line.p2(), layer.selected_as)
        for placed in of_kind(self._layers, PlacedMap):
            marks.colour_bar(painter, area.adjusted(0, 0, 0, -area.height() / 3), placed.map.scale)
        view3d_marks.axes(painter, area, case.volume.orientation, self._shot.rotation)
        view3d_marks.legend(painter, area, self._layers)
        if (summary := self._session.reader.sheet) and summary.simulated:
            marks.text(painter, area, Align.AlignRight | Align.AlignTop, "Simulated", theme.WARNING)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = self._pressed = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = (event.position() - self._pressed).manhattanLength() < 4
        name = marks.nearest(event.position(), self.track_lines())
        if clicked and name and event.button() == Qt.MouseButton.LeftButton:
            self._session.reader.choose(name)

    def enterEvent(self, event: QEnterEvent) -> None:
        theme.take_keys(self)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._case is None or self._case.volume is None:
            return
        step, self._last, camera = event.position() - self._last, event.position(), self.camera
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.buttons() & Qt.MouseButton.RightButton:
            camera.magnify(math.exp(step.y() / 150))
        elif event.buttons() & Qt.MouseButton.MiddleButton or shift:
            camera.pan(step.x(), step.y(), 2 * self._half_height() / self.height())
        else:
            camera.turn(step.x(), step.y())
        self._redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.camera.magnify(1.15 ** (event.angleDelta().y() / 120))
        self._redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def showEvent(self, event: QShowEvent) -> None:
        self._redraw()
