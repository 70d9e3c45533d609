"""A pane that shows one frame with its layers."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from trusviewer.figures.figure import WHITE
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.pane import Pane
from trusviewer.gui.widgets import theme
from trusviewer.session.case import Case
from trusviewer.session.view.display import Display
from trusviewer.session.view.layers import Layer, RoiLayer
from trusviewer.session.view.planes import Canvas

_AT_EDGE = {
    "left": Align.AlignLeft | Align.AlignVCenter,
    "right": Align.AlignRight | Align.AlignVCenter,
    "top": Align.AlignHCenter | Align.AlignTop,
    "bottom": Align.AlignHCenter | Align.AlignBottom,
}


class FramePane(Pane):
    def __init__(self, display: Display, toolbox: Toolbox) -> None:
        super().__init__(display, toolbox)
        self.notice = ""
        """What the pane says while it has no frame."""
        self.map_refusal = ""
        """Why the quantitative map that the user chose is not on show."""
        self.rois: RoiLayer | None = None
        self.hovered_roi: int | None = None
        self.probe_at_top: bool | None = None
        """Which way up RF is drawn, where that must not follow the user's setting."""

    def show_case(self, case: Case | None, layers: Sequence[Layer]) -> None:
        display = self.display
        self.rois = next((layer for layer in layers if isinstance(layer, RoiLayer)), None)
        if self.is_new("rois", (case and case.state, self.rois and self.rois.version)):
            self.hovered_roi = None
        if not (case and case.frame and case.view.levels) or case.view.picture is None:
            self.show_nothing()
            return
        self.case, frame, levels = case, case.frame, case.view.levels
        self.canvas = Canvas.of_frame(frame, case.view.time_index)
        self.calibrated = frame.spacing_mm is not None
        # Frames of one size keep the zoom, so an annotator sets it once for a whole sitting.
        if self.is_new("layout", frame.extent):
            self.reset_view()
        at_top = display.probe_at_top if self.probe_at_top is None else self.probe_at_top
        self.framing.upside_down = frame.is_rf and not at_top
        if frame.is_rf:
            levels = display.rf_levels
        self.show_image(frame, case.view.picture, levels, layers)
        self.update()

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        if self.case is None:
            marks.text(painter, QRectF(self.rect()), Align.AlignCenter, self.notice, theme.QUIET)

    @property
    def probe_edge(self) -> str:
        """The edge of the pane at which an RF frame has its probe."""
        return self.framing.turn.edge("bottom" if self.framing.upside_down else "top")

    def roi_text(self) -> str:
        index = self.hovered_roi
        return self.rois.describe(index) if self.rois and index is not None else ""

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        is_rf = case.frame and case.frame.is_rf
        title = "B-mode" if is_rf else ""
        if shown := self.map:
            title = shown.title
            marks.colour_bar(painter, area, shown.scale)
        marks.text(painter, area, Align.AlignLeft | Align.AlignTop, title)
        if self.map_refusal:
            wrapped = Align(Align.AlignHCenter | Align.AlignTop | Qt.TextFlag.TextWordWrap.value)
            within = area.adjusted(area.width() / 5, 40, -area.width() / 5, 0)
            marks.text(painter, within, wrapped, self.map_refusal, theme.WARNING)
        if is_rf:
            marks.text(painter, area, _AT_EDGE[self.probe_edge], "Probe", theme.QUIET)
        if self.rois and self.hovered_roi is not None and self.display.overlays:
            box = QRectF(*self.rois.boxes[self.hovered_roi])
            painter.setPen(marks.pen(WHITE, 1.5))
            painter.drawRect(self.framing.to_screen(self.size()).mapRect(box))
            marks.text(painter, area, Align.AlignLeft | Align.AlignBottom, self.roi_text())
