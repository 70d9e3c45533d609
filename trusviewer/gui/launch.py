"""Starts the application."""

import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QLoggingCategory, QSize, Qt, QTimer
from PySide6.QtWidgets import QApplication

from trusviewer.domain.errors import TrusError, one_line
from trusviewer.formats.atomic import replacing
from trusviewer.gui.garbage import Collector
from trusviewer.gui.theme import apply_theme
from trusviewer.gui.window import Window
from trusviewer.session.settings import Settings

_PREFERRED_SIZE = QSize(1680, 1000)
_HEADLESS_SIZE = QSize(1366, 768)


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return not sys.platform.startswith("linux") or any(os.environ.get(name) for name in names)


def prepare(application: QApplication) -> Collector:
    """Keep the returned collector for as long as the application runs."""
    apply_theme(application)
    # A worker must not keep the window waiting long.
    sys.setswitchinterval(0.0005)
    return Collector()


def launch(start: Callable[[Window], None], screenshot: Path | None) -> list[str]:
    """Run the window until it closes. With a screenshot, return the problems that it showed."""
    if not has_display():
        if screenshot is None:
            raise TrusError("there is no display to open the window on; --screenshot needs none")
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":  # It warns that it has no real window.
        QLoggingCategory.setFilterRules("default.warning=false")
    application = QApplication(["trusviewer"])
    collector = prepare(application)
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    window = _window()
    sys.excepthook = partial(_report, window)
    try:
        start(window)
        room = window.screen().availableSize()
        offscreen = application.platformName() == "offscreen"
        window.resize(_HEADLESS_SIZE if offscreen else _PREFERRED_SIZE.boundedTo(room))
        # On a small screen the title bar would push the status bar out of sight.
        if not (offscreen or screenshot) and room.height() < _PREFERRED_SIZE.height() + 50:
            window.setWindowState(Qt.WindowState.WindowMaximized)
        window.show()
        if screenshot is not None:
            _wait_until_idle(application, window)
            with replacing(screenshot) as scratch:
                if not window.grab().save(str(scratch), "PNG"):
                    raise TrusError("the picture could not be written")
            return window.banner.lines
        application.exec()
        return []
    finally:
        sys.excepthook = sys.__excepthook__
        window.stop_work()
        collector.timer.stop()


def _report(
    window: Window, kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Qt carries on after an exception in a handler, so the user has to be told of it."""
    sys.__excepthook__(kind, error, trace)
    window.banner.add([f"Unexpected error: {kind.__name__}: {one_line(error)[:200]}"])


def _window() -> Window:
    try:
        return Window(Settings.load())
    except TrusError as error:
        window = Window(Settings())
        window.session.complain(f"{error}; the default settings are in use")
        return window


def _wait_until_idle(application: QApplication, window: Window) -> None:
    """Idle twice running, because a finished task can change the layout and so start another."""
    was_idle = False

    def look() -> None:
        nonlocal was_idle
        if was_idle and window.session.tasks.idle:
            application.exit()
        was_idle = window.session.tasks.idle

    clock = QTimer(interval=30)
    clock.timeout.connect(look)
    clock.start()
    application.exec()
    clock.stop()
