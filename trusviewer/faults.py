"""Explains unexpected errors to the user, and logs them.

An exception's message, a path or a variable may hold a patient's name. So the log and the words
are made only of names from the source code: of classes, modules and functions.
"""

import os
import platform
import sys
import threading
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from trusviewer import __version__
from trusviewer.domain.errors import NO_MEMORY, TrusError, causes, is_out_of_memory, one_line

DEBUG_VARIABLE = "TRUSVIEWER_DEBUG"
MAX_LOG_BYTES = 2**19
_MAX_FRAMES = 60


class ExplainedError(Exception):
    """An unexpected error that a child process has already logged and put into words."""


def log_path() -> Path:
    return platformdirs.user_log_path("trusviewer", appauthor=False) / "errors.log"


def explain(error: BaseException) -> str:
    """Return one line for the user about any error, and log the error if it is unexpected."""
    if isinstance(error, TrusError | ExplainedError):
        return one_line(error)
    if os.environ.get(DEBUG_VARIABLE):
        traceback.print_exception(error)
    try:
        _log(error)
        where = f"It is logged in {log_path()}"
    except OSError:
        where = f"It could not be logged in {log_path()}"
    if is_out_of_memory(error):
        return NO_MEMORY
    return f"an unexpected error occurred ({_kind(causes(error)[0])}). {where}"


def _print(words: str) -> None:
    print(f"trusviewer: {words}", file=sys.stderr)


def watch(tell: Callable[[str], object] = _print) -> None:
    """Send uncaught errors to `tell`, on the thread that raised them, in place of a traceback."""

    def uncaught(error: BaseException | None) -> None:
        if isinstance(error, Exception):  # Not Ctrl+C, nor an exit.
            tell(explain(error))

    sys.excepthook = lambda _, error, __: uncaught(error)
    threading.excepthook = lambda hooked: uncaught(hooked.exc_value)
    sys.unraisablehook = lambda hooked: uncaught(hooked.exc_value)


def _kind(error: BaseException) -> str:
    number = error.errno if isinstance(error, OSError) else None
    return type(error).__name__ + (f": {os.strerror(number)}" if number else "")


def _log(error: BaseException) -> None:
    """Append an error's stack to the log. `logging` would print its message on a full disk."""
    lines = [
        f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, TRUS Viewer {__version__}, "
        f"Python {platform.python_version()}, {sys.platform}"
    ]
    for each in causes(error):
        lines += [
            f"  {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_qualname}"
            for frame, line in list(traceback.walk_tb(each.__traceback__))[-_MAX_FRAMES:]
        ]
        lines.append(_kind(each))
    path = log_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
        path.replace(path.with_suffix(".old.log"))
    with path.open("a", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n\n")
