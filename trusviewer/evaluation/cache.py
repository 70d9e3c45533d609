"""Models' answers, kept by the content of the model and of its input. No name or path is stored."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.formats.atomic import replacing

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


def cache_folder() -> Path:
    return platformdirs.user_cache_path("trusviewer", appauthor=False) / f"results-{CACHE_VERSION}"


def cached(model_key: str, input_key: str, compute: Callable[[], Arrays]) -> Arrays:
    """A damaged entry is computed again, and a full disk costs only time."""
    path = cache_folder() / model_key[:32] / f"{input_key[:32]}.npz"
    with (
        suppress(OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error),
        path.open("rb") as file,
    ):
        return dict(np.load(file, allow_pickle=False))
    arrays = compute()
    with suppress(TrusError), replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)
    return arrays
