"""Starts the application."""

import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLoggingCategory, QSize, Qt, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from trusviewer.domain.errors import TrusError
from trusviewer.faults import watch
from trusviewer.formats.atomic import replacing
from trusviewer.gui.shell.garbage import Collector
from trusviewer.gui.shell.window import Window
from trusviewer.gui.widgets.theme import apply_theme
from trusviewer.session.settings import Settings
from trusviewer.session.wording import sentence

_PREFERRED_SIZE = QSize(1680, 1000)
_HEADLESS_SIZE = QSize(1366, 768)
_NOT_ADDED = "Nothing was added: these files need your answer, in the window or with `study add`"


def prepare(application: QApplication) -> Collector:
    """Keep the returned collector for as long as the application runs."""
    apply_theme(application)
    # A worker must not keep the window waiting long.
    sys.setswitchinterval(0.0005)
    return Collector()


def report_to(window: Window) -> None:
    """Show uncaught exceptions in the window, since Qt carries on after them."""
    session = window.session
    watch(lambda words: session.tasks.post(partial(session.report_error, sentence(words))))


def launch(start: Callable[[Window], None], screenshot: Path | None) -> list[str]:
    """Run the window until it closes. With a screenshot, return the problems that it showed."""
    application = open_application(needs_display=screenshot is None)
    collector = prepare(application)
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    window = _window()
    report_to(window)
    if screenshot is not None:
        window.session.plan_awaits.connect(lambda: window.session.report_error(_NOT_ADDED))
    try:
        start(window)
        room = window.screen().availableSize()
        offscreen = application.platformName() == "offscreen"
        window.resize(_HEADLESS_SIZE if offscreen else _PREFERRED_SIZE.boundedTo(room))
        # On a small screen the title bar would push the status bar out of sight.
        if not (offscreen or screenshot) and room.height() < _PREFERRED_SIZE.height() + 50:
            window.setWindowState(Qt.WindowState.WindowMaximized)
        if screenshot is None:
            window.resume()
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
        watch()
        window.stop_work()
        collector.timer.stop()


def open_application(needs_display: bool) -> QApplication:
    """Start Qt with `offscreen` as its last platform, because it aborts if none works."""
    native = {"win32": "windows", "darwin": "cocoa"}.get(sys.platform)
    servers = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}
    running = ";".join(name for name, variable in servers.items() if os.environ.get(variable))
    wanted = os.environ.get("QT_QPA_PLATFORM") or native or running
    warnings: list[str] = []
    qInstallMessageHandler(lambda _, __, words: warnings.append(words.partition("\n")[0]))
    application = QApplication(["trusviewer", "-platform", f"{wanted};offscreen"])
    qInstallMessageHandler(None)
    if application.platformName() == "offscreen":
        if needs_display and "offscreen" not in wanted:
            why = f" (Qt: {warnings[0].strip()})" if warnings else ""
            raise TrusError(
                f"there is no display to open the window on{why}; --screenshot needs none"
            )
        QLoggingCategory.setFilterRules("default.warning=false")  # That it has no real window.
    return application


def _window() -> Window:
    try:
        return Window(Settings.load())
    except TrusError as error:
        window = Window(Settings())
        window.session.report_error(f"{error}; the default settings are in use")
        return window


def _wait_until_idle(application: QApplication, window: Window) -> None:
    """Wait until idle twice running: a finished task can change the layout and start another."""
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
