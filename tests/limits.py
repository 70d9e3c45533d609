"""Real shortages, from Linux's limits on a process. Its children inherit them."""

import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


def limit(name, value, pid):
    """Returns the limit that there was."""
    if sys.platform != "linux":
        pytest.skip("it needs Linux's limits")
    import resource

    with suppress(ProcessLookupError):
        kind = getattr(resource, name)
        return resource.prlimit(pid, kind, (value, resource.prlimit(pid, kind)[1]))[0]
    return value


@contextmanager
def _limited(name, value, pid):
    before = limit(name, value, pid)
    try:
        yield
    finally:
        limit(name, before, pid)


def spare_memory(spare_bytes, pid=None):
    """The process may take only this much more than it has."""
    pid = pid or os.getpid()
    if sys.platform != "linux":
        pytest.skip("it needs Linux's limits")
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
    return _limited("RLIMIT_AS", pages * os.sysconf("SC_PAGE_SIZE") + spare_bytes, pid)


def files_up_to(most_bytes):
    """A write beyond this fails, as on a full disk."""
    return _limited("RLIMIT_FSIZE", most_bytes, os.getpid())
