"""Builds the menus from the action table, and keeps each action's state current."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from trusviewer.gui.shell import workspaces
from trusviewer.gui.shell.action_table import FILE, ORIENTATION_MENU, Action, table

if TYPE_CHECKING:
    from trusviewer.gui.shell.window import Window

_IN_VIEW_ONLY = {"forward", "back", "accept"}
"""Their keys are left to a field or a slider that has the focus."""
_NEVER_REPEATED = {"accept", "no_needle", "flag", "copy_next", "sign", "blinded"}
"""A key that is held down must not run through frames that nobody has seen."""


class Actions:
    def __init__(self, window: "Window") -> None:
        self._window, self._table = window, table(window)
        self.menus: dict[str, QMenu] = {}
        self.by_name: dict[str, QAction] = {}
        for row in self._table:
            if row.menu not in self.menus:
                parent, _, title = row.menu.rpartition("/")
                holder = self.menus[parent] if parent else window.menuBar()
                self.menus[row.menu] = holder.addMenu(title)
            action = self.by_name[row.name] = self.menus[row.menu].addAction(row.text)
            action.setShortcuts([QKeySequence(key) for key in row.keys.split()])
            action.setCheckable(row.checked is not None)
            action.setAutoRepeat(row.name not in _NEVER_REPEATED)
            action.triggered.connect(partial(self._run, row))
            if row.name in _IN_VIEW_ONLY:
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                window.views.addAction(action)
        window.worklist.addAction(self.by_name["accept"])
        self.menus[FILE].insertMenu(self.by_name["demo"], window.recent)
        hint = self.menus[ORIENTATION_MENU].addAction("Or click the letter at a pane's edge")
        hint.setEnabled(False)

    def _run(self, row: Action, *_: object) -> None:
        row.run()
        self.refresh()

    def refresh(self) -> None:
        # No key may edit a case that is out of sight.
        in_sight = self._window.workspaces.name == workspaces.REVIEW
        case = self._window.session.current if in_sight else None
        for row in self._table:
            self.by_name[row.name].setEnabled(row.needs is None or bool(case and row.needs(case)))
            if row.checked:
                self.by_name[row.name].setChecked(row.checked())
