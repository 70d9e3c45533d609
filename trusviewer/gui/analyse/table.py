"""The table of selected cases, and the bar that says what they are."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QColor
from PySide6.QtWidgets import QCheckBox, QLabel, QTableView, QVBoxLayout, QWidget

from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.columns import Column
from trusviewer.gui.widgets import theme
from trusviewer.gui.widgets.controls import Choice, button_for, line_of
from trusviewer.metrics.resampling import Flags, Rows
from trusviewer.session.analysis.selection import EVERYTHING
from trusviewer.session.analysis.state import Analysis

Index = QModelIndex | QPersistentModelIndex
Role, Align = Qt.ItemDataRole, Qt.AlignmentFlag
_TOP = QModelIndex()
_TEXT, _COLOUR, _TIP, _ALIGNMENT = (
    role.value
    for role in (Role.DisplayRole, Role.ForegroundRole, Role.ToolTipRole, Role.TextAlignmentRole)
)
_RIGHT, _LEFT_OUT = Align.AlignRight | Align.AlignVCenter, QColor(theme.WARNING)


class Cells(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.columns: list[Column] = []
        self.rows: Rows = np.empty(0, np.intp)
        self._counted: Flags = np.empty(0, bool)

    def show(self, columns: list[Column], rows: Rows, counted: Flags) -> None:
        self.beginResetModel()
        self.columns, self.rows, self._counted = columns, rows, counted
        self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _TEXT) -> Any:
        if role == _TEXT:
            return self.columns[index.column()].text(self.rows[index.row()])
        if role == _ALIGNMENT:
            return _RIGHT if self.columns[index.column()].labels is None else None
        if role == _COLOUR:
            return None if self._counted[self.rows[index.row()]] else _LEFT_OUT
        return (
            theme.plain_tip(text) if role == _TIP and len(text := self.data(index)) > 20 else None
        )

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _TEXT) -> Any:
        across = role == _TEXT and orientation == Qt.Orientation.Horizontal
        return self.columns[section].title if across else None


class CaseTable(QWidget):
    def __init__(self, analysis: Analysis, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._analysis, self._selection = analysis, analysis.selection
        self.cells, self.view, self.showing, self.count = (
            Cells(),
            QTableView(),
            Choice(26),
            QLabel(),
        )
        self._picks = [EVERYTHING]
        self.confine = QCheckBox("Score these only")
        self.confine.setToolTip("Confine every number and chart to the cases that are listed now")
        self.confine.clicked.connect(self._confine)
        self.showing.activated.connect(lambda n: self._selection.choose(self._picks[n]))
        self._syncing = False
        view, header = self.view, self.view.horizontalHeader()
        view.setModel(self.cells)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.setWordWrap(False)
        view.setShowGrid(False)
        view.setTabKeyNavigation(False)
        view.verticalHeader().hide()
        view.verticalHeader().setMinimumSectionSize(10)
        view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(lambda n: self._selection.sort_by(self.cells.columns[n].key))
        view.selectionModel().currentRowChanged.connect(self._moved)
        view.doubleClicked.connect(lambda _: actions["review"].trigger())
        self.buttons = {
            name: button_for(text, actions[name])
            for name, text in (("all", "All"), ("review", "Annotate"), ("train", "Train on these…"))
        }
        self.showing.setMinimumWidth(90)
        for each in self.buttons.values():
            each.setMinimumWidth(each.sizeHint().width())
        everything, *sending = self.buttons.values()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(
            line_of(self.showing, everything, self.count, None, self.confine, *sending)
        )
        column.addWidget(view, 1)

    def _confine(self, on: bool) -> None:
        self._analysis.set_rules(scope=self._selection.flags if on else None)

    def _moved(self, index: QModelIndex) -> None:
        if not self._syncing:
            self._selection.go_to(index.row())

    def refresh(self, assessment: Assessment) -> None:
        selection, cells = self._selection, self.cells
        self._syncing = True
        if selection.rows is not cells.rows:
            # A column of words that are all blank says nothing.
            columns = [c for c in selection.columns if c.labels is None or _has_words(c)]
            resized = [(c.key, c.labels) for c in columns] != [
                (c.key, c.labels) for c in cells.columns
            ]
            cells.show(columns, selection.rows, assessment.sample.counted)
            for n, column in enumerate(columns if resized else ()):
                self.view.setColumnWidth(n, self._width(column))
            self._refresh_bar(assessment)
        place, old = selection.place, self.view.currentIndex()
        if place is not None and place != old.row():
            across = self.view.horizontalScrollBar().value()
            self.view.setCurrentIndex(cells.index(place, max(old.column(), 0)))
            self.view.horizontalScrollBar().setValue(across)
        self.count.setText(f"{0 if place is None else place + 1:,} of {len(selection.rows):,}")
        self._syncing = False

    def _width(self, column: Column) -> int:
        measure = self.fontMetrics().horizontalAdvance
        longest = max(column.labels or ["+0.000"], key=len)
        # Another of as many letters may be wider, and measuring 60,000 would be slow.
        return min(max(round(1.1 * measure(longest)) + 12, measure(column.title) + 22), 240)

    def _refresh_bar(self, assessment: Assessment) -> None:
        selection, keys = self._selection, [column.key for column in self.cells.columns]
        self._picks = selection.named()
        if selection.pick.label not in [pick.label for pick in self._picks]:
            self._picks.insert(0, selection.pick)
        names = [pick.label for pick in self._picks]
        self.showing.offer(names, names.index(selection.pick.label))
        self.confine.setChecked(assessment.rules.scope is not None)
        key, falling = selection.sort or ("", False)
        order = Qt.SortOrder.DescendingOrder if falling else Qt.SortOrder.AscendingOrder
        self.view.horizontalHeader().setSortIndicator(keys.index(key) if key in keys else -1, order)


def _has_words(column: Column) -> bool:
    blank = [*(column.labels or ()), ""].index("") if len(column.labels or ()) < 20 else -1
    return bool((column.values != blank).any())
