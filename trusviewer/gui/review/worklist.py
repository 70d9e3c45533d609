"""The list of examinations, each with its images under it; and its search and filter."""

from collections.abc import Iterator

from PySide6.QtCore import QItemSelectionModel, QRect, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from trusviewer.gui.review.worklist_rows import Index, TwoLineCell, paint_thumbnail, paint_words
from trusviewer.gui.widgets.controls import Choice
from trusviewer.gui.widgets.theme import plain_tip
from trusviewer.session import wording
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case, Change
from trusviewer.session.review import listing
from trusviewer.session.review.previews import Previews
from trusviewer.session.session import Session

_EXTENDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
_AT_REST_MS = 250
"""How long rows stay in sight before their images are read for thumbnails and volumes."""


class WorklistView(QTreeWidget):
    """A click opens a case. With Ctrl or Shift it only adds to the selection.

    An edit changes its row in place. Rows move only when the search, filter or sorting changes.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._lines: dict[Biopsy[Case], listing.WorklistLine] = {}
        self._rows: dict[Biopsy[Case], QTreeWidgetItem] = {}
        self._children: dict[Case, QTreeWidgetItem] = {}
        self._cases: dict[int, Case] = {}
        self.setHeaderLabels(listing.COLUMNS)
        self.setUniformRowHeights(True)
        self.setIndentation(10)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setItemDelegate(TwoLineCell(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.previews = Previews(session.worklist, session.tasks)
        self.previews.arrived.connect(self._preview_arrived)
        self._at_rest = QTimer(self, singleShot=True, interval=_AT_REST_MS)
        self._at_rest.timeout.connect(self._read_preview)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, widest in ((1, "Grade"), (2, "not scored"), (3, "no needle")):
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 9)
        header.setSectionsClickable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._arrange)

        self.search = QLineEdit(placeholderText="Search (Ctrl+F)", clearButtonEnabled=True)
        self.search.setAcceptDrops(False)
        self.kind, self.bar = Choice(), QWidget()
        self.kind.addItems(list(listing.FILTERS))
        row = QHBoxLayout(self.bar)
        row.setContentsMargins(2, 2, 2, 2)
        row.addWidget(self.search, 1)
        row.addWidget(self.kind)
        self.search.textChanged.connect(self._arrange)
        self.search.returnPressed.connect(self._open_first)
        self.kind.currentIndexChanged.connect(self._arrange)

        self.currentItemChanged.connect(self._choose)
        self.itemExpanded.connect(self._unfold)
        session.worklist.listed.connect(self._fill)
        session.worklist.selected.connect(self._follow)
        session.worklist.case_changed.connect(self._case_changed)
        session.reader.changed.connect(self._update_all_of)

    def chosen(self) -> list[Case]:
        picked = {self._cases[id(item)] for item in self.selectedItems()}
        return [case for case in self._session.cases if case in picked]

    def item_of(self, case: Case) -> QTreeWidgetItem:
        """A biopsy's own row stands for its first image, until it is unfolded."""
        assert case.biopsy is not None
        row = self._rows[case.biopsy.lead]
        if case is not case.biopsy.lead.main or case.entry.core:
            self._unfold(row)
        return self._children.get(case, row)

    def sort_by(self, column: int) -> None:
        """Sort by a column. Sorting by the same column again reverses the order."""
        header, orders = self.header(), Qt.SortOrder
        again = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (
            column,
            orders.AscendingOrder,
        )
        header.setSortIndicator(column, orders.DescendingOrder if again else orders.AscendingOrder)

    def why_found(self, item: QTreeWidgetItem) -> str:
        """Where the search found its words, if that was not in the row's name."""
        biopsy, words = self._cases[id(item)].biopsy, self.search.text().casefold().split()
        line = self._lines.get(biopsy.lead) if words and biopsy and not item.parent() else None
        return line.why_found(words) if line else ""

    def drawRow(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().drawRow(painter, option, index)
        item = self.itemFromIndex(index)
        case, sought = self._cases[id(item)], self.search.text().split()
        preview, header = case.view.preview, self.header()
        if self.previews.lacks(case) and not self._at_rest.isActive():
            self._at_rest.start()
        row = self.visualRect(index.sibling(index.row(), 0))
        row.setRight(self.viewport().width())
        flipped = bool(preview and preview.is_rf and not self._session.display.probe_at_top)
        room = paint_thumbnail(painter, row, preview, flipped)
        upper = QRect(room.left(), room.top(), room.width(), room.height() // 2)
        lower, quiet = upper.translated(0, upper.height() + 1), not item.isSelected()
        rest = paint_words(painter, upper, item.text(0), sought=sought)
        detail = listing.case_detail(case, item.text(listing.COLUMNS.index("Result")))
        why = self.why_found(item)
        if self.fontMetrics().horizontalAdvance(why) > rest.width():  # It takes the lower line.
            paint_words(painter, lower, why, quiet, sought)
            return
        paint_words(painter, rest, why, quiet, sought)
        for column in range(self.columnCount()):
            start = header.sectionPosition(column)
            lower.setLeft(max(start + 3, room.left()))
            lower.setRight(start + header.sectionSize(column))
            paint_words(
                painter, lower, item.text(column) if column else detail, quiet and not column
            )

    def _in_sight(self) -> Iterator[Case]:
        item = self.itemAt(self.viewport().width() // 2, 0) if self.isVisible() else None
        while item and self.visualItemRect(item).top() < self.viewport().height():
            yield self._cases[id(item)]
            item = self.itemBelow(item)

    def _read_preview(self) -> None:
        if self.previews.read_one_of(self._in_sight()):
            self._at_rest.start()

    def _preview_arrived(self, case: Case) -> None:
        self._update_case(case)
        self.viewport().update()
        self._read_preview()

    def _fill(self) -> None:
        with QSignalBlocker(self):
            self.clear()
        leads = (each for each in self._session.worklist.biopsies if each.lead is each)
        self._lines = {biopsy: listing.WorklistLine(biopsy) for biopsy in leads}
        self._rows, self._children, self._cases = {}, {}, {}
        for biopsy, line in self._lines.items():
            self._rows[biopsy] = row = QTreeWidgetItem(line.cells)
            row.setToolTip(0, plain_tip(line.name))
            _tip_volume(row, biopsy.main)
            self._cases[id(row)] = biopsy.main
            if len(line.cases) > 1:
                row.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        self._arrange()

    def _arrange(self) -> None:
        header = self.header()
        lines = listing.arranged(
            self._lines.values(),
            self.search.text(),
            self.kind.currentText(),
            header.sortIndicatorSection(),
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )
        with QSignalBlocker(self):
            self.selectionModel().clear()
            self.invisibleRootItem().takeChildren()
            self.addTopLevelItems([self._rows[line.biopsy] for line in lines])
        self._session.worklist.order = [case for line in lines for case in line.cases]
        some = f"{len(lines):,} of " if len(lines) < len(self._lines) else ""
        self.headerItem().setText(0, f"Case ({some}{len(self._lines):,})")
        self._follow()

    def _unfold(self, row: QTreeWidgetItem) -> None:
        """Images' rows are made when they are first shown, so a large study lists at once."""
        biopsy = self._cases[id(row)].biopsy
        if biopsy and len(cases := biopsy.examination_cases) > 1 and not row.childCount():
            for case in cases:
                self._children[case] = item = QTreeWidgetItem(row, listing.case_cells(case))
                _tip_volume(item, case)
                self._cases[id(item)] = case

    def _case_changed(self, case: Case, change: Change) -> None:
        if change is not Change.VIEW:
            self._update_case(case)
            self.viewport().update()

    def _update_case(self, case: Case) -> None:
        if item := self._children.get(case):
            _write(item, listing.case_cells(case))
            _tip_volume(item, case)
        if case.biopsy:
            self._update_row(case.biopsy.lead)

    def _update_row(self, lead: Biopsy[Case]) -> None:
        if row := self._rows.get(lead):
            self._lines[lead] = line = listing.WorklistLine(lead)
            _write(row, line.cells)
            _tip_volume(row, lead.main)

    def _update_all_of(self, biopsy: Biopsy[Case]) -> None:
        for case in biopsy.cases:
            self._update_case(case)
        for other in biopsy.of_patient:  # Whether it is an upgrade may have changed.
            if other.cores:
                self._update_row(other)

    def _follow(self) -> None:
        case, flags = self._session.current, QItemSelectionModel.SelectionFlag
        lead = case.biopsy.lead if case and case.biopsy else None
        if case and lead and lead in self._rows and self._rows[lead].treeWidget():
            item, row = self.item_of(case), self._rows[lead]
            folded = case is lead.main and not (row.isExpanded() or case.entry.core)
            item = row if folded else item
            if (clicked := self.currentItem()) and self._cases.get(id(clicked)) is case:
                item = clicked
            with QSignalBlocker(self):
                self.setCurrentItem(item, 0, flags.ClearAndSelect | flags.Rows)
            self.scrollToItem(item)

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        case = self._cases.get(id(item))
        if case and not QApplication.keyboardModifiers() & _EXTENDING:
            self._session.select(case)

    def _open_first(self) -> None:
        """Open the first examination that was found, at the image that the words name."""
        if (order := self._session.worklist.order) and (biopsy := order[0].biopsy):
            line, words = self._lines[biopsy.lead], self.search.text().casefold().split()
            words = [word for word in words if word not in line.name.casefold()]

            def words_held(case: Case) -> int:
                names = f"{case.title} {case.scan.export_name}".casefold()
                return sum(word in names for word in words)

            self._session.select(max(line.cases, key=words_held))
            self.setFocus()


def _tip_volume(item: QTreeWidgetItem, case: Case) -> None:
    """The Result column has no room for what qualifies a volume, such as a probe's radius."""
    item.setToolTip(listing.COLUMNS.index("Result"), wording.gland_volume(case))


def _write(item: QTreeWidgetItem, cells: list[str]) -> None:
    for column, words in enumerate(cells):
        item.setText(column, words)
