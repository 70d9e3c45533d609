"""Lists a study's imports and moves, each with what it did, and undoes one."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QPlainTextEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from trusviewer.gui.widgets.controls import button, line_of, resize_within_screen
from trusviewer.report.words import when
from trusviewer.session.loading import changes
from trusviewer.session.session import Session
from trusviewer.study import wording
from trusviewer.study.imports import Import
from trusviewer.study.study import Study


class ImportsDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, imports: Sequence[Import]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Imports and moves")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._imports = session, imports[::-1]
        self.list, self.details = QTreeWidget(), QPlainTextEdit(readOnly=True)
        self.list.setHeaderLabels(["No.", "When", "By", "What"])
        self.list.setRootIsDecorated(False)
        for each in self._imports:
            title = f"{each.title} (undone)" if each.undone else each.title
            QTreeWidgetItem(self.list, [str(each.id), when(each.time), each.author, title])
        for column in range(3):
            self.list.resizeColumnToContents(column)
        self.undo, close = button("Undo this one", self._undo), button("Close", self.reject)
        self.undo.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(self.list, 1)
        layout.addWidget(self.details, 1)
        layout.addLayout(line_of(None, self.undo, close))
        resize_within_screen(self, 760, 520)
        self.list.currentItemChanged.connect(self._show)
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)
        self._show()

    @property
    def _chosen(self) -> Import | None:
        row = self.list.currentIndex().row()
        return self._imports[row] if row >= 0 else None

    def _show(self) -> None:
        chosen = self._chosen
        self.undo.setEnabled(bool(chosen and not chosen.undone))
        lines = wording.listed(chosen.changes, self._session.settings.blinded) if chosen else []
        self.details.setPlainText(
            "\n".join(lines) if chosen else "This study has no imports on record."
        )

    def _undo(self) -> None:
        if chosen := self._chosen:
            changes.undo_import(self._session, chosen.id)
            self.accept()


def show_imports(parent: QWidget, session: Session) -> None:
    def read(study: Study) -> list[Import]:
        return study.imports() if study.path.is_file() else []

    changes.read_study(session, read, lambda found: ImportsDialog(parent, session, found).open())
