"""Where the window's parts go, and the sizes that the user last gave them."""

import zlib
from contextlib import suppress

from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from trusviewer.gui.widgets.controls import fill_column, scrolling

_NARROW = 1150
"""In a window narrower than this, the worklist is folded away until it is asked for."""


class PanelLayout(QWidget):
    """The Review workspace: the toolbar over the lists, the image and the right panel."""

    folded = Signal()

    def __init__(
        self,
        window: QWidget,
        bar: QWidget,
        lists: tuple[QWidget, QWidget],
        centre: QWidget,
        panel: QWidget,
    ) -> None:
        super().__init__()
        self._window, self._bar = window, bar
        self._has_cases, self._narrow, self._wanted = False, False, {True: True, False: True}
        self.lists = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for part in lists:
            self.lists.addWidget(part)
        self.lists.setStretchFactor(0, 1)
        self.lists.setSizes([420, 250])
        self.left, self.right = fill_column(QWidget(), self.lists), scrolling(panel)
        self.right.setMinimumWidth(298)
        self.columns = QSplitter(childrenCollapsible=False)
        for part in (self.left, centre, self.right):
            self.columns.addWidget(part)
        self.columns.setStretchFactor(1, 1)
        self.columns.setSizes([345, 715, 298])
        fill_column(self, bar, self.columns, spacing=0, stretch=self.columns)
        self._splitters = {"lists": self.lists, "columns": self.columns}
        self._defaults = {splitter: splitter.saveState() for splitter in self._splitters.values()}

    def show_panels(self, has_cases: bool) -> None:
        """With nothing open there is nothing to put in the toolbar or the side panels."""
        self._has_cases = has_cases
        self._bar.setVisible(has_cases)
        self.left.setVisible(has_cases and self.is_open(left=True))
        self.right.setVisible(has_cases and self.is_open(left=False))

    def is_open(self, left: bool) -> bool:
        return self._wanted[left]

    def set_open(self, left: bool, on: bool = True) -> None:
        if on != self._wanted[left]:
            self._wanted[left] = on
            if on and self._narrow:  # There is room for one of them.
                self._wanted[not left] = False
            self.show_panels(self._has_cases)
            self.folded.emit()

    def toggle(self, left: bool) -> None:
        self.set_open(left, not self.is_open(left))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (narrow := self.width() < _NARROW) != self._narrow:
            self._narrow = narrow
            self.set_open(left=True, on=not narrow)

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
