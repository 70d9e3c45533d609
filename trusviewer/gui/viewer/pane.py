"""What slice panes and frame panes share: they draw a list of layers, and follow the mouse."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QEnterEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Volume
from trusviewer.gui.tools import view_tools
from trusviewer.gui.tools.edit_tools import EditTool, Polygon
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.backdrop import Backdrop, ScaledPicture
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.ruler_marks import paint_rulers
from trusviewer.gui.viewer.viewport import BLANK, PlaneView
from trusviewer.gui.widgets import theme
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Levels
from trusviewer.session.view.display import Display
from trusviewer.session.view.layers import Layer, MapLayer, MeasurementLayer, of_kind
from trusviewer.session.view.turn import UPRIGHT, Turn

_WHEEL_NOTCH = 120


class Pane(PlaneView):
    stepped = Signal(int)
    hovered = Signal(object)
    """A Point, or None when the mouse leaves."""
    double_clicked = Signal()

    def __init__(self, display: Display, toolbox: Toolbox) -> None:
        super().__init__()
        self.display, self.toolbox = display, toolbox
        self.backdrop = Backdrop()
        self.layers: Sequence[Layer] = []
        self.ruler_labels: list[QRectF] = []
        """Where the rulers' labels were last painted."""
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(60, 40)
        self.case: Case | None = None
        self._drag: view_tools.Drag | None = None
        self._dragged, self._wheel = False, 0
        self._shown: dict[str, object] = {}

    @property
    def tool(self) -> EditTool | None:
        """The editing tool that the left button works in this pane."""
        return self.toolbox.tool

    def is_new(self, part: str, key: object) -> bool:
        """Whether a part of the picture was last drawn for another key, and so must be redrawn."""
        old, self._shown[part] = self._shown.get(part), key
        return old != key

    def show_nothing(self) -> None:
        self.case, self._shown, self.canvas = None, {}, BLANK
        self.backdrop, self.layers = Backdrop(), []
        self.update()

    def show_image(
        self, image: object, pixels: NDArray[Any], levels: Levels, layers: Sequence[Layer]
    ) -> None:
        """Show the pixels that `image` has on the present canvas, with layers over them."""
        if self.is_new("picture", (image, self.canvas)) or self.backdrop.image is None:
            self.backdrop.image = ScaledPicture(pixels, QRectF(0, 0, *self.canvas.extent))
        self.levels = self.backdrop.image.levels = levels
        self.layers, self.framing.turn = layers, self.usual_turn.then(self.users_turn)
        self.backdrop.show(layers, self.canvas)

    @property
    def usual_turn(self) -> Turn:
        return UPRIGHT

    @property
    def users_turn(self) -> Turn:
        return self.case.view.turns.get(self.canvas.plane, UPRIGHT) if self.case else UPRIGHT

    def turn(self, by: Turn) -> None:
        """Rotate or flip the picture as it is now on the screen."""
        if self.case:
            self._end_drag()  # Else a stroke would leap to where the mouse now points.
            self.case.view.turns[self.canvas.plane] = self.users_turn.then(by)
            self.case.view.moved.emit()

    def _end_drag(self) -> None:
        drag, self._drag = self._drag, None
        if drag:
            drag.end(drag.last, dragged=True)

    def image_on_show(self) -> tuple[Volume | Frame | None, int]:
        """The image whose pixels the pane draws, if any, and the index of its picture."""
        return (self.case.image, self.case.view.time_index) if self.case else (None, 0)

    def pixels_of(self, image: Volume | Frame) -> NDArray[Any]:
        """What the pane draws of a copy of the volume, or of the one frame on show."""
        if isinstance(image, Volume):
            return self.canvas.plane.cut(image.voxels_zyx, self.canvas.index)
        return image.pixels[0]

    @contextmanager
    def showing_copy(self, image: Volume | Frame) -> Iterator[None]:
        """Within the `with` block, paint this copy of the volume, or of the one frame on show."""
        own = self.backdrop.image
        self.backdrop.image = own and replace(own, pixels=self.pixels_of(image))
        try:
            yield
        finally:
            self.backdrop.image = own

    @property
    def map(self) -> MapLayer | None:
        """The map on show, whose colour bar the pane paints."""
        return next((m for m in of_kind(self.layers, MapLayer) if m.shown_on(self.canvas)), None)

    def rulers(self) -> list[MeasurementLayer]:
        """The measurements that lie in this plane, including hidden ones."""
        return [
            m for m in self.layers if isinstance(m, MeasurementLayer) and m.lies_in(self.canvas)
        ]

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        """Paint what is particular to a kind of pane over its layers, in screen pixels."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.backdrop.paint(painter, self.size(), self.framing.to_screen(self.size()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_over(painter)

    def paint_over(self, painter: QPainter) -> None:
        if self.case is None or (image := self.case.image) is None:
            return
        area = QRectF(self.rect()).adjusted(8, 6, -8, -6)
        self.paint_marks(painter, area, self.case)
        if tool := self.tool:
            tool.paint(self, painter)
        if image.simulated:
            marks.text(painter, area, Align.AlignRight | Align.AlignTop, "Simulated", theme.WARNING)
        foot, turned = area.adjusted(0, 0, 0, -19), self.users_turn.in_words
        marks.text(painter, foot, Align.AlignLeft | Align.AlignBottom, turned, theme.WARNING)
        frame = self.case.frame
        if frame and frame.scaled_regions and (frame.regions or frame.layout.traces):
            self._paint_region_scales(painter, frame)
        elif self.calibrated:
            marks.scale_bar(painter, area.bottomRight(), self.units_per_pixel, area.width() / 4)
        else:
            marks.text(
                painter, area, Align.AlignRight | Align.AlignBottom, "Uncalibrated", theme.WARNING
            )
        rulers = of_kind(self.rulers(), MeasurementLayer)
        lines = [(ruler, self.screen_line(*ruler.ends_xyz)) for ruler in rulers]
        self.ruler_labels = paint_rulers(painter, area, lines) if lines else []

    def _paint_region_scales(self, painter: QPainter, frame: Frame) -> None:
        """A scale bar in each region that has a scale, so that none lies on a trace."""
        (across, down), level = frame.step, int(self.framing.turn.sideways)
        cells_a_pixel = self.units_per_pixel / frame.step[level]
        for region in frame.scaled_regions:
            left, top, right, bottom = region.box
            ends = (left * across, top * down), ((right + 1) * across, (bottom + 1) * down)
            box = QRectF(*map(self.to_screen, ends)).normalized()
            corner, mm_a_pixel = box.bottomRight(), cells_a_pixel * region.spacing_mm[level]
            marks.scale_bar(painter, corner - QPointF(6, 6), mm_a_pixel, box.width() / 3)

    def _follow_cursor(self, position: QPointF | None) -> None:
        if tool := self.tool:
            tool.cursor = None if position is None else (self, self.to_image(position))
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self._end_drag()  # A second button ends what the first began.
        at, button, tool = event.position(), event.button(), self.tool
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._dragged = False
        self._follow_cursor(at)
        if button == Qt.MouseButton.RightButton:
            self._drag = view_tools.Zoom(self, at)
        elif button == Qt.MouseButton.MiddleButton or shift:
            self._drag = view_tools.Pan(self, at)
        elif button == Qt.MouseButton.LeftButton and self.case:
            self._drag = (
                view_tools.Editing(self, at, tool, self.toolbox)
                if tool
                else view_tools.WindowLevel(self, at)
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        self._follow_cursor(position)
        if self._drag and event.buttons():
            distance = (position - self._drag.start).manhattanLength()
            self._dragged |= distance >= QApplication.startDragDistance() / 2
            if self._dragged:
                self._drag.drag(position)
            return
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.picked.emit(*self.to_image(position))
        self.hovered.emit(self.to_image(position))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag:
            drag.end(event.position(), self._dragged)
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        tool = self.tool
        if event.button() == Qt.MouseButton.LeftButton and tool is None:
            self.double_clicked.emit()
        elif event.button() == Qt.MouseButton.LeftButton and isinstance(tool, Polygon):
            tool.confirm()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta().y()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(1.2 ** (turn / _WHEEL_NOTCH), event.position())
            return
        self._wheel += turn  # A touchpad sends fractions of a notch.
        if steps := int(self._wheel / _WHEEL_NOTCH):
            self._wheel -= steps * _WHEEL_NOTCH
            self.stepped.emit(steps)
            self.hovered.emit(self.to_image(event.position()))

    def enterEvent(self, event: QEnterEvent) -> None:
        theme.take_keys(self)

    def leaveEvent(self, event: QEvent) -> None:
        self._follow_cursor(None)
        self.hovered.emit(None)
