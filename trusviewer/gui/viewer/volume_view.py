"""Three linked planes, the 3D pane and any native frame; below them, the selected core."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QSizePolicy, QWidget

from trusviewer.domain.shapes import Point
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer.case_view import CaseView
from trusviewer.gui.viewer.figure_view import NeedlePane
from trusviewer.gui.viewer.frame_pane import FramePane
from trusviewer.gui.viewer.native_pane import NativeView
from trusviewer.gui.viewer.pane_layouts import COLUMNS, Rows, rows_of
from trusviewer.gui.viewer.plane_holder import PlaneHolder
from trusviewer.gui.viewer.slice_pane import SlicePane
from trusviewer.gui.viewer.view3d import View3D
from trusviewer.gui.viewer.volume_pane import VolumePane
from trusviewer.session import wording
from trusviewer.session.editing import calibration
from trusviewer.session.session import Session
from trusviewer.session.view import scene3d, sweep_frames, sweep_layers
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.display import Layout, Tool
from trusviewer.session.view.layers import Layer, RoiLayer, for_figures, with_one_map

_THREE_ROWS_PIXELS = 500


class VolumeView(CaseView):
    def __init__(self, session: Session, toolbox: Toolbox) -> None:
        super().__init__(session)
        self.panes = [SlicePane(session.display, toolbox, number) for number in range(3)]
        self.holders = [
            PlaneHolder(pane, "Slice", colour)
            for pane, colour in zip(self.panes, scene3d.PLANES, strict=True)
        ]
        self.stage, self.native = View3D(session), NativeView(session, toolbox)
        self.needle, self.frame = (
            NeedlePane(session),
            FramePane(session.display, Toolbox(None)),
        )
        self.frame.double_clicked.connect(session.reader.swap_view)
        self.frame.setToolTip("Double-click, or press W, to open this frame")
        self._cutting: list[VolumePane] = [self.native.pane, *self.panes]
        self._toolbox = toolbox
        self._layout: object = None
        self._tracked: tuple[object, bool] = None, False
        """The case on show, and whether it had needles before the stroke, or a sweep's tool."""
        self._maximised: QWidget | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self._cells: list[VolumePane | View3D | NeedlePane] = [
            self.native.pane,
            *self.panes,
            self.stage,
            self.needle,
        ]
        for cell in self._cells:
            cell.double_clicked.connect(partial(self.toggle_maximised, cell))
        for plane, holder in zip(self.panes, self.holders, strict=True):
            holder.slider.valueChanged.connect(partial(self._go_to, plane))
            plane.stepped.connect(partial(self._step_pane, plane))
            plane.picked.connect(partial(self._pick, plane))
        for pane in self._cutting:
            pane.hovered.connect(partial(self._hover, pane))
            pane.levels_dragged.connect(self._set_levels)
            pane.edge_clicked.connect(self._ask_side)
            pane.track_clicked.connect(self._choose)
        self._laid_out = self.native, *self.holders, self.stage, self.needle, self.frame
        for widget in self._laid_out:
            widget.setParent(self)
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        for column in range(COLUMNS):
            self._grid.setColumnStretch(column, 1)
        self._arrange()

    def _show_planes(self, only_moved: bool) -> list[Layer]:
        """Show the case's layers in the three planes, and return those for the other panes."""
        reader = self._session.reader
        layers = layers_of(self._case, self._session.display, reader.sheet, reader.core_key)
        in_planes = with_one_map(layers)
        self.native.show_case(self._case, in_planes)
        if self._case and self._case.sweep:
            frame = sweep_frames.canvas_of(self._case)
            in_planes = sweep_layers.around(frame, self._session.display.overlays) + in_planes
        for pane, holder in zip(self.panes, self.holders, strict=True):
            pane.show_case(self._case, in_planes, only_moved)
            if pane.case and (volume := pane.case.volume):
                holder.slider.show_place(pane.canvas.index, volume.grid.size_xyz[pane.plane.normal])
        return for_figures(layers)

    def _moved(self) -> None:
        """Follow one step of a drag or a scroll, repainting no more than is needed."""
        layers = self._show_planes(only_moved=True)
        self.stage.follow(layers)
        self.needle.follow(layers)

    def _refresh(self) -> None:
        reader, layers = self._session.reader, self._show_planes(only_moved=False)
        self.stage.show_case(self._case, layers)
        self.needle.show_case(self._case, layers)
        frame = reader.frame_case if self._case else None
        if frame:
            self.frame.notice = "Its frame cannot be read" if frame.load_error else "Loading…"
        else:
            self.frame.notice = "No frame of this core" if reader.core_key else ""
        sweep = self._case and self._case.sweep
        self.frame.probe_at_top = sweep.geometry.probe_at_top if sweep else None
        # The inset is too small for the ROI grid, or for a second outline.
        inset = with_one_map(layers_of(frame, self._session.display))
        inset = [each for each in inset if each.key != "other gland"]
        self.frame.show_case(frame, [each for each in inset if not isinstance(each, RoiLayer)])
        self._arrange()

    def _choose(self, core_key: str) -> None:
        self._session.reader.choose(core_key, aim=not (self._case and self._case.has_image))

    @property
    def active_pane(self) -> VolumePane:
        """The plane or native frame that last had the mouse or the keyboard."""
        shown = [pane for pane in self._cutting if pane.isVisibleTo(self)] or self.panes
        return next((pane for pane in shown if pane is self.focusWidget()), shown[0])

    def step(self, steps: int) -> None:
        self.active_pane.stepped.emit(steps)

    def reset_view(self) -> None:
        self._turn_upright()
        for cell in (*self._cells, self.frame):
            cell.reset_view()

    def toggle_maximised(self, cell: QWidget | None = None) -> None:
        in_use = next((each for each in self._cells if each.hasFocus()), self.active_pane)
        self._maximised = None if self._maximised else cell or in_use
        self._arrange()

    def lay_out(self, layout: Layout) -> None:
        self._maximised, self._session.display.layout = None, layout
        self._arrange()

    def _arrange(self) -> None:
        """Lay out the panes. Needles or frames bring a third row, but never during a stroke."""
        case = self._case
        resliced = bool(
            case and (case.has_image or case.is_rebuilding) and case.biopsy and case.biopsy.cores
        )
        framed = bool(case and case.biopsy and case.biopsy.frames)
        swept = bool(case and (case.sweep or case.is_rebuilding))
        held = self._toolbox.drawing or (swept and self._session.display.tool is Tool.NEEDLE)
        if case and not (held and self._tracked[0] is case):
            self._tracked = case, bool(case.tracks)
        resliced = resliced and (framed or self._tracked[1])
        absent = {self.needle: not resliced or (swept and framed), self.native.pane: not swept}
        if self._maximised and absent.get(self._maximised):
            self._maximised = None
        low, chosen = self.height() < _THREE_ROWS_PIXELS, self._session.display.layout
        layout = resliced, framed, swept, self._maximised, chosen, low
        if layout == self._layout:
            return
        self._layout = layout
        below = [w for w, on in ((self.needle, resliced), (self.frame, framed)) if on]
        rows, had_keys = self._rows(swept, below, low), any(cell.hasFocus() for cell in self._cells)
        shown = [widget for _, row in rows for widget in row]
        for cell in self._laid_out:
            self._grid.removeWidget(cell)
            if cell not in shown:
                cell.hide()
        for line in range(3):
            height, row = rows[line] if line < len(rows) else (0, {})
            self._grid.setRowStretch(line, height)
            for (widget, width), end in zip(row.items(), accumulate(row.values()), strict=True):
                self._grid.addWidget(widget, line, end - width, 1, width)
                widget.show()
        cells = [cell for cell in self._cells if cell.isVisibleTo(self)]
        self.setFocusProxy(cells[0])
        if had_keys and not any(cell.hasFocus() for cell in cells):
            self.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _rows(self, swept: bool, below: Sequence[QWidget], low: bool) -> Rows:
        if whole := self._maximised:
            holder = next(w for w in self._laid_out if w is whole or w.isAncestorOf(whole))
            return [(1, {holder: COLUMNS})]
        native = self.native if swept else None
        return rows_of(self._session.display.layout, self.holders, self.stage, native, below, low)

    def _step_pane(self, pane: SlicePane, steps: int) -> None:
        self._go_to(pane, pane.canvas.index + steps)

    def _go_to(self, pane: SlicePane, place: int) -> None:
        if self._case and self._case.view.crosshair_xyz:
            index = list(self._case.view.crosshair_xyz)
            index[pane.plane.normal] = place
            self._case.move_crosshair(tuple(index))

    def _pick(self, pane: SlicePane, across: float, down: float) -> None:
        if self._case:
            self._case.move_crosshair(pane.index_at((across, down)))

    def _hover(self, pane: VolumePane, point: Point | None) -> None:
        volume, words = self._case and self._case.volume, ""
        if volume and point:
            index = pane.index_at(point)
            if all(
                0 <= each < size for each, size in zip(index, volume.grid.size_xyz, strict=True)
            ):
                words = wording.position(volume, index)
        self.position_changed.emit(words)

    def _set_levels(self, low: float, high: float) -> None:
        if self._case:
            self._case.view.set_levels((low, high))
            self.position_changed.emit(f"Window {high - low:.4g}, level {(low + high) / 2:.4g}")

    def _ask_side(self, axis: int, high_end: bool, where: QPoint) -> None:
        case = self._case
        if case is None or case.volume is None:
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("This edge is toward:").setEnabled(False)
        for letter, side in wording.SIDES.items():
            named = case.volume.orientation.naming(axis, high_end, letter)
            menu.addAction(side, partial(calibration.set_orientation, self._session, case, named))
        menu.popup(where)
