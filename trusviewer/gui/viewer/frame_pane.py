"""A frame, with its needle, ROI grid, gland outline and one of its model's maps."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPainterPath

from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.pane import Pane
from trusviewer.gui.widgets import theme
from trusviewer.inference.bags import Bag
from trusviewer.report import colours, words
from trusviewer.session.case import Case
from trusviewer.session.view.display import Display, Heatmap
from trusviewer.session.view.planes import Canvas

_WHITE = (255, 255, 255)


class FramePane(Pane):
    def __init__(self, display: Display, toolbox: Toolbox, inset: bool = False) -> None:
        """An `inset` is too small for the ROI grid."""
        super().__init__(display, toolbox)
        self.inset = inset
        self.notice = ""
        """What it says while it has no frame."""
        self.heat = self.layers.picture()
        self.rois = self.layers.line(marks.pen(_WHITE, alpha=40))
        self.needle = self.layers.line(marks.pen(colours.NEEDLE, 1.5))
        self.bag: Bag | None = None
        self.kind = Heatmap.NONE
        self.hovered_roi: int | None = None

    def show_case(self, case: Case | None, kind: Heatmap = Heatmap.NONE) -> None:
        display = self.display
        if (
            case is None
            or (frame := case.frame) is None
            or case.view.picture is None
            or case.view.levels is None
        ):
            self.show_nothing()
            self.bag = None
            self.heat.visible = self.rois.visible = self.needle.visible = False
            return
        self.case, self.canvas, score = (
            case,
            Canvas.of_frame(frame, case.view.time_index),
            case.shown_score,
        )
        self.calibrated = frame.spacing_mm is not None
        # Frames of one size keep the zoom, so an annotator sets it once for a whole sitting.
        if self.is_new("layout", frame.extent):
            self.reset_view()
        self.framing.upside_down = frame.is_rf and not display.probe_at_top
        rf_levels = (display.white_db - display.dynamic_range_db, display.white_db)
        levels = rf_levels if frame.is_rf else case.view.levels
        self.show_picture((frame, case.view.time_index), case.view.picture, levels)
        if self.is_new("needle", (case.state, score)):
            self.needle.path = _needle_path(case.needle, frame)
            self._show_rois(score.bag if score else case.bag)
        self.show_outlines(case)

        self.kind = kind if score and display.overlays else Heatmap.NONE
        if score and self.kind is not Heatmap.NONE and self.is_new("heat", (score, kind)):
            # Repeated, so that smooth scaling leaves the cells' edges where they are.
            cells = colours.relevancy_image(score, kind is Heatmap.CANCER).repeat(8, 0).repeat(8, 1)
            self.heat.show(cells, QRectF(*colours.cells_box_mm(score.bag)))
        self.heat.opacity, self.heat.visible = display.opacity, self.kind is not Heatmap.NONE
        self.rois.visible = display.overlays and display.roi_grid and not self.inset
        self.needle.visible = display.overlays
        self.update()

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        if self.case is None:
            marks.text(painter, QRectF(self.rect()), Align.AlignCenter, self.notice, theme.QUIET)

    def _show_rois(self, bag: Bag | None) -> None:
        self.bag, self.hovered_roi, squares = bag, None, QPainterPath()
        if bag:
            for place in bag.positions:
                squares.addRect(*bag.grid.box_mm(*place))
        self.rois.path = squares

    def roi_text(self) -> str:
        if self.bag is None or self.hovered_roi is None or self.case is None:
            return ""
        (row, column), index = self.bag.positions[self.hovered_roi], self.hovered_roi
        place = f"ROI row {row}, column {column}"
        if (score := self.case.shown_score) is None:
            return place
        values = f"{score.cancer[index]:.2g}"
        if score.card.roi_scale:
            values = f"cancer {words.probability(score.cancer[index])}"
            values += f", benign {words.probability(score.benign[index])}"
        elif words.has_class_maps(score.card):
            values = f"cancer {values}, benign {score.benign[index]:.2g}"
        return f"{place}\n{words.capital(score.card.map_name)}: {values}"

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        if (frame := case.frame) is None:
            return
        title = "B-mode" if frame.is_rf else ""
        if self.kind is not Heatmap.NONE and (score := case.shown_score):
            title = words.capital(words.map_title(score.card, self.kind is Heatmap.CANCER))
            name, most = words.capital(score.card.map_name), f"{score.scale_top:.2g}"
            marks.colour_bar(painter, area, colours.heat_colours(), name, "0", most)
        marks.text(painter, area, Align.AlignLeft | Align.AlignTop, title)
        if frame.is_rf:
            side = Align.AlignTop if self.display.probe_at_top else Align.AlignBottom
            marks.text(painter, area, Align.AlignHCenter | side, "Probe", theme.QUIET)
        if self.bag and self.hovered_roi is not None and self.display.overlays:
            left, top, width, height = self.bag.grid.box_mm(*self.bag.positions[self.hovered_roi])
            painter.setPen(marks.pen(_WHITE, 1.5))
            painter.drawRect(
                QRectF(self.to_screen((left, top)), self.to_screen((left + width, top + height)))
            )
            marks.text(painter, area, Align.AlignLeft | Align.AlignBottom, self.roi_text())


def _needle_path(needle: Needle | PaintedNeedle | None, frame: Frame) -> QPainterPath:
    whole = QPainterPath()
    if needle is None:
        return whole
    if isinstance(needle, PaintedNeedle):
        return marks.contour_path(needle.mask(frame.shape, frame.step), frame.step)
    whole.addRect(0, 0, *frame.extent)
    band = QPainterPath()
    band.addPolygon(marks.polygon(needle.outline_mm()))
    return whole.intersected(band)
