"""What stands in place of an image: a notice and, with nothing open, the ways to begin."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from trusviewer.gui.shell.recent import RecentStudies
from trusviewer.gui.widgets.controls import button_for, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session import wording
from trusviewer.session.case import Case

_WAYS = {
    "open": "Open files or a study…",
    "folder": "Open a folder…",
    "demo": "Open the demo patient",
}


class Welcome(QWidget):
    def __init__(self, notice: Text, actions: dict[str, QAction], recent: RecentStudies) -> None:
        super().__init__()
        self._notice, self._recent = notice, recent
        notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.buttons = {name: button_for(words, actions[name]) for name, words in _WAYS.items()}
        self.studies: list[QPushButton] = []
        self._heading = QLabel("Recent studies")
        self._heading.setProperty("role", "heading")
        self._ways = QWidget()
        self._list = QVBoxLayout(self._ways)
        self._list.setSpacing(2)
        self._list.addWidget(row_of(*self.buttons.values()))
        self._list.addWidget(self._heading)
        column = QVBoxLayout(self)
        column.addStretch()
        column.addWidget(notice)
        column.addWidget(self._ways, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addStretch()
        recent.changed.connect(self._list_studies)
        self._list_studies()

    def show_case(self, case: Case | None) -> None:
        self._notice.setText(wording.notice(case))
        self._ways.setVisible(case is None)

    def _list_studies(self) -> None:
        for button in self.studies:
            button.hide()
            button.deleteLater()
        self.studies = [button_for(action.text(), action) for action in self._recent.studies]
        for button, action in zip(self.studies, self._recent.studies, strict=True):
            button.setProperty("role", "link")
            button.setToolTip(action.toolTip())
            button.setCursor(Qt.CursorShape.PointingHandCursor)
            self._list.addWidget(button)
        self._heading.setVisible(bool(self.studies))
