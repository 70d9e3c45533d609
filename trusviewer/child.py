"""Runs functions in a child process, so that neither a crash nor a long import stops the caller."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import IO, Any, TypeVar, cast

from trusviewer.bundled import child_environment
from trusviewer.domain.errors import CancelledError, TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.faults import ExplainedError, explain, watch

BELOW_NORMAL: int = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
"""Windows' counterpart of `os.nice`."""
T = TypeVar("T")
Caller = Callable[[Callable[[Progress], T], Progress], T]
"""A function that runs some work, here or in another process, and returns its result."""


def here(work: Callable[[Progress], T], progress: Progress) -> T:
    """Run `work` in this process. This is the simplest `Caller`."""
    return work(progress)


class WorkerProcess:
    """A child process that runs work. Use `call` from one worker thread, and the rest from any.

    The process starts with `start` or the first call, and again with the call after a crash. It
    begins by importing the modules named in `imports`.
    """

    def __init__(self, if_it_dies: str, imports: Sequence[str] = (), quiet: bool = False) -> None:
        self._if_it_dies, self._imports, self._quiet = if_it_dies, imports, quiet
        self._process: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = False, threading.Lock()

    @property
    def running(self) -> bool:
        return (process := self._process) is not None and process.poll() is None

    def call(self, work: Callable[[Progress], T], progress: Progress = unwatched) -> T:
        """Run `work` in the child, by pickle, and return its result or raise its error here."""
        process = self._started()
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        try:
            _send(requests, work)
            while isinstance(reply := pickle.load(replies), float):
                _send(requests, _goes_on(progress, reply))
        except BaseException as error:  # Half a message may be left in a pipe.
            self._stop()
            if isinstance(error, OSError | EOFError | ValueError | pickle.UnpicklingError):
                raise TrusError(self._if_it_dies) from error
            raise
        answer, failure = reply
        if failure:
            raise failure
        return cast(T, answer)

    def start(self) -> None:
        """Start the process ahead of its first call. This does not wait for it."""
        if self._process is None:
            with suppress(OSError, TrusError):  # The first call says why.
                self._process_or_new()

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _started(self) -> subprocess.Popen[bytes]:
        if not self.running:  # It may have been killed while idle, as when memory runs short.
            self._stop()
        return self._process_or_new()

    def _process_or_new(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise TrusError(self._if_it_dies)
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *self._imports],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if self._quiet else None,
                env=child_environment(),
                creationflags=BELOW_NORMAL,
            )
            return self._process

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(OSError), process:  # Leaving the block closes its pipes and waits.
                pass


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)  # It writes an array without copying it.
    pipe.flush()


def _goes_on(progress: Progress, fraction: float) -> bool:
    with suppress(CancelledError):
        progress(fraction)
        return True
    return False


def _attempt(work: Callable[[Progress], Any], progress: Progress) -> tuple[Any, Exception | None]:
    try:
        return work(progress), None
    except (TrusError, CancelledError) as error:
        return None, error
    except Exception as error:  # Its own class might bring a large library into the parent.
        return None, ExplainedError(explain(error))


def _serve() -> None:
    """Answer each request on standard input, until the parent goes away."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library's chatter must not reach the pipe.
    watch()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        os.nice(5)  # Torch and software OpenGL take every core, and scrolling comes first.
    gc.disable()  # It would walk the libraries' objects again and again as they are imported.
    for module in sys.argv[1:]:
        with suppress(ImportError, OSError):  # The work that needs it says why.
            import_module(module)
    gc.freeze()
    gc.enable()

    def progress(fraction: float) -> None:
        _send(replies, float(fraction))
        if not pickle.load(requests):
            raise CancelledError

    with suppress(EOFError, BrokenPipeError), replies:
        while True:
            _send(replies, _attempt(pickle.load(requests), progress))


if __name__ == "__main__":
    _serve()
