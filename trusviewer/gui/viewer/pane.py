"""A 2D view at true aspect, with what slices and frames share: controls, outlines and calipers."""

from typing import Any

from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QEnterEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from trusviewer.domain.frame import Frame
from trusviewer.domain.shapes import Point
from trusviewer.domain.volume import Mask, Review
from trusviewer.gui.tools import view_tools
from trusviewer.gui.tools.edit_tools import Polygon
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.layers import Layers
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.viewport import Viewport
from trusviewer.gui.widgets import theme
from trusviewer.report import colours
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Levels
from trusviewer.session.view import scene3d
from trusviewer.session.view.display import Display
from trusviewer.session.view.planes import Canvas, Plane
from trusviewer.study import markup

_WHEEL_NOTCH = 120
_WHITE = (255, 255, 255)
_BLANK = Canvas(Plane("", 2, 0, 1, False, False), 0, (1, 1), (1.0, 1.0), False)


class Pane(QWidget):
    stepped = Signal(int)
    picked = Signal(float, float)
    hovered = Signal(object)
    """A Point, or None when the mouse leaves."""
    double_clicked = Signal()
    levels_dragged = Signal(float, float)
    navigated = Signal()
    """The user has panned or zoomed."""

    def __init__(self, display: Display, toolbox: Toolbox) -> None:
        super().__init__()
        self.display, self.toolbox = display, toolbox
        self.framing, self.layers = Viewport(), Layers()
        self.image = self.layers.picture()
        self.other_outline = self.layers.line(marks.pen(scene3d.OTHER_OUTLINE))
        self.outline = self.layers.line(marks.pen(colours.GLAND))
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(120, 100)
        self.case: Case | None = None
        self.canvas, self.calibrated = _BLANK, False
        self.levels: Levels = (0.0, 1.0)
        self._drag: view_tools.Drag | None = None
        self._dragged, self._wheel = False, 0
        self._shown: dict[str, object] = {}

    def is_new(self, part: str, key: object) -> bool:
        """Whether a part of the picture was last drawn for another key, and so must be redrawn."""
        old, self._shown[part] = self._shown.get(part), key
        return old != key

    def show_nothing(self) -> None:
        self.case, self._shown, self.canvas = None, {}, _BLANK
        self.image.show(None)
        self.outline.path = self.other_outline.path = QPainterPath()
        self.update()

    def show_picture(self, of: object, picture: NDArray[Any], levels: Levels) -> None:
        """`of` differs whenever the picture's values may."""
        if self.is_new("picture", of):
            self.image.show(picture, QRectF(0, 0, *self.canvas.extent))
        self.levels = self.image.levels = levels

    def show_outlines(self, case: Case) -> None:
        """The outline that counts is dashed until it is accepted. The next one is drawn thinly."""
        canvas, display = self.canvas, self.display
        if not self.is_new(
            "outlines", (canvas, case.state, display.overlays, display.other_outline)
        ):
            return
        shown = case.outlines[: display.overlays * (1 + display.other_outline)]
        for place, layer in enumerate((self.outline, self.other_outline)):
            outline = shown[place] if place < len(shown) else None
            # A person's outline is a new object each time, so only it is traced during a stroke.
            if self.is_new(f"outline {place}", outline and (canvas, outline)):
                layer.path = self._border(case, outline.mask) if outline else QPainterPath()
        unsure = (Review.UNREVIEWED, None) if case.volume else (Review.UNREVIEWED,)
        dashed = bool(shown) and shown[0].mask.review in unsure
        self.outline.pen = marks.pen(colours.GLAND, 1.5, dashed)

    def _border(self, case: Case, mask: Mask) -> QPainterPath:
        canvas = self.canvas
        cut = canvas.plane.cut(case.on_show(mask), canvas.index * canvas.layered)
        return marks.contour_path(cut, canvas.step)

    def reset_view(self) -> None:
        self.framing.fit(self.canvas.extent)
        self.update()

    def zoom(self, factor: float, about: QPointF) -> None:
        if 1e-3 < self.width() * self.units_per_pixel / factor / self.canvas.extent[0] < 100:
            self.framing.zoom(factor, QPointF(*self.to_image(about)))
            self._navigate()

    def pan(self, start: QPointF, end: QPointF) -> None:
        self.framing.pan(QPointF(*self.to_image(start)) - QPointF(*self.to_image(end)))
        self._navigate()

    def _navigate(self) -> None:
        self.update()
        self.navigated.emit()

    def to_image(self, position: QPointF) -> Point:
        point = self.framing.to_screen(self.size()).inverted()[0].map(QPointF(position))
        return point.x(), point.y()

    def to_screen(self, point: Point) -> QPointF:
        return self.framing.to_screen(self.size()).map(QPointF(*point))

    @property
    def units_per_pixel(self) -> float:
        return 1 / abs(self.framing.to_screen(self.size()).m11())

    def calipers(self) -> list[tuple[Point, Point, str]]:
        """Those that lie in this plane, with their lengths in words."""
        case, canvas = self.case, self.canvas
        if not (case and case.annotations and case.image):
            return []
        return [
            (canvas.point(a), canvas.point(b), wording.length(case.image, a, b))
            for a, b in markup.calipers(case.annotations)
            if a[canvas.plane.normal] == b[canvas.plane.normal] == canvas.index
        ]

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        """Subclasses paint here, in screen pixels."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.layers.paint(painter, self.size(), self.framing.to_screen(self.size()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_over(painter)

    def paint_over(self, painter: QPainter) -> None:
        if self.case is None or (image := self.case.image) is None:
            return
        area = QRectF(self.rect()).adjusted(8, 6, -8, -6)
        self.paint_marks(painter, area, self.case)
        if tool := self.toolbox.tool:
            tool.paint(self, painter)
        if image.simulated:
            marks.text(painter, area, Align.AlignRight | Align.AlignTop, "Simulated", theme.WARNING)
        frame = self.case.frame
        if frame and frame.scaled_regions and (frame.regions or frame.layout.traces):
            self._paint_region_scales(painter, frame)
        elif self.calibrated:
            marks.scale_bar(painter, area.bottomRight(), self.units_per_pixel, area.width() / 4)
        else:
            marks.text(
                painter, area, Align.AlignRight | Align.AlignBottom, "Uncalibrated", theme.WARNING
            )
        for start, end, words in self.calipers() if self.display.overlays else ():
            line = QLineF(self.to_screen(start), self.to_screen(end))
            painter.setPen(marks.pen(_WHITE, 1.5))
            painter.drawLine(line)
            for tip in (line.p1(), line.p2()):
                painter.drawEllipse(tip, 2, 2)
            label = QRectF(line.center() + QPointF(8, 4), line.center() + QPointF(300, 40))
            marks.text(painter, label, Align.AlignLeft | Align.AlignTop, words)

    def _paint_region_scales(self, painter: QPainter, frame: Frame) -> None:
        """A scale bar in each region that has a scale, so that none lies on a trace."""
        across, down = frame.step
        columns_a_pixel = self.units_per_pixel / across
        for region in frame.scaled_regions:
            left, _, right, bottom = region.box
            corner = self.to_screen(((right + 1) * across, (bottom + 1) * down)) - QPointF(6, 6)
            width = max(right - left, 1) / columns_a_pixel
            marks.scale_bar(painter, corner, columns_a_pixel * region.spacing_mm[0], width / 3)

    def clicked(self, position: QPointF) -> None:
        self.picked.emit(*self.to_image(position))

    def _follow_cursor(self, position: QPointF | None) -> None:
        if tool := self.toolbox.tool:
            tool.cursor = None if position is None else (self, self.to_image(position))
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        if self._drag:  # A second button ends what the first began.
            self._drag.end(event.position(), dragged=True)
        at, button, tool = event.position(), event.button(), self.toolbox.tool
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._drag, self._dragged = None, False
        self._follow_cursor(at)
        if button == Qt.MouseButton.RightButton:
            self._drag = view_tools.Zoom(self, at)
        elif button == Qt.MouseButton.MiddleButton or shift:
            self._drag = view_tools.Pan(self, at)
        elif button == Qt.MouseButton.LeftButton and self.case:
            self._drag = (
                view_tools.Editing(self, at, tool) if tool else view_tools.WindowLevel(self, at)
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
        tool = self.toolbox.tool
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
