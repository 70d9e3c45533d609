"""The window's workspaces, and the tabs that choose between them."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from trusviewer.session.session import Session

NAMES = REVIEW, ANALYSE, TRAIN = "Review", "Analyse", "Train"


class Workspaces(QStackedWidget):
    """Each workspace is made when it is first shown, so that the window opens fast."""

    opened = Signal()

    def __init__(self, session: Session, makers: dict[str, Callable[[], QWidget]]) -> None:
        super().__init__()
        self._session, self._makers = session, makers
        self._pages: dict[str, QWidget] = {}
        self.tabs = QTabBar()
        self.tabs.setDrawBase(False)
        for name in NAMES:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(lambda index: self.open(NAMES[index]))
        session.settings_changed.connect(self._keep_blind)

    def _keep_blind(self) -> None:
        if self.name == ANALYSE and self._session.settings.blinded:
            self.open(self.name)

    @property
    def name(self) -> str:
        return NAMES[self.tabs.currentIndex()]

    def open(self, name: str) -> QWidget:
        """Show a workspace, and return it."""
        if name == ANALYSE and self._session.settings.blinded:
            self._session.report_error(f"{name} shows pathology; turn blinded reading off first")
            name = REVIEW
        if name not in self._pages:
            self._pages[name] = self._makers[name]()
            self.addWidget(self._pages[name])
        self.setCurrentWidget(self._pages[name])
        self.tabs.setCurrentIndex(NAMES.index(name))
        self.opened.emit()
        return self._pages[name]
