"""The Help menu: the sheet of keys, the error log, and what this program is."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import (
    QDialog,
    QLineEdit,
    QMainWindow,
    QMenu,
    QMessageBox,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from trusviewer import __version__
from trusviewer.faults import log_path
from trusviewer.gui.widgets.icons import keys_of, words_of

_ABOUT = f"""TRUS Viewer {__version__}

Research software. It is not a medical device, and is not for diagnosis or treatment."""
_MOUSE = {
    "Slice or frame; in 3D, zoom": "Wheel",
    "Window and level, or the tool in use; in 3D, turn": "Left drag",
    "Pan": "Middle drag, or Shift + left drag",
    "Zoom": "Right drag, or Ctrl + wheel",
    "Move the crosshair": "Click, or Shift + move",
    "Choose a core": "Click its track",
    "Maximise or restore the pane; close a polygon": "Double-click",
}


class ShortcutSheet(QDialog):
    """Lists the keys. It reads them from the menus, so that it cannot differ from them."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Keys and mouse")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setAlternatingRowColors(True)
        self._sections = {"Mouse": list(_MOUSE.items())}
        for title in window.menuBar().actions():
            if title.isVisible():
                self._sections[words_of(title)] = list(_keyed(title))
        column = QVBoxLayout(self)
        column.addWidget(self.search)
        column.addWidget(self.tree)
        self.search.textChanged.connect(self._list)
        self._list("")
        self.tree.setColumnWidth(0, self.tree.sizeHintForColumn(0) + 24)
        self.resize(680, window.height() * 5 // 6)

    def _list(self, sought: str) -> None:
        self.tree.clear()
        (bold := self.font()).setBold(True)
        for title, rows in self._sections.items():
            if found := [r for r in rows if sought.casefold() in " ".join([title, *r]).casefold()]:
                section = QTreeWidgetItem(self.tree, [title])
                section.setFont(0, bold)
                section.addChildren([QTreeWidgetItem(row) for row in found])
        self.tree.expandAll()


def _keyed(parent: QAction, path: str = "") -> Iterator[tuple[str, str]]:
    menu = QMenu.menuInAction(parent)
    for action in menu.actions() if menu else ():
        if keys := keys_of(action):
            yield path + words_of(action), keys
        yield from _keyed(action, f"{words_of(action)}: ")


def show_keys(window: QMainWindow) -> None:
    sheet = window.findChild(ShortcutSheet) or ShortcutSheet(window)
    sheet.show()
    sheet.activateWindow()


def show_log(say: Callable[[str], None]) -> None:
    path = log_path()
    if not path.exists():
        say("No error has been logged")
        return
    say(f"The error log is {path}")
    QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent))


def about(window: QMainWindow) -> None:
    QMessageBox.about(window, "TRUS Viewer", _ABOUT)
