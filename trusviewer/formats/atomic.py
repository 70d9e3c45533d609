"""Writes that either finish or leave the old file as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trusviewer.domain.errors import about


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name, and move it onto `path` if the block succeeds."""
    with about(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.mkdtemp(prefix=".writing-", dir=path.parent)
        try:
            scratch = Path(folder, path.name)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
