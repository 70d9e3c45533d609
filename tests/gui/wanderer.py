"""A user who does anything that the window allows, and never waits for it."""

import random
from collections import Counter

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QColorDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from tests.gui.conftest import Button, Modifier, surface

KEYS = """V N N B B E P M L [ ] Del G C I O K Return X F U PgDown PgDown PgUp Up Down Space Z Esc
    Ctrl+Z Ctrl+Z Ctrl+Y Ctrl+R Ctrl+R . . , W D A J Shift+J Ins Alt+2 Alt+4 Ctrl+B Ctrl+Return
    Ctrl+PgDown Ctrl+PgUp Tab Ctrl+L Ctrl+L Shift+L""".split()  # noqa: SIM905
WORDS = ["3+4", "Benign", "GG5", "6.5", "0,3", "40", "0", "-1", "1e9", "nan", "LBL", "", "<b>=1"]
NEVER = ("quit", "new study", "demo", "recent", "download")
"""They leave the study that is being watched, or the machine."""


class Wanderer:
    def __init__(self, seed):
        self.chance, self.done, self.user = random.Random(seed), Counter(), None
        self.removals = 0

    def answer_dialogs(self, monkeypatch, inputs, outputs):
        """The system's dialogs would block. No question is ever answered with Yes."""
        pick, buttons = self.chance.choice, QMessageBox.StandardButton
        files = sorted(str(path) for path in inputs.rglob("*.*"))
        folders = [inputs, *sorted(path for path in inputs.iterdir() if path.is_dir())]

        def new():
            return str(outputs / f"{self.done.total()}")

        def folder(parent, title, *_):
            opens = any(word in title.lower() for word in ("open", "cohort", "images now", "tool"))
            return str(pick(folders)) if opens else new()

        def question(parent, title, *_):
            self.removals += (agreed := "Remove" in title and pick([True, False]))
            return buttons.Discard if agreed else buttons.Cancel

        answers = {
            (QFileDialog, "getSaveFileName"): lambda *a: (new(), pick(a[3].split(";;"))),
            (QFileDialog, "getOpenFileName"): lambda *_: (pick(files), ""),
            (QFileDialog, "getOpenFileNames"): lambda *_: ([pick(files)], ""),
            (QFileDialog, "getExistingDirectory"): folder,
            (QInputDialog, "getText"): lambda *_, **__: (pick(["Ann", "Bo", ""]), True),
            (QColorDialog, "getColor"): lambda *_: pick([QColor(), QColor("teal")]),
            (QMessageBox, "question"): question,
            (QMessageBox, "about"): lambda *_: None,
        }
        for (kind, name), answer in answers.items():
            monkeypatch.setattr(kind, name, answer)

    def act(self):
        """Returns what was done."""
        window = self.user.window
        if not (_in_front() or window.isActiveWindow()):
            window.activateWindow()
            # Background work may open a dialog meanwhile, which then keeps the focus.
            self.user.until(lambda: _in_front() or window.isActiveWindow())
        if over := _in_front():
            ways = [self._dismiss, self._click, self._type]
            return self._count(self.chance.choice(ways), over)
        ways = {self._key: 30, self._draw: 30, self._menu: 14, self._click: 16, self._type: 6}
        ways[self._go_back] = 3
        return self._count(self.chance.choices(list(ways), ways.values())[0], window)

    def _count(self, way, where):
        self.done[way.__name__] += 1
        return f"{way.__name__} {way(where)}"

    def _dismiss(self, over):
        over.close()

    def _go_back(self, window):
        self.user.press("Ctrl+1")
        window.worklist.search.clear()
        window.views.setFocus()

    def _key(self, window):
        self.user.press(keys := self.chance.choice(KEYS))
        return keys

    def _menu(self, window):
        if action := self._one_of(_entries(window.menuBar())):
            action.trigger()
            return action.text()
        return None

    def _draw(self, window):
        panes = *window.views.shown.panes, window.volume_view.native.pane
        if not (pane := self._one_of(p for p in panes if p.isVisible())):
            return self._click(window)
        start, end, roll = self._point(pane), self._point(pane), self.chance.random()
        if roll < 0.3:
            self.user.click(pane, start)
        elif roll < 0.7:
            self.user.drag(pane, start, end)
        elif roll < 0.8:
            button = self.chance.choice([Button.LeftButton, Button.RightButton])
            self.user.drag(pane, start, end, button, Modifier.ShiftModifier)
        elif roll < 0.9:  # A press whose release comes late, or never.
            held = Button.LeftButton
            self.user.mouse(pane, QEvent.Type.MouseButtonPress, start, held, held)
        else:
            self.user.wheel(pane, self.chance.choice([-2, 1]))
        return f"{roll:.2f}"

    def _click(self, window):
        """A button or a list, or else whatever is at some point."""
        kind = self.chance.choice([QAbstractButton, QAbstractItemView, QWidget])
        if not (widget := self._one_of(_usable(window, kind))):
            return None
        at = self._point(surface(widget)).toPoint()
        target = surface(widget).childAt(at) or surface(widget)
        if _allowed(target) and target is not self.user.window.menuBar():
            target.setFocus()
            QTest.mouseClick(target, Button.LeftButton, pos=target.mapFrom(surface(widget), at))
        return type(widget).__name__

    def _type(self, window):
        if field := self._one_of([*_usable(window, QLineEdit), *_usable(window, QPlainTextEdit)]):
            field.setFocus()
            field.selectAll()
            QTest.keyClicks(field, words := self.chance.choice(WORDS))
            if self.chance.random() < 0.7:
                QTest.keyClick(field, Qt.Key.Key_Return)
            return words
        return None

    def _one_of(self, things):
        return self.chance.choice(list(things) or [None])

    def _point(self, widget):
        share = self.chance.uniform
        return QPointF(share(0.05, 0.95) * widget.width(), share(0.05, 0.95) * widget.height())


def _in_front():
    return QApplication.activePopupWidget() or QApplication.activeModalWidget()


def _allowed(thing):
    text = thing.text().replace("&", "").lower() if hasattr(thing, "isCheckable") else ""
    return thing.isVisible() and thing.isEnabled() and not any(word in text for word in NEVER)


def _usable(window, kind):
    return filter(_allowed, window.findChildren(kind))


def _entries(menu):
    for action in filter(_allowed, menu.actions()):
        yield from _entries(action.menu()) if action.menu() else [action]
