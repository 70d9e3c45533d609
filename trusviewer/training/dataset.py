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

from trusviewer.domain.errors import FAULT_SEPARATOR, TrusError, about
from trusviewer.domain.plurals import count_of
from trusviewer.formats.discovery.search import Found, discover
from trusviewer.formats.masks.mask_choices import choosing
from trusviewer.formats.pseudonyms import ExportKey, Pseudonym
from trusviewer.formats.sources import Entry
from trusviewer.inference.identity import patient_numbers
from trusviewer.parallel import mapped
from trusviewer.training.job import Job

NO_ROW = "it has no row in metadata.csv"


@dataclass(eq=False)
class Example:
    entry: Entry
    simulated: bool
    fingerprint: str
    label_digest: str
    pixels: NDArray[Any]
    """What training needs of the image. Once loaded, it is a view of a file."""
    patient: str = field(init=False)
    """One name for all of a patient's cases, however each spells it."""

    def __post_init__(self) -> None:
        self.patient = self.entry.patient or self.entry.name
        if Pseudonym.parse(self.patient):  # Patients are drawn in order, which no key may change.
            self.patient = f"{self.entry.name} {self.patient}"

    @property
    def count(self) -> int:
        """How many cases a card counts it as: a cine is as many as its outlined frames."""
        return 1

    @property
    def stratum(self) -> tuple[str, bool]:
        """The case's centre, and whether it holds cancer. A split shares out each such group."""
        return "", False


T = TypeVar("T", bound=Example)


def digest_of(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def load_examples(
    job: Job,
    folder: Path,
    load: Callable[[Entry], T | None],
    layout: str,
    found: Found | None = None,
) -> list[T]:
    """Load every case in a folder, or list all that are at fault.

    `load` returns None for an entry that is no concern of this recipe. Pixels go to a nameless
    file, which the system maps into memory as needed and deletes when the process ends.
    """
    with about(folder):
        found = found or discover([folder])
    entries = [entry for entry in found.entries if entry.trainable]
    faults = list(found.problems)
    if unused := len(found.passed_over):  # A note goes into the card, so it may not name a file.
        files = count_of(unused, "file")
        job.note(f"Not used: {files} that may be data; `trusviewer info` says why.")
    with about(job.run.path), tempfile.TemporaryFile(dir=job.run.path) as shelf:
        shelved: list[tuple[T, tuple[int, ...], np.dtype[Any], int]] = []
        progress = job.progress("Checking the data")
        for each in mapped(partial(_checked, load, job.request.segments), entries, 0.04, progress):
            if isinstance(each, str):
                if not (found.problems and each.endswith(NO_ROW)):  # Its table may be unread.
                    faults.append(each)
            elif each:
                shelved.append((each, each.pixels.shape, each.pixels.dtype, shelf.tell()))
                shelf.write(each.pixels.tobytes() + bytes(-each.pixels.nbytes % 8))
                each.pixels = np.empty(0)
        shelf.flush()
        pixels = mmap.mmap(shelf.fileno(), 0, access=mmap.ACCESS_READ) if shelved else b""
    with about(folder):
        if faults:
            problems = count_of(len(faults), "problem")
            raise TrusError(FAULT_SEPARATOR.join([f"{problems} in the data:", *faults]))
        if not shelved:
            raise TrusError(f"no training cases; this recipe reads {layout}")
    for example, shape, kind, offset in shelved:
        example.pixels = np.ndarray(shape, kind, pixels, offset)
    return _with_patients_joined([example for example, *_ in shelved])


def _checked(
    load: Callable[[Entry], T | None], segments: tuple[str, ...], entry: Entry
) -> T | str | None:
    """It may run in another process, which must be told the gland's segments anew."""
    try:
        with choosing(segments), about(entry.source.path if entry.source else entry.name):
            return load(entry)
    except TrusError as error:
        return str(error)


def training_key() -> ExportKey | None:
    """The user's export key, made now if need be, so that a model knows later exports too."""
    try:
        return ExportKey.load()
    except TrusError:  # As on a cluster with no home folder. The card then knows no pseudonyms.
        return None


def _with_patients_joined(examples: list[T]) -> list[T]:
    """Give one name to patients who share an id or an image, so that no split can part them."""
    links = [(each.fingerprint, each.patient.casefold()) for each in examples]
    firsts = patient_numbers([each.entry for each in examples], training_key(), links)
    for example, first in zip(examples, firsts, strict=True):
        example.patient = examples[first].patient
    return examples
