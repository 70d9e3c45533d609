"""Real shortages, from Linux's limits on a process. Its children inherit them."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def _limited(name, value, pid):
    resource = pytest.importorskip("resource")
    kind = getattr(resource, name)
    before = resource.prlimit(pid, kind)
    resource.prlimit(pid, kind, (value, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, kind, before)


def spare_memory(spare_bytes, pid=None):
    """The process may take only this much more than it has."""
    pid = pid or os.getpid()
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
    return _limited("RLIMIT_AS", pages * os.sysconf("SC_PAGE_SIZE") + spare_bytes, pid)


def files_up_to(most_bytes):
    """A write beyond this fails, as on a full disk."""
    return _limited("RLIMIT_FSIZE", most_bytes, os.getpid())
