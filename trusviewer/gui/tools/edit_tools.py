"""The left button's editing tools, one class each. One lasts until the tool or case changes."""

import math
from typing import Any

from PySide6.QtGui import QPainter, QPolygonF

from trusviewer.domain import shapes
from trusviewer.domain.geometry import Vector3
from trusviewer.domain.label import unused_name
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import WHITE
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.viewport import PlaneView
from trusviewer.session.case import Case
from trusviewer.session.session import Session
from trusviewer.session.view.planes import Canvas
from trusviewer.study import label_fields, markup

_GRAB_PIXELS = 9
PIXELS_A_BRUSH_UNIT = 10


class EditTool:
    """A press is followed by drags and a release, or by a release and a click."""

    def __init__(self, session: Session, case: Case) -> None:
        self.session, self.case, self.editor = session, case, session.editor
        self.cursor: tuple[PlaneView, Point] | None = None

    def press(self, pane: PlaneView, point: Point) -> None: ...

    def drag(self, pane: PlaneView, point: Point) -> None: ...

    def release(self) -> None:
        self.editor.finish()

    def click(self, pane: PlaneView, point: Point) -> None: ...

    def confirm(self) -> bool:
        """Finish a shape in progress. Returns whether there was one."""
        return False

    def cancel(self) -> bool:
        """Drop a shape in progress. Returns whether there was one."""
        return False

    def paint(self, pane: PlaneView, painter: QPainter) -> None: ...

    @property
    def layer(self) -> str:
        return self.case.layer_to_draw(self.session.display.layer)

    def near(self, pane: PlaneView, first: Point, second: Point) -> bool:
        return math.dist(first, second) <= _GRAB_PIXELS * pane.units_per_pixel


class Brush(EditTool):
    value, label = True, "Brush"
    _last: tuple[Canvas, Point] | None = None

    def radius(self, pane: PlaneView) -> float:
        return self.session.display.brush_size / 2 * (1 if pane.calibrated else PIXELS_A_BRUSH_UNIT)

    def press(self, pane: PlaneView, point: Point) -> None:
        self._last = None
        self.drag(pane, point)

    def drag(self, pane: PlaneView, point: Point) -> None:
        canvas = pane.canvas
        start = self._last[1] if self._last and self._last[0] == canvas else point
        self._last = canvas, point
        if (volume := self.case.volume) and self.session.display.sphere:
            ends = [canvas.index_xyz(each)[::-1] for each in (start, point)]
            box, ball = shapes.ball_stroke(
                ends, self.radius(pane), volume.grid.shape_zyx, volume.grid.step_xyz[::-1]
            )
            label = f"{self.label} with a sphere"
            self.editor.paint(self.case, self.layer, box, ball, self.value, label)
        else:
            stamp = shapes.stroke(start, point, self.radius(pane), canvas.shape, canvas.step)
            self.editor.stamp(self.case, self.layer, canvas, stamp, self.value, self.label)

    def paint(self, pane: PlaneView, painter: QPainter) -> None:
        if self.cursor and self.cursor[0] is pane:
            radius = self.radius(pane) / pane.units_per_pixel
            painter.setPen(marks.pen(WHITE, dashed=not self.value))
            painter.drawEllipse(pane.to_screen(self.cursor[1]), radius, radius)


class Eraser(Brush):
    value, label = False, "Erase"


class Polygon(EditTool):
    """Click each corner; the first corner, a double-click or Enter closes it."""

    _canvas: Canvas | None = None
    _corners: tuple[Point, ...] = ()

    def press(self, pane: PlaneView, point: Point) -> None:
        if pane.canvas != self._canvas:
            self._canvas, self._corners = pane.canvas, ()
        if len(self._corners) > 2 and self.near(pane, point, self._corners[0]):
            self.confirm()
        else:
            self._corners += (point,)

    def confirm(self) -> bool:
        if self._canvas and len(self._corners) > 2:
            stamp = shapes.polygon(self._corners, self._canvas.shape, self._canvas.step)
            self.editor.stamp(self.case, self.layer, self._canvas, stamp, True, "Polygon")
            self.editor.finish()
        return self.cancel()

    def cancel(self) -> bool:
        had, self._corners = bool(self._corners), ()
        return had

    def paint(self, pane: PlaneView, painter: QPainter) -> None:
        if self._corners and pane.canvas == self._canvas:
            points = [
                *self._corners,
                *([self.cursor[1]] if self.cursor and self.cursor[0] is pane else []),
            ]
            painter.setPen(marks.pen(WHITE))
            painter.drawPolyline(QPolygonF([pane.to_screen(point) for point in points]))
            marks.handle(painter, pane.to_screen(self._corners[0]))


class Ruler(EditTool):
    _start: tuple[Canvas, Vector3] | None = None
    _earlier: tuple[list[Any], ...] = ()

    def press(self, pane: PlaneView, point: Point) -> None:
        assert self.case.annotations is not None
        self._start = pane.canvas, pane.canvas.index_xyz(point)
        self._earlier = tuple(label_fields.named_rulers(self.case.annotations))

    def drag(self, pane: PlaneView, point: Point) -> None:
        if self._start:
            self.case.view.ruler = len(self._earlier)
            name = unused_name("Ruler", [each[2] for each in self._earlier])
            caliper = [[*self._start[1]], [*self._start[0].index_xyz(point)], name]
            self.editor.set_field(self.case, "Measure", markup.CALIPERS, [*self._earlier, caliper])
