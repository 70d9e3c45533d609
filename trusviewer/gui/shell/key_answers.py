"""Answers a key that would otherwise seem dead: with why it cannot act, or with what it did."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QMainWindow, QMenu

from trusviewer.gui.shell.action_table import MenuRow
from trusviewer.gui.shell.actions import IN_VIEW_ONLY, Actions
from trusviewer.gui.shell.reasons import AT_AN_END, OF_A_SWITCH, why_not
from trusviewer.gui.shell.workspaces import REVIEW, Workspaces
from trusviewer.gui.viewer.pane import Pane
from trusviewer.gui.widgets.icons import words_of
from trusviewer.session.session import Session
from trusviewer.session.view.display import Tool

_SIZED = (Tool.BRUSH, Tool.ERASER)
_OF_LISTS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab, Qt.Key.Key_Backtab)


class KeyAnswers(QObject):
    """Sees the keys that no action and no field has taken, as they reach the window."""

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        commands: Actions,
        workspaces: Workspaces,
        say: Callable[[str], None],
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._commands = window, session, commands
        self._workspaces, self._say = workspaces, say
        self._before: object = None
        self._panes = list(commands.views.findChildren(Pane))
        commands.starting.connect(self._starting)
        commands.finished.connect(self._finished)
        window.installEventFilter(self)

    def guard(self, *lists: QAbstractItemView) -> None:
        """A list would take an idle letter as a search, and open another patient or core."""
        for each in lists:
            each.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        if watched is not self._window and (not event.text() or event.key() in _OF_LISTS):
            return False
        if answer := self._answer(event):
            self._say(answer)
        return bool(answer)

    def _answer(self, event: QKeyEvent) -> str:
        modifiers = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        keys = QKeySequence(modifiers.value | event.key())
        elsewhere = not self._commands.views.isAncestorOf(
            QApplication.focusWidget() or self._window
        )
        in_review = self._workspaces.name == REVIEW
        for action in () if in_review else self._window.menuBar().actions():
            if (idle := self._others_action(action, keys)) is not None:
                return f"{words_of(idle)}: analyse a cohort, and choose one of its cases, first"
        for row in self._commands.rows:
            if keys in (action := self._commands.by_name[row.name]).shortcuts():
                if action.isEnabled() or (row.name in IN_VIEW_ONLY and elsewhere):
                    return ""
                why = why_not(row, self._session.current, in_review)
                return f"{words_of(action).partition(':')[0]}: {why}"
        typed = event.key() < Qt.Key.Key_Escape or Qt.Key.Key_F1 <= event.key() <= Qt.Key.Key_F35
        name = keys.toString(QKeySequence.SequenceFormat.NativeText)
        return f"{name} does nothing here. F1 lists the keys" if typed and event.key() else ""

    def _others_action(self, title: QAction, keys: QKeySequence) -> QAction | None:
        """The action with these keys in a menu that a workspace has added."""
        menu = QMenu.menuInAction(title)
        if menu is None or not title.isVisible() or menu in self._commands.menus.values():
            return None
        return next((action for action in menu.actions() if keys in action.shortcuts()), None)

    def _state(self) -> object:
        session, case = self._session, self._session.current
        view = case and (case.state, case.view.crosshair_xyz, case.view.place_in_sweep)
        in_sight = [pane.isVisible() for pane in self._panes]
        return (
            *(case, view, session.wanted_time, session.reader.core_key, in_sight),
            session.display.brush_size,
        )

    def _starting(self, row: MenuRow) -> None:
        self._before = self._state() if row.name in AT_AN_END else None

    def _finished(self, row: MenuRow) -> None:
        action, case = self._commands.by_name[row.name], self._session.current
        if row.name in AT_AN_END and self._before == self._state():
            self._say(AT_AN_END[row.name])
        elif row.name in OF_A_SWITCH:
            shows, lack = OF_A_SWITCH[row.name]
            if not (case and shows(case)):
                self._say(f"{words_of(action)}: {'on' if action.isChecked() else 'off'}. {lack}")
        elif row.name in ("smaller", "larger") and self._session.display.tool not in _SIZED:
            self._say("The brush's size has changed. Press B to paint with it")
        self._before = None
