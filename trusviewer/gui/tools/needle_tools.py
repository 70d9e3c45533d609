"""The tools that place and adjust a needle, on a frame or in a volume."""

import math
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPainter

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.needle import Needle, scanner_guide
from trusviewer.domain.shapes import Point
from trusviewer.gui.tools.edit_tools import EditTool
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.viewport import PlaneView
from trusviewer.report import colours
from trusviewer.session.editing import cores
from trusviewer.study import markup


class NeedleTool(EditTool):
    """Two clicks, or one drag, place a needle from its rear end to its tip. Handles adjust it."""

    _first: Vector3 | None = None
    _pressed: Vector3 | None = None
    _moving: Callable[[PlaneView, Point], None] | None = None
    _stretching = False

    def handles(self, pane: PlaneView) -> list[tuple[Point, Callable[[PlaneView, Point], None]]]:
        """Where each handle is, and what dragging it to a point does."""
        raise NotImplementedError

    def place(self, pane: PlaneView, base_xyz: Vector3, tip_xyz: Vector3) -> None:
        raise NotImplementedError

    def press(self, pane: PlaneView, point: Point) -> None:
        held = [
            (math.dist(at, point), n)
            for n, (at, _) in enumerate(self.handles(pane))
            if self.near(pane, at, point)
        ]
        self._moving = self.handles(pane)[min(held)[1]][1] if held and not self._first else None
        self._pressed, self._stretching = pane.canvas.index_xyz(point), False

    def drag(self, pane: PlaneView, point: Point) -> None:
        if self._moving:
            self._moving(pane, point)
        else:
            self._first, self._stretching = self._first or self._pressed, True

    def release(self) -> None:
        # A hand that slips during a click has still clicked.
        if self._stretching and self.cursor:
            self._stretching = False
            self.click(*self.cursor)
        super().release()

    def click(self, pane: PlaneView, point: Point) -> None:
        index = pane.canvas.index_xyz(point)
        if self._first is None:
            self._first = index
        elif not (
            self.near(pane, pane.canvas.point(self._first), point)
            and pane.canvas.holds(self._first)
        ):
            base, self._first = self._first, None
            self.place(pane, base, index)
            self.editor.finish()

    def cancel(self) -> bool:
        had, self._first = self._first is not None, None
        return had

    def paint(self, pane: PlaneView, painter: QPainter) -> None:
        if self._first is None:
            for at, _ in self.handles(pane):
                marks.handle(painter, pane.to_screen(at))
            return
        marks.handle(painter, start := pane.to_screen(pane.canvas.point(self._first)))
        if self.cursor and self.cursor[0] is pane:
            painter.setPen(marks.pen(colours.NEEDLE, 1.5, dashed=True))
            painter.drawLine(QLineF(start, QPointF(pane.to_screen(self.cursor[1]))))


class FrameNeedle(NeedleTool):
    def place(self, pane: PlaneView, base_xyz: Vector3, tip_xyz: Vector3) -> None:
        usual = scanner_guide().width_mm if pane.calibrated else pane.canvas.extent[0] / 14
        width = old.width_mm if isinstance(old := self.case.needle, Needle) else usual
        needle = Needle(pane.canvas.point(base_xyz), pane.canvas.point(tip_xyz), width)
        self.editor.set_band(self.case, needle, "Place the needle")

    def handles(self, pane: PlaneView) -> list[tuple[Point, Callable[[PlaneView, Point], None]]]:
        needle = self.case.needle
        if not isinstance(needle, Needle):
            return []
        (hx, hz), entry = needle.heading, needle.entry_within(pane.canvas.extent)
        middle = (entry[0] + needle.tip_mm[0]) / 2, (entry[1] + needle.tip_mm[1]) / 2
        side = middle[0] - hz * needle.width_mm / 2, middle[1] + hx * needle.width_mm / 2

        def move_tip(pane: PlaneView, point: Point) -> None:
            if not self.near(pane, point, needle.entry_mm):
                self.editor.set_band(self.case, replace(needle, tip_mm=point))

        def move_entry(pane: PlaneView, point: Point) -> None:
            if not self.near(pane, point, needle.tip_mm):
                self.editor.set_band(self.case, replace(needle, entry_mm=point))

        def widen(pane: PlaneView, point: Point) -> None:
            across = abs((point[1] - middle[1]) * hx - (point[0] - middle[0]) * hz)
            self.editor.set_band(
                self.case, replace(needle, width_mm=max(2 * across, pane.units_per_pixel))
            )

        return [(needle.tip_mm, move_tip), (entry, move_entry), (side, widen)]


class VolumeNeedle(NeedleTool):
    """Dragging an end in one plane leaves its distance from that plane as it was."""

    def place(self, pane: PlaneView, base_xyz: Vector3, tip_xyz: Vector3) -> None:
        cores.place_track(self.session, self.case, base_xyz, tip_xyz)

    def handles(self, pane: PlaneView) -> list[tuple[Point, Callable[[PlaneView, Point], None]]]:
        def mover(track: markup.Track, end: int) -> Callable[[PlaneView, Point], None]:
            def move(pane: PlaneView, point: Point) -> None:
                ends = [track.base_xyz, track.tip_xyz]
                ends[end] = pane.canvas.index_xyz(point, pane.canvas.along_normal(ends[end]))
                cores.move_track(self.session, self.case, track.name, *ends)

            return move

        return [
            (pane.canvas.point(index), mover(track, end))
            for track in self.case.tracks
            for end, index in enumerate((track.base_xyz, track.tip_xyz))
        ]
