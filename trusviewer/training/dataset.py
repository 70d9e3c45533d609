"""What all data sets do: check every case before training, and keep their pixels on disk."""

import hashlib
import mmap
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.discovery import discover
from trusviewer.formats.sources import Entry
from trusviewer.parallel import mapped
from trusviewer.training.job import Job

FAULT_SEPARATOR = " | "


@dataclass(eq=False)
class Example:
    entry: Entry
    simulated: bool
    marks: tuple[str, ...]
    """What a model's card may know it by. The first is its image's fingerprint."""
    label_digest: str
    pixels: NDArray[Any]
    """What training needs of the image. Once loaded, it is a view of a file."""
    patient: str = field(init=False)

    def __post_init__(self) -> None:
        self.patient = self.entry.patient or self.entry.name

    @property
    def stratum(self) -> tuple[str, bool]:
        """Its centre and whether it holds cancer, of which every side of a split gets a share."""
        return "", False


T = TypeVar("T", bound=Example)


def digest_of(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def load_examples(
    job: Job, folder: Path, load: Callable[[Entry], T | None], layout: str
) -> list[T]:
    """Load every case in a folder, or list all that are at fault.

    `load` returns None for an entry that is no concern of this recipe. Pixels go to a nameless
    file, which the system maps into memory as needed and deletes when the process ends.
    """
    with about(folder):
        found = discover([folder])
    entries = [entry for entry in found.entries if entry.trainable]
    faults = list(found.problems)
    with about(job.run.path), tempfile.TemporaryFile(dir=job.run.path) as shelf:
        shelved: list[tuple[T, tuple[int, ...], np.dtype[Any], int]] = []
        progress = job.progress("Checking the data")
        for each in mapped(partial(_checked, load), entries, 0.04, progress):
            if isinstance(each, str):
                faults.append(each)
            elif each:
                shelved.append((each, each.pixels.shape, each.pixels.dtype, shelf.tell()))
                shelf.write(each.pixels.tobytes() + bytes(-each.pixels.nbytes % 8))
                each.pixels = np.empty(0)
        shelf.flush()
        pixels = mmap.mmap(shelf.fileno(), 0, access=mmap.ACCESS_READ) if shelved else b""
    with about(folder):
        if faults:
            raise TrusError(f"{len(faults)} problem(s) in the data: {FAULT_SEPARATOR.join(faults)}")
        if not shelved:
            raise TrusError(f"no training cases; this recipe reads {layout}")
    for example, shape, kind, offset in shelved:
        example.pixels = np.ndarray(shape, kind, pixels, offset)
    return _with_twins_joined([example for example, *_ in shelved])


def _checked(load: Callable[[Entry], T | None], entry: Entry) -> T | str | None:
    try:
        with about(entry.source.path if entry.source else entry.name):
            return load(entry)
    except TrusError as error:
        return str(error)


def _with_twins_joined(examples: list[T]) -> list[T]:
    """One image under two names is one patient, so that it cannot be on two sides of a split."""
    first_with: dict[str, T] = {}
    for example in examples:
        kept, other = first_with.setdefault(example.marks[0], example).patient, example.patient
        if kept != other:
            for each in examples:
                each.patient = kept if each.patient == other else each.patient
    return examples
