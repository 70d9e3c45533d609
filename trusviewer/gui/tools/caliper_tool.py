"""The ellipsoid's calipers: drag an end, or drag along an axis to lay that caliper anew."""

import math
from collections.abc import Iterator

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import WHITE
from trusviewer.gui.tools.edit_tools import EditTool
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.viewport import PlaneView
from trusviewer.session import wording
from trusviewer.session.editing import diameters, outlines


class Calipers(EditTool):
    _held: tuple[int, Vector3, float] | None = None
    """A caliper's axis, its fixed end, and where its moving end is along the pane's normal."""
    _start: Point = (0, 0)

    def _in(self, pane: PlaneView) -> Iterator[tuple[int, diameters.Caliper]]:
        for axis, ends in enumerate(self.case.diameters):
            if ends and axis != pane.canvas.plane.normal:
                yield axis, ends

    def press(self, pane: PlaneView, point: Point) -> None:
        self._held, self._start, normal = None, point, pane.canvas.plane.normal
        for axis, ends in self._in(pane):
            for moving, fixed in (ends, ends[::-1]):
                if self.near(pane, pane.canvas.point(moving), point):
                    self._held = axis, fixed, moving[normal]

    def drag(self, pane: PlaneView, point: Point) -> None:
        canvas, plane = pane.canvas, pane.canvas.plane
        if self._held is None:
            if math.dist(self._start, point) < 20 * pane.units_per_pixel:
                return
            across, down = (abs(a - b) for a, b in zip(point, self._start, strict=True))
            axis = plane.across if across > down else plane.down
            self._held = axis, canvas.index_xyz(self._start), canvas.index
        axis, fixed, depth = self._held
        if not self.near(pane, canvas.point(fixed), point):
            ends = fixed, canvas.index_xyz(point, depth)
            outlines.set_diameter(self.session, self.case, axis, ends)

    def paint(self, pane: PlaneView, painter: QPainter) -> None:
        """Paint the calipers and their lengths. One that lies in another slice is dashed."""
        canvas, volume, lengths = pane.canvas, self.case.volume, []
        for axis, ends in self._in(pane) if volume else ():
            assert volume is not None
            line = pane.screen_line(*ends)
            elsewhere = any(abs(end[canvas.plane.normal] - canvas.index) > 0.5 for end in ends)
            painter.setPen(marks.pen(WHITE, 1.5, dashed=elsewhere))
            painter.drawLine(line)
            for tip in (line.p1(), line.p2()):
                marks.handle(painter, tip)
            lengths.append(f"{diameters.name(volume, axis)} {wording.length(volume, *ends)}")
        below_title = QRectF(8, 24, pane.width(), pane.height())
        marks.text(
            painter, below_title, marks.Align.AlignLeft | marks.Align.AlignTop, "\n".join(lengths)
        )
