"""The open biopsy's cores, a row each."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from trusviewer.domain.core import TARGET, MapKind
from trusviewer.gui.widgets.theme import plain_tip
from trusviewer.report import words
from trusviewer.report.biopsy_summary import CoreFindings
from trusviewer.session.session import Session

_COLUMNS = {
    "#": "00*",
    "Site": "R target",
    "Pathology": "",
    "mm": "10.5",
    "%": "88.8",
    "PRI-MUS": "PRI-MUS",
    "Model": "> 0.99",
}
"""Each column's heading, with the widest text that it must hold."""
_SHORT = {"Right ": "R ", "Left ": "L ", "anterior": "ant", "posterior": "post", " sector": ""}


class CoreTableView(QTreeWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._ids: list[str] = []
        self._shown: object = None
        self.setHeaderLabels(list(_COLUMNS))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        header = self.header()
        header.setMinimumSectionSize(20)
        header.setStretchLastSection(False)
        for column, widest in enumerate(_COLUMNS.values()):
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 9)
        header.setSectionResizeMode(2, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(6, QHeaderView.ResizeMode.ResizeToContents)  # "not scored"
        self.currentItemChanged.connect(self._choose)
        self.itemDoubleClicked.connect(lambda: session.reader.swap_view())

    def refresh(self) -> None:
        reader = self._session.reader
        rows = reader.sheet.rows if reader.sheet else ()
        kind = reader.sheet.map_kind if reader.sheet else MapKind.TWELVE_CORE
        shown = [(_cells(row, kind), _tip(row, kind), row.core.positive) for row in rows]
        self._ids = [row.core.key for row in rows]
        with QSignalBlocker(self):
            # Rows are rewritten and not replaced, since a click on one may be what led here.
            while self.topLevelItemCount() > len(rows):
                self.takeTopLevelItem(len(rows))
            for index, (cells, tip, positive) in enumerate(shown if shown != self._shown else ()):
                item, font = self.topLevelItem(index) or QTreeWidgetItem(self), QFont(self.font())
                font.setBold(positive)
                item.setFont(2, font)
                for column, text in enumerate(cells):
                    item.setText(column, text)
                    item.setToolTip(column, plain_tip(tip))
            self._shown = shown
            if reader.core_key and (chosen := self.topLevelItem(self._ids.index(reader.core_key))):
                self.setCurrentItem(chosen)
            else:
                self.selectionModel().clear()
        self.setVisible(bool(rows))

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self._session.reader.choose(self._ids[self.indexOfTopLevelItem(item)])


def _cells(row: CoreFindings, kind: MapKind) -> list[str]:
    core, suggested = row.core, row.suggested_site(kind)
    target = f"{core.side} target" if core.side else TARGET
    return [
        f"{row.number}*" if row.note or words.as_listed(row) else str(row.number),
        _short(f"{suggested}?" if suggested else target if core.targeted else core.site),
        words.pathology(row).replace("Cancer, ungraded", "Cancer"),
        words.number(core.cancer_length_mm),
        f"{core.involvement_percent:.3g}" if core.involvement_percent else "",
        " ".join(str(each.score) for each in row.pri_mus),
        words.score(row),
    ]


def _short(site: str) -> str:
    """A transperineal sector in the few letters that its column holds: `R ant`."""
    for long, short in _SHORT.items():
        site = site.replace(long, short)
    return site


def _tip(row: CoreFindings, kind: MapKind) -> str:
    lines = (
        f"{row.core.site_in_words}  {words.pathology(row)}",
        words.as_listed(row),
        words.placing(row, kind),
        "" if row.located else "No coordinates: on the map only",
        row.note,
    )
    return "\n".join(filter(None, lines))
