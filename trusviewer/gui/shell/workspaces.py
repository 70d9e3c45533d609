"""The window's workspaces, and the tabs that choose between them."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

if TYPE_CHECKING:
    from trusviewer.gui.shell.window import Window

REVIEW = "Review"
_SHOWS_PATHOLOGY = "Analyse"
_MODULES = {
    "Analyse": "trusviewer.gui.analyse.workspace",
    "Train": "trusviewer.gui.train.workspace",
}
"""Each has a `Workspace(window)`, imported when it is first shown so that the window opens fast."""
NAMES = (REVIEW, *_MODULES)


class Workspaces(QStackedWidget):
    def __init__(self, window: "Window", review: QWidget, changed: Callable[[], None]) -> None:
        super().__init__()
        self._window, self._pages, self._changed = window, {REVIEW: review}, changed
        self.addWidget(review)
        self.tabs = QTabBar()
        self.tabs.setDrawBase(False)
        for name in NAMES:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(lambda index: self.open(NAMES[index]))
        window.session.settings_changed.connect(self._keep_blind)

    def _keep_blind(self) -> None:
        if self.name == _SHOWS_PATHOLOGY and self._window.session.settings.blinded:
            self.open(self.name)

    @property
    def name(self) -> str:
        return NAMES[self.tabs.currentIndex()]

    def open(self, name: str) -> QWidget:
        """Show a workspace, and return it."""
        if name == _SHOWS_PATHOLOGY and self._window.session.settings.blinded:
            self._window.session.report_error(
                f"{name} shows pathology; turn blinded reading off first"
            )
            name = REVIEW
        if name not in self._pages:
            self._pages[name] = import_module(_MODULES[name]).Workspace(self._window)
            self.addWidget(self._pages[name])
        self.setCurrentWidget(self._pages[name])
        self.tabs.setCurrentIndex(NAMES.index(name))
        self._changed()
        return self._pages[name]
