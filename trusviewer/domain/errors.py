"""Errors whose text is written for the user."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

NO_MEMORY = "there is not enough memory; close other programs, and try again"
FAULT_SEPARATOR = " | "
"""Stands between the faults of an error that lists several. Each is shown on its own line."""
_ALLOCATORS_WORDS = (
    "DefaultCPUAllocator",
    "bad_alloc",
    "Failed to allocate",
    "out of memory",
    "failed to map segment",
)
"""Text that reveals a lack of memory in the generic errors of Torch, ITK, OpenCV and CUDA."""


class TrusError(Exception):
    """An error to show to the user. Its message is one line that names the cause."""


class NoGlandError(TrusError):
    """The model found no prostate in the volume."""


class CancelledError(Exception):
    """Raised inside a task by its progress callback once the task has been cancelled."""


@contextmanager
def about(path: Path | str) -> Iterator[None]:
    """Put `path` in front of any refusal, operating-system error or lack of memory in the block."""
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):  # A reader may have taken it for damage.
            raise TrusError(f"{path}: {NO_MEMORY}") from error
        if isinstance(error, OSError):
            raise TrusError(f"{path}: {error.strerror or one_line(error)}") from error
        if isinstance(error, TrusError) and not str(error).startswith(f"{path}: "):
            named = copy(error)  # Of the same type, with the same attributes.
            named.args = (f"{path}: {error}",)
            raise named from error
        raise


def causes(error: BaseException) -> list[BaseException]:
    """Return the error's chain of causes, from the root cause to the error itself."""
    found = [error]
    while (cause := found[0].__cause__) and cause not in found:
        found.insert(0, cause)
    return found


def is_out_of_memory(error: BaseException) -> bool:
    first = causes(error)[0]
    if isinstance(first, OSError):
        return first.errno == errno.ENOMEM
    return isinstance(first, MemoryError) or (
        not isinstance(first, TrusError) and any(words in str(first) for words in _ALLOCATORS_WORDS)
    )


def one_line(error: BaseException) -> str:
    """Return an exception's message with its line breaks folded."""
    return " ".join(str(error).split()) or type(error).__name__
