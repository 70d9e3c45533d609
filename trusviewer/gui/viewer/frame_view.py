"""A frame or a cine: one pane, or two linked ones for the two classes' maps."""

import math
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.shapes import Point
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer.case_view import CaseView
from trusviewer.gui.viewer.cine_slider import CineSlider
from trusviewer.gui.viewer.frame_pane import FramePane
from trusviewer.session.editing import cine
from trusviewer.session.session import Session
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.display import Heatmap
from trusviewer.session.view.frame_map import FrameMap
from trusviewer.session.view.layers import with_one_map

RANGE_LIMITS_DB = (20, 90)
_DEFAULT_INTERVAL_MS = 100


class FrameView(CaseView):
    def __init__(self, session: Session, toolbox: Toolbox) -> None:
        super().__init__(session)
        self._maximised: FramePane | None = None
        self._toolbox = toolbox
        self.panes = [FramePane(session.display, toolbox) for _ in range(2)]
        self._pair = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._pair.setSpacing(2)
        for pane in self.panes:
            self._pair.addWidget(pane, 1)
            pane.stepped.connect(self.step)
            pane.hovered.connect(partial(self._hover, pane))
            pane.levels_dragged.connect(self._set_levels)
            pane.double_clicked.connect(partial(self.toggle_maximised, pane))
            pane.navigated.connect(partial(self._follow, pane))

        self.play, self.slider, self.counter = (
            QPushButton("Play"),
            CineSlider(),
            QLabel(),
        )
        self.play.clicked.connect(
            lambda: setattr(session.display, "playing", not session.display.playing)
        )
        self.slider.valueChanged.connect(session.show_time)
        session.undo.changed_another_frame.connect(session.show_time)
        self._transport = QWidget()
        row = QHBoxLayout(self._transport)
        row.setContentsMargins(6, 2, 8, 2)
        for widget in (self.play, self.slider, self.counter):
            row.addWidget(widget)
        self._clock = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(self._pair, 1)
        column.addWidget(self._transport)
        self.setFocusProxy(self.panes[0])

    def _refresh(self) -> None:
        case, display = self._case, self._session.display
        # The panes stay as they are while a needle is being moved and scored again.
        score = case.own_score if case else None
        both = bool(score and score.card.has_class_maps and display.heatmap is Heatmap.BOTH)
        both = both and not (case and case.view.quantitative) and not (score and score.card.warning)
        first, second = self.panes
        if self._toolbox.drawing:  # A score that arrives must not halve the pane under a stroke.
            both = second.case is not None
        first.map_refusal = self._session.quantitative.refusal
        appearing = both and second.case is None
        layers = layers_of(case, display)
        first.show_case(case, with_one_map(layers, 0))
        second.show_case(case if both else None, with_one_map(layers, 1) if both else [])
        first.setVisible(not both or self._maximised is not second)
        second.setVisible(both and self._maximised is not first)
        if appearing:
            self._follow(first)
        self._arrange()

        frame = case.frame if case else None
        count = len(frame.pixels) if frame else 1
        self._transport.setVisible(count > 1)
        self.play.setText("Pause" if display.playing else "Play")
        if case is None or frame is None or not display.playing:
            self._clock.stop()
        elif not self._clock.isActive():
            self._clock.start(max(round(frame.interval_ms or _DEFAULT_INTERVAL_MS), 1))
        self.slider.show_place(self._session.wanted_time, count)
        if case and count > 1:
            self.slider.mark(cine.worked_frames(case), cine.proposed_frames(case))
        self.counter.setText(f"{case.view.time_index + 1} / {count}" if case else "")

    def _arrange(self) -> None:
        """Put the panes side by side or one above the other, whichever draws the frame larger."""
        pane = self.panes[0]
        width, height = pane.canvas.extent[:: -1 if pane.framing.turn.sideways else 1]
        beside = min(self.width() / 2 / width, self.height() / height)
        above = min(self.width() / width, self.height() / 2 / height)
        directions = QBoxLayout.Direction
        self._pair.setDirection(
            directions.LeftToRight if beside > above else directions.TopToBottom
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    @property
    def active_pane(self) -> FramePane:
        return next((pane for pane in self.panes if pane.hasFocus()), self.panes[0])

    def step(self, steps: int) -> None:
        self._session.show_time(self._session.wanted_time + steps)

    def reset_view(self) -> None:
        self._turn_upright()
        for pane in self.panes:
            pane.reset_view()

    def toggle_maximised(self, pane: FramePane | None = None) -> None:
        two = self.panes[1].case is not None
        self._maximised = (pane or self.active_pane) if two and not self._maximised else None
        self._refresh()

    def _tick(self) -> None:
        if self._case and self._case.frame and not self._session.stepping:
            self._session.show_time((self._case.view.time_index + 1) % len(self._case.frame.pixels))

    def _follow(self, leader: FramePane) -> None:
        other = self.panes[leader is self.panes[0]]
        if not leader.isHidden():
            other.framing.target = leader.framing.target
            other.update()

    def _hover(self, pane: FramePane, point: Point | None) -> None:
        frame, words = self._case and self._case.frame, ""
        bag = pane.rois.bag if pane.rois else None
        roi = bag.grid.roi_at(bag.positions, *point) if bag and point else None
        for each in self.panes:
            if each.hovered_roi != roi:
                each.hovered_roi = roi
                each.update()
        if frame and point:
            column, row = (
                math.floor(at / step) for at, step in zip(point, frame.step, strict=True)
            )
            if 0 <= row < frame.shape[0] and 0 <= column < frame.shape[1]:
                if pane.calibrated:
                    words = f"{point[0]:.1f} mm across, {point[1]:.1f} mm deep    "
                words += f"column {column}, row {row}    " + pane.roi_text().replace("\n", ". ")
                if isinstance(pane.map, FrameMap):
                    words = f"{words.rstrip()}    {pane.map.describe(row, column)}"
        self.position_changed.emit(words)

    def _set_levels(self, low: float, high: float) -> None:
        if self._case and self._case.frame and self._case.frame.is_rf:
            display, (least, most) = self._session.display, RANGE_LIMITS_DB
            span = min(max(high - low, least), most)
            display.white_db, display.dynamic_range_db = (low + high + span) / 2, span
        elif self._case:
            self._case.view.set_levels((low, high))
