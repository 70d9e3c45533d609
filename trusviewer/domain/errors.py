"""Errors whose text is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class TrusError(Exception):
    """A refusal. Its message is one line that names the cause."""


class NoGlandError(TrusError):
    """The model found no prostate in the volume."""


class CancelledError(Exception):
    """Raised inside a task by its progress callback once the task has been cancelled."""


@contextmanager
def about(path: Path | str) -> Iterator[None]:
    """Put `path` in front of any refusal or operating-system error raised in the block."""
    try:
        yield
    except TrusError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: {error}") from error
    except OSError as error:
        raise TrusError(f"{path}: {error.strerror or one_line(error)}") from error


def one_line(error: BaseException) -> str:
    """Return an exception's message with its line breaks folded."""
    return " ".join(str(error).split()) or type(error).__name__
