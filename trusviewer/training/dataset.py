"""What all data sets do: check every case before training, and split by patient."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.discovery import discover
from trusviewer.formats.sources import Entry
from trusviewer.inference.card import TrainingData
from trusviewer.training.job import Job

_LISTED_FAULTS = 20


@dataclass(frozen=True, eq=False)
class Example:
    patient: str
    simulated: bool
    digest: str
    """Of its pixels and its label, so that a resumed run notices changed data."""


T = TypeVar("T", bound=Example)


@dataclass(frozen=True)
class Split(Generic[T]):
    training: list[T]
    validation: list[T]

    @property
    def digest(self) -> str:
        return digest_of(example.digest.encode() for example in self.training + self.validation)

    @property
    def summary(self) -> TrainingData:
        simulated = sum(example.simulated for example in self.training)
        patients = len({example.patient for example in self.training})
        return TrainingData(
            simulated=simulated, real=len(self.training) - simulated, patients=patients
        )


def digest_of(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def load_examples(job: Job, load: Callable[[Entry], T | None], layout: str) -> list[T]:
    """Load every case in the job's data folder, or list all that are at fault.

    `load` returns None for an entry that is no concern of this recipe.
    """
    folder: Path = job.request.data
    with about(folder):
        found = discover([folder])
        faults, examples, progress = list(found.problems), [], job.progress("Checking the data")
        for number, entry in enumerate(found.entries):
            progress(number / len(found.entries))
            try:
                with about(entry.source.path if entry.source else entry.name):
                    example = load(entry) if entry.trainable else None
                examples += [example] if example else []
            except TrusError as error:
                faults.append(str(error))
        if faults:
            listed = " | ".join(faults[:_LISTED_FAULTS])
            raise TrusError(f"{len(faults)} problem(s) in the data: {listed}")
        if not examples:
            raise TrusError(f"no training cases; this recipe reads {layout}")
    return examples


def split_by_patient(examples: Sequence[T], validation_share: float, seed: int) -> Split[T]:
    """Hold out whole patients: the given share, and at least one on each side."""
    patients = sorted({example.patient for example in examples})
    if len(patients) < 2:
        raise TrusError("training needs at least two patients: one to learn from, one to validate")
    count = int(np.clip(round(validation_share * len(patients)), 1, len(patients) - 1))
    held_out = set(np.random.default_rng(seed).permutation(patients)[:count].tolist())
    return Split(
        [example for example in examples if example.patient not in held_out],
        [example for example in examples if example.patient in held_out],
    )
