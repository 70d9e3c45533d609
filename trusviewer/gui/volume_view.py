"""Three linked planes and the 3D pane."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QGridLayout, QMenu, QWidget

from trusviewer.domain.shapes import Point
from trusviewer.gui.case_view import CaseView
from trusviewer.gui.edit_tools import Toolbox
from trusviewer.gui.slice_pane import SlicePane
from trusviewer.gui.stage_pane import StagePane
from trusviewer.session import calibration, wording
from trusviewer.session.session import Session


class VolumeView(CaseView):
    def __init__(self, session: Session, toolbox: Toolbox) -> None:
        super().__init__(session)
        self.panes = [SlicePane(session.display, toolbox, number) for number in range(3)]
        self.stage = StagePane(session)
        self._maximised: QWidget | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self._cells: list[SlicePane | StagePane] = [*self.panes, self.stage]
        for number, cell in enumerate(self._cells):
            self._grid.addWidget(cell, *divmod(number, 2))
            cell.double_clicked.connect(partial(self.toggle_maximised, cell))
        for pane in self.panes:
            pane.stepped.connect(partial(self._step_pane, pane))
            pane.picked.connect(partial(self._pick, pane))
            pane.hovered.connect(partial(self._hover, pane))
            pane.levels_dragged.connect(self._set_levels)
            pane.edge_clicked.connect(self._ask_side)
        self._arrange()
        self.setFocusProxy(self.panes[0])

    def _refresh(self) -> None:
        for cell in self._cells:
            cell.show_case(self._case)

    @property
    def active_pane(self) -> SlicePane:
        """The one that last had the mouse or the keyboard."""
        shown = [pane for pane in self.panes if not pane.isHidden()] or self.panes
        return next((pane for pane in shown if pane is self.focusWidget()), shown[0])

    def step(self, steps: int) -> None:
        self._step_pane(self.active_pane, steps)

    def reset_view(self) -> None:
        for cell in self._cells:
            cell.reset_view()

    def toggle_maximised(self, cell: QWidget | None = None) -> None:
        under_mouse = self.stage if self.stage.underMouse() else self.active_pane
        self._maximised = None if self._maximised else cell or under_mouse
        self._arrange()

    def _arrange(self) -> None:
        shown = [n for n, cell in enumerate(self._cells) if self._maximised in (None, cell)]
        for number, cell in enumerate(self._cells):
            cell.setVisible(number in shown)
        for line in (0, 1):
            self._grid.setRowStretch(line, int(any(n // 2 == line for n in shown)))
            self._grid.setColumnStretch(line, int(any(n % 2 == line for n in shown)))

    def _step_pane(self, pane: SlicePane, steps: int) -> None:
        if self._case and self._case.crosshair_xyz:
            index = list(self._case.crosshair_xyz)
            index[pane.plane.normal] += steps
            self._case.move_crosshair(tuple(index))

    def _pick(self, pane: SlicePane, across: float, down: float) -> None:
        if self._case:
            self._case.move_crosshair(pane.index_at((across, down)))

    def _hover(self, pane: SlicePane, point: Point | None) -> None:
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
            self._case.set_levels((low, high))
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
