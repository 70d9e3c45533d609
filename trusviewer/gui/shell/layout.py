"""Where the window's parts go, and the sizes that the user last gave them."""

import zlib
from contextlib import suppress

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtWidgets import QSplitter, QWidget


class PanelLayout:
    def __init__(
        self, window: QWidget, cases: QWidget, cores: QWidget, centre: QWidget, panel: QWidget
    ) -> None:
        self._window = window
        self.lists = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.lists.addWidget(cases)
        self.lists.addWidget(cores)
        self.lists.setSizes([390, 330])
        self.columns = QSplitter(childrenCollapsible=False)
        for part in (self.lists, centre, panel):
            self.columns.addWidget(part)
        self.columns.setStretchFactor(1, 1)
        self.columns.setSizes([345, 715, 298])
        self._splitters = {"lists": self.lists, "columns": self.columns}
        self._defaults = {splitter: splitter.saveState() for splitter in self._splitters.values()}

    def reset(self) -> None:
        for splitter, state in self._defaults.items():
            splitter.restoreState(state)

    def restore(self, store: QSettings) -> None:
        """Restore the window's and the panels' sizes, skipping any value that is damaged."""
        restorers = {name: splitter.restoreState for name, splitter in self._splitters.items()}
        for name, restore in {"geometry": self._window.restoreGeometry, **restorers}.items():
            if isinstance(state := store.value(name), QByteArray):
                with suppress(zlib.error):
                    restore(zlib.decompress(state.data()))

    def save(self, store: QSettings) -> None:
        """Store the sizes with zlib's checksum: Qt makes a tiny window of a truncated value."""
        states = {name: splitter.saveState() for name, splitter in self._splitters.items()}
        for name, state in {"geometry": self._window.saveGeometry(), **states}.items():
            store.setValue(name, QByteArray(zlib.compress(state.data())))
        store.sync()
