"""A user who does anything that the window allows, and seldom waits for it."""

import random
from collections import Counter

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QKeySequence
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
from trusviewer.gui.layers.layer_panel import LayerPanel
from trusviewer.gui.readers.name_dialog import NameDialog
from trusviewer.session.tasks import WorkerQueue

HANG_S = 300
KEYS = """V N N B B E P M L [ ] Del G C I O K Return X F U PgDown PgDown PgUp Up Down Space Z Esc
    Ctrl+Z Ctrl+Z Ctrl+Y Ctrl+R Ctrl+R . . , W D A J Shift+J Ins Alt+2 Alt+4 Ctrl+B Ctrl+Return
    Ctrl+PgDown Ctrl+PgUp Tab Ctrl+L Ctrl+L Shift+L""".split()  # noqa: SIM905
WORDS = ["3+4", "Benign", "GG5", "6.5", "0,3", "40", "0", "-1", "1e9", "nan", "LBL", "", "<b>=1"]
ERRANDS = [
    "case Border draw draw draw undo",
    "case Ctrl+R wait Border draw draw A",
    "case new_lesion B draw draw layers list list",
    "new_lesion P draw draw draw Return delete undo",
    "M draw M draw layers list",
    "case next_layout rotate flip_across B draw flip_down M draw",
    "cine outline wait forward B draw forward forward draw fill Return",
    "sweep B draw forward draw fill Ctrl+R case",
    "author wait name wait B draw Return",
    "author wait name wait case N draw draw Alt+4 Return compare",
    "adjudicate wait case take_1 take_2 B draw Return adjudicate",
    "case Alt+3 sign wait B draw sign",
    "heatmap bmode classify wait N draw draw",
    "heatmap sweep classify case",
    "bundled rf Ctrl+R N draw draw",
    "rf nakagami-m Region draw wait save_map no_parameter",
    "sweep declare type type Return",
    "case load_labels wait key_image export_labels",
]
"""Steps that chance alone would seldom put in order: actions' names, keys, and words of `_step`."""
KINDS = {
    "case": lambda case: True,
    "cine": lambda case: "cine" in case.entry.name,
    "sweep": lambda case: case.entry.source and case.entry.source.slices,
    "bmode": lambda case: case.entry.name.startswith("c0"),
    "rf": lambda case: case.entry.name.startswith("SIM"),
}
NEVER = ("quit", "new study", "demo", "recent", "download")
"""They leave the study that is being watched, or the machine."""


class Wanderer:
    def __init__(self, seed, heatmap_model):
        self.chance, self.done, self.user = random.Random(seed), Counter(), None
        self.removals, self._errand, self._heatmap_model = 0, [], heatmap_model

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
        if self._errand and self.chance.random() < 0.9:
            return self._count(self._step, window)
        if over := _in_front():
            ways = [self._dismiss, self._click, self._type]
            return self._count(self.chance.choice(ways), over)
        ways = {self._key: 30, self._draw: 30, self._menu: 14, self._click: 16, self._type: 6}
        ways |= {self._go_back: 3, self._begin_errand: 12}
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

    def _begin_errand(self, window):
        self._go_back(window)
        self._errand = self.chance.choice(ERRANDS).split()

    def _step(self, window):
        step, session, over = self._errand.pop(0), self.user.session, _in_front()
        if step == "wait":
            self.let_work_end()
        elif step == "name" and isinstance(over, NameDialog):
            self.user.type(over.name.lineEdit(), self.chance.choice(["Ann", "Bo"]))
        elif step == "type":
            self._type(over or window)
        elif over and step != "Return":
            over.close()
        elif step in KINDS:
            if case := self._one_of(filter(KINDS[step], session.cases)):
                session.select(case)
                self.let_work_end(WorkerQueue.LOAD)
        elif step == "draw":
            return f"draw {self._draw(window, middle=True)}"
        elif step == "list":
            self._click(window.findChild(LayerPanel))
        elif step == "heatmap":
            session.use_model(self._heatmap_model)
        elif step in window.commands.by_name:
            window.commands.by_name[step].trigger()
        elif step != "name":
            assert QKeySequence(step).toString(), f"{step} is no action and no key"
            self.user.press(step)
        return step

    def let_work_end(self, *queues):
        """The window need not become idle, as a cine may be playing."""
        for task in self.user.session.tasks.active(*queues or WorkerQueue):
            print("waiting for", task.label)
            self.user.qtbot.waitUntil(lambda task=task: task.ended, timeout=1000 * HANG_S)

    def _key(self, window):
        """One of the everyday keys, or else any action's."""
        keys = self.chance.choice(KEYS)
        if self.chance.random() < 0.3:
            actions = filter(_allowed, window.commands.by_name.values())
            keys = self._one_of(filter(None, (each.shortcut().toString() for each in actions)))
        self.user.press(keys or "Esc")
        return keys

    def _menu(self, window):
        if action := self._one_of(_entries(window.menuBar())):
            action.trigger()
            return action.text()
        return None

    def _draw(self, window, middle=False):
        panes = *window.views.shown.panes, window.volume_view.native.pane
        if not (pane := self._one_of(p for p in panes if p.isVisible())):
            return self._click(window)
        margin, roll = 0.35 if middle else 0.05, self.chance.uniform(0, 0.7 if middle else 1)
        start, end = self._point(pane, margin), self._point(pane, margin)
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

    def _point(self, widget, margin=0.05):
        across, down = (self.chance.uniform(margin, 1 - margin) for _ in range(2))
        return QPointF(across * widget.width(), down * widget.height())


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
