"""Widgets that paint a figure: the core map, and the view along a needle."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTransform,
)
from PySide6.QtWidgets import QWidget

from trusviewer.domain.frame import Frame
from trusviewer.domain.shapes import Point
from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import QUIET, Figure, Label
from trusviewer.gui.viewer import marks
from trusviewer.gui.widgets import theme
from trusviewer.report import colours, core_map
from trusviewer.session.case import Case
from trusviewer.session.session import Session
from trusviewer.session.view import figures
from trusviewer.session.view.display import Tool
from trusviewer.session.view.layers import LabelLayer, Layer, of_kind
from trusviewer.study import markup


class FigureView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def figure(self) -> Figure:
        raise NotImplementedError

    def enterEvent(self, event: QEnterEvent) -> None:
        theme.take_keys(self)

    def _placement(self) -> QTransform:
        width, height = self.figure.size
        scale = min(self.width() / width, self.height() / height)
        return QTransform(scale, 0, 0, scale, (self.width() - scale * width) / 2, 0)

    def to_screen(self, point: Point) -> QPointF:
        return self._placement().map(QPointF(*point))

    def paintEvent(self, event: QPaintEvent) -> None:
        figure, hints = self.figure, QPainter.RenderHint
        with QPainter(self) as painter:
            painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
            ground = QColor(*theme.BACKGROUND) if figure.dark else self.palette().window().color()
            painter.fillRect(self.rect(), ground)
            painter.setTransform(self._placement(), combine=True)
            marks.draw(painter, figure.items)


class CoreMap(FigureView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._figure = core_map.core_map([])
        self.setAccessibleName("Core map")

    @property
    def figure(self) -> Figure:
        return self._figure

    def refresh(self) -> None:
        reader = self._session.reader
        rows = reader.sheet.rows if reader.sheet else ()
        if reader.sheet:
            self._figure = core_map.core_map(rows, reader.core_key, reader.sheet.map_kind)
        self.setFixedHeight(math.ceil(self._figure.size[1]))
        self.setVisible(bool(rows))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self._placement().inverted()[0].map(event.position())
        near = {name: math.dist(spot, (at.x(), at.y())) for name, spot in self.figure.spots.items()}
        if near and near[name := min(near, key=near.__getitem__)] < core_map.PITCH:
            self._session.reader.choose(name)


class NeedlePane(FigureView):
    """The volume resliced along the selected core's track."""

    double_clicked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._case: Case | None = None
        self._made: tuple[object, Figure] = (None, Figure((1, 1)))
        self._state: object = None
        self._layers: list[Layer] = []
        self.setMinimumSize(120, 100)

    def show_case(self, case: Case | None, layers: list[Layer]) -> None:
        self._case, self._layers = case, layers
        self.update()

    def follow(self, layers: list[Layer]) -> None:
        """Repaint after a step of a drag or a scroll, but only if the figure has changed."""
        self._layers = layers
        if self.isVisible() and self._made[1] is not self.figure:
            self.update()

    def reset_view(self) -> None:
        """Do nothing, because this pane always fits the needle."""

    @contextmanager
    def showing_copy(self, image: Volume | Frame) -> Iterator[None]:
        """Within the `with` block, reslice this copy of the case's volume."""
        case = self._case
        if case and case.loaded:
            self._case = copy(case)
            self._case.loaded = replace(case.loaded, image=image)
        self._made = None, self._made[1]
        try:
            yield
        finally:
            self._case, self._made = case, (None, self._made[1])

    @property
    def figure(self) -> Figure:
        case, reader, size = self._case, self._session.reader, (self.width(), self.height())
        tracks = [t for t in case.tracks if t.base_xyz != t.tip_xyz] if case else []
        track = next((track for track in tracks if track.name == reader.core_key), None)
        if self._session.display.tool is Tool.NEEDLE:  # The one that was last drawn or moved.
            drawn = (case and case.field(markup.TRACKS)) or {}
            track = next((t for t in tracks if [t.name] == list(drawn)[-1:]), track)
        row = reader.sheet.row(track.name if track else reader.core_key) if reader.sheet else None
        overlays = self._session.display.overlays
        if case and not (case.annotations and case.annotations.changed_keys):
            # A brush stroke is shown here once it is finished.
            labels = of_kind(self._layers, LabelLayer)
            self._state = case.state, [(each.version or each, each.style) for each in labels]
        named = row and (row.number, colours.by_pathology(row))
        key = size, track, named, overlays, case and (self._state, case.view.levels)
        if key != self._made[0]:
            if case and track:
                # A maximised pane is sampled no more finely than the eye needs.
                shrink = max(size[0] / 640, size[1] / 480, 1)
                within = round(size[0] / shrink), round(size[1] / shrink)
                made = figures.along_needle(case, self._layers, track, row, within, overlays)
                self._made = key, made
            else:
                why = (
                    f"Core {row.number} has no coordinates"
                    if row
                    else "Choose a core to see along it"
                )
                notice = Label((size[0] / 2, size[1] / 2), why, QUIET, 12)
                self._made = key, Figure(size, True, [notice])
        return self._made[1]

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()
