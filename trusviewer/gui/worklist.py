"""The list of patients and their cases."""

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import QApplication, QHeaderView, QTreeWidget, QTreeWidgetItem

from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.session import Session

_EXTENDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


class Worklist(QTreeWidget):
    """A click opens a case. With Ctrl or Shift it only adds to the selection."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._items: dict[Case, QTreeWidgetItem] = {}
        self._cases: dict[int, Case] = {}
        self.setHeaderLabels(["Case", "Result", "Review"])
        self.setUniformRowHeights(True)
        self.setIndentation(8)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, widest in ((1, "114.1 mL"), (2, "no needle")):
            self.header().resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 10)
        self.currentItemChanged.connect(self._choose)
        session.listed.connect(self._fill)
        session.selected.connect(self._follow)
        session.case_changed.connect(self._update)

    def chosen(self) -> list[Case]:
        return [case for case, item in self._items.items() if item.isSelected()]

    def item_of(self, case: Case) -> QTreeWidgetItem:
        return self._items[case]

    def _fill(self) -> None:
        with QSignalBlocker(self):
            self.clear()
        self._items, groups = {}, {}
        for case in self._session.cases:
            patient = case.entry.patient
            if patient not in groups:
                groups[patient] = QTreeWidgetItem([patient or "Files"])
                groups[patient].setFlags(Qt.ItemFlag.ItemIsEnabled)
            self._items[case] = QTreeWidgetItem(groups[patient], wording.worklist_row(case))
        self._cases = {id(item): case for case, item in self._items.items()}
        self.addTopLevelItems(list(groups.values()))
        for group in groups.values():
            group.setFirstColumnSpanned(True)
        self.expandAll()
        self._follow()

    def _update(self, case: Case) -> None:
        if item := self._items.get(case):
            for column, words in enumerate(wording.worklist_row(case)):
                item.setText(column, words)

    def _follow(self) -> None:
        if self._session.current in self._items:
            with QSignalBlocker(self):
                self.setCurrentItem(
                    self._items[self._session.current],
                    0,
                    QItemSelectionModel.SelectionFlag.ClearAndSelect
                    | QItemSelectionModel.SelectionFlag.Rows,
                )

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if (
            case := self._cases.get(id(item))
        ) and not QApplication.keyboardModifiers() & _EXTENDING:
            self._session.select(case)
