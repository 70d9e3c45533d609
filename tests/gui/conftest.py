import gc
import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QDesktopServices, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from trusviewer.child import here
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.gui.shell.window import Window
from trusviewer.gui.widgets.theme import apply_theme
from trusviewer.inference.library import known_runs
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder
from trusviewer.render.renderer import Renderer
from trusviewer.session.prediction import running
from trusviewer.session.settings import Settings

Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier


def surface(widget):
    return widget.viewport() if hasattr(widget, "viewport") else widget


class User:
    """Drives a real window with mouse and key events."""

    def __init__(self, qtbot, renderer, model_process=False, reader="Test reader", unasked=False):
        """`reader` is the name that they have given, unless the settings hold one.

        Only with `unasked` is a scan outlined on opening, as the default settings have it.
        """
        settings = Settings.load()
        settings.outline_on_opening &= unasked
        settings.author = settings.author or reader
        self.qtbot, self.window = qtbot, Window(settings)
        self.session = self.window.session
        if renderer:
            self.window.volume_view.stage.renderer.call = renderer
        if not model_process:  # Importing torch anew would cost each test seconds.
            self.session.models.child.call = here
            self.session.models.child.start = lambda: None
        self.window.resize(1366, 768)
        self.window.show()
        self.activate()

    def activate(self):
        """It asks until it is granted: a closing dialog can take the focus back."""
        self.until(lambda: self.window.activateWindow() or self.window.isActiveWindow())

    @property
    def case(self):
        return self.session.current

    def until(self, condition):
        self.qtbot.waitUntil(
            lambda: bool(condition()),
            timeout=900_000 if os.environ.get("TRUSVIEWER_PICTURES") else 90_000,
        )

    def wait(self):
        for _ in range(2):
            QApplication.processEvents()
            self.until(lambda: self.session.tasks.idle)

    def open(self, *paths):
        self.window.open([Path(path) for path in paths])
        self.wait()
        return self.case

    def press(self, keys):
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))

    def type(self, field, text, enter=True):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)
        if enter:
            QTest.keyClick(field, Qt.Key.Key_Return)

    def menu(self, name):
        action = self.window.commands.by_name[name]
        assert action.isEnabled()
        action.trigger()
        self.wait()

    def click(self, widget, at=None):
        assert widget.isVisible()
        if at is None:
            QTest.mouseClick(widget, Button.LeftButton)
        else:
            self.drag(widget, at, at)

    def mouse(
        self, pane, kind, at, button=Button.NoButton, held=Button.NoButton, keys=Modifier.NoModifier
    ):
        target, at = surface(pane), QPointF(at)
        QApplication.sendEvent(
            target, QMouseEvent(kind, at, target.mapToGlobal(at), button, held, keys)
        )

    def move(self, pane, to, keys=Modifier.NoModifier):
        self.mouse(pane, QEvent.Type.MouseMove, to, keys=keys)

    def drag(self, pane, start, end, button=Button.LeftButton, keys=Modifier.NoModifier):
        self.mouse(pane, QEvent.Type.MouseButtonPress, start, button, button, keys)
        self.mouse(pane, QEvent.Type.MouseMove, end, held=button, keys=keys)
        self.mouse(pane, QEvent.Type.MouseButtonRelease, end, button, keys=keys)

    def click_at(self, pane, *points):
        for point in points:
            self.click(pane, pane.to_screen(point))

    def stroke(self, pane, start, end):
        self.drag(pane, pane.to_screen(start), pane.to_screen(end))

    def wheel(self, pane, notches, keys=Modifier.NoModifier):
        at, turn = QPointF(pane.rect().center()), QPoint(0, int(120 * notches))
        event = QWheelEvent(
            at, at, QPoint(), turn, Button.NoButton, keys, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(surface(pane), event)

    def choose(self, menu, words):
        """Click the entry of an open menu that holds these words."""
        (action,) = [action for action in menu.actions() if words in action.text()]
        QTest.mouseClick(menu, Button.LeftButton, pos=menu.actionGeometry(action).center())
        self.activate()

    def colour(self, pane, point):
        picture, at = surface(pane).grab().toImage(), pane.to_screen(point)
        return picture.pixelColor((at * picture.devicePixelRatio()).toPoint())


@pytest.fixture(scope="session")
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture(scope="session")
def shared_renderer():
    """One 3D process serves every test's window, since each would take a second to start."""
    renderer, lock = Renderer(), threading.Lock()

    def call(work):
        with lock:
            return renderer.call(work)

    yield call
    renderer.close()


@pytest.fixture
def new_user(qtbot, themed, shared_renderer):
    """Opens a window each time that it is called, and fails a test that leaves a thread behind."""
    gc.collect()
    gc.freeze()  # Collecting then passes over what earlier tests imported and cached.
    gc.disable()  # As in the application, where only the GUI thread collects.
    users = []
    yield (
        lambda renderer=shared_renderer, **how: (
            users.append(User(qtbot, renderer, **how)) or users[-1]
        )
    )
    for user in users:
        user.window.stop_work()
        user.window.hide()
        QApplication.processEvents()
        user.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    gc.collect()
    assert [t.name for t in threading.enumerate() if t.name.startswith("trusviewer")] == []


@pytest.fixture(autouse=True)
def opened_outside(monkeypatch):
    """The files that were handed to another program, which no test may really start."""
    paths = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: paths.append(Path(url.toLocalFile())) or True
    )
    return paths


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture
def no_job_outlives_its_test(private_user_folders):
    yield
    for path in known_runs():
        process.stop(RunFolder(path))


@pytest.fixture
def rf_path(simulated_cores, tmp_path):
    frame = read(min((simulated_cores / "frames").iterdir()))
    write(tmp_path / "core.nrrd", replace(frame, needle=None))
    return tmp_path / "core.nrrd"


@pytest.fixture
def no_3d(monkeypatch):
    """Spares a test that never looks at the 3D pane the second that its process takes to start."""
    monkeypatch.setattr(Renderer, "draw", lambda *_: np.zeros((1, 1, 3), np.uint8))


@pytest.fixture
def file_dialog(monkeypatch):
    """Answers the system's next file dialogs with a path, and the kind that holds some words."""

    def answer(path, kind=""):
        def save(parent, title, name, kinds):
            return str(path), next(each for each in kinds.split(";;") if kind in each)

        monkeypatch.setattr(QFileDialog, "getSaveFileName", save)
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    return answer


@pytest.fixture
def slow_model(monkeypatch):
    """Holds each run, still able to be cancelled, until the returned event is set."""
    release, run = threading.Event(), running.run

    def held(request, progress):
        while not release.wait(0.01):
            progress(0.3)
        return run(request, progress)

    monkeypatch.setattr(running, "run", held)
    return release
