"""Builds the menus from the action table, and keeps each action's state current."""

from functools import partial

from psygnal import Signal
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from trusviewer.gui.shell.action_table import ORIENTATION_MENU, MenuRow
from trusviewer.session.case import Case

IN_VIEW_ONLY = {"forward", "back", "accept"}
"""Actions whose keys are left to a field or a slider that has the focus."""
_NEVER_REPEATED = {"accept", "no_needle", "flag", "copy_next", "sign", "blinded"}
"""Actions that a held key does not repeat, since it would pass frames that nobody has seen."""


class Actions:
    starting = Signal(MenuRow)
    finished = Signal(MenuRow)

    def __init__(self, menu_bar: QMenuBar, rows: list[MenuRow], views: QWidget) -> None:
        self.rows, self.views = rows, views
        self._case: Case | None = None
        self.menus: dict[str, QMenu] = {}
        self.by_name: dict[str, QAction] = {}
        for row in self.rows:
            if row.menu not in self.menus:
                parent, _, title = row.menu.rpartition("/")
                holder = self.menus[parent] if parent else menu_bar
                self.menus[row.menu] = holder.addMenu(title)
            action = self.by_name[row.name] = self.menus[row.menu].addAction(row.text)
            action.setShortcuts([QKeySequence(key) for key in row.keys.split()])
            action.setCheckable(row.checked is not None)
            action.setAutoRepeat(row.name not in _NEVER_REPEATED)
            action.triggered.connect(partial(self._run, row))
            if row.name in IN_VIEW_ONLY:
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                views.addAction(action)
        hint = self.menus[ORIENTATION_MENU].addAction("Or click the letter at a pane's edge")
        hint.setEnabled(False)

    def _run(self, row: MenuRow, *_: object) -> None:
        self.starting.emit(row)
        if row.run:
            row.run()
        self.refresh(self._case)
        self.finished.emit(row)

    def refresh(self, case: Case | None) -> None:
        """Enable what can be done to this case, and tick what is in force."""
        self._case = case
        for row in self.rows:
            self.by_name[row.name].setEnabled(row.needs is None or bool(case and row.needs(case)))
            if row.checked:
                self.by_name[row.name].setChecked(row.checked())
