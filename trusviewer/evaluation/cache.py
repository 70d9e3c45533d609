"""Models' answers, kept by the content of the model and of its input. No name or path is stored."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.formats.atomic import replacing
from trusviewer.formats.digest import file_digest

CACHE_VERSION = 1
Arrays = dict[str, NDArray[Any]]


def content_key(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.shape}{part.dtype}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def code_key(*packages: str) -> str:
    """A digest of some packages' source, so that no answer outlasts the code that gave it."""
    root = Path(__file__).parents[1]
    files = (file for name in packages for file in (root / name).rglob("*.py"))
    return content_key(*map(file_digest, sorted(files)))


def cache_folder() -> Path:
    return platformdirs.user_cache_path("trusviewer", appauthor=False) / f"results-{CACHE_VERSION}"


def _path(group: str, key: str) -> Path:
    return cache_folder() / group[:32] / f"{key[:32]}.npz"


def recall(group: str, key: str) -> Arrays | None:
    """Read a cached entry. Return None if it is missing or damaged."""
    # Damage surfaces from zipfile and NumPy's header parser as almost any kind of error.
    with suppress(Exception), _path(group, key).open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
    return None


def keep(group: str, key: str, arrays: Arrays) -> Arrays:
    """Cache the arrays and return them. A failure to write is ignored."""
    with suppress(TrusError), replacing(_path(group, key)) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)
    return arrays


def cached(group: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    return recall(group, key) or keep(group, key, compute())
