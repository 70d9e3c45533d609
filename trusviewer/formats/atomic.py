"""Writes that either finish or leave the old file as it was."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trusviewer.domain.errors import about


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name, and move it onto `path` if the block succeeds."""
    with about(path), scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new hidden folder in `parent`, and remove it with whatever is left in it.

    It has its parent's permissions. On Windows, a file that is moved out of a `mkdtemp` folder
    stays readable by its owner alone.
    """
    folder = parent / f".writing-{uuid.uuid4().hex[:12]}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
