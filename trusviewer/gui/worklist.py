"""The list of patients and their cases."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.session import Session


class Worklist(QTreeWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._items: dict[Case, QTreeWidgetItem] = {}
        self._cases: dict[int, Case] = {}
        self._patients: dict[str, QTreeWidgetItem] = {}
        self.setHeaderLabels(["Case", "Result"])
        self.setUniformRowHeights(True)
        self.setIndentation(12)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().resizeSection(1, self.fontMetrics().horizontalAdvance("cannot open") + 14)
        self.currentItemChanged.connect(self._choose)
        session.added.connect(self._add)
        session.selected.connect(self._follow)
        session.case_changed.connect(self._update)

    def _add(self, cases: list[Case]) -> None:
        for case in cases:
            patient, core = case.entry.patient, case.entry.core
            if patient not in self._patients:
                group = self._patients[patient] = QTreeWidgetItem(self, [patient or "Files"])
                group.setFlags(Qt.ItemFlag.ItemIsEnabled)
                group.setFirstColumnSpanned(True)
                group.setExpanded(True)
            if core and core.site:
                name = f"{core.site}  {core.grade or ''}"
            else:
                name = "Volume" if case.entry.source and case.title == patient else case.title
                name += f", {len(case.entry.cores)} cores" * bool(case.entry.cores)
            item = self._items[case] = QTreeWidgetItem(self._patients[patient], [name])
            self._cases[id(item)] = case

    def _update(self, case: Case) -> None:
        item, words = self._items[case], wording.status(case)
        item.setText(1, words)
        needed = self.fontMetrics().horizontalAdvance(words) + 14
        self.header().resizeSection(1, max(needed, self.header().sectionSize(1)))

    def _follow(self) -> None:
        if self._session.current:
            with QSignalBlocker(self):
                self.setCurrentItem(self._items[self._session.current])

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if case := self._cases.get(id(item)):
            self._session.select(case)
