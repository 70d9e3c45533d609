"""Divides patients between training, validation and the test, and saves that division."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.digest import file_digest
from trusviewer.formats.documents import read_document, write_document
from trusviewer.inference.card import WEIGHTS_FILE
from trusviewer.inference.model import Model
from trusviewer.inference.patients import SeenPatients
from trusviewer.inference.recognition import doubt_about, has_seen
from trusviewer.jobs.run import CHECKPOINT, SPLIT
from trusviewer.jobs.typed_settings import TrainingSettings
from trusviewer.training.dataset import Example, T, digest_of, training_key
from trusviewer.training.job import Job

Role = Literal["training", "validation", "test", "unused"]
Strata = dict[str, tuple[str, bool]]


class SavedSplit(BaseModel):
    format_version: Literal[1] = 1
    data_digest: str
    salt: str
    roles: dict[str, Role]
    """Each patient's role, by the salted hash of the patient's id."""


@dataclass(frozen=True)
class Split(Generic[T]):
    training: list[T]
    validation: list[T]
    test: list[T]
    seen_before: SeenPatients
    """The patients that the starting model, if there is one, was trained on."""
    data_digest: str
    start: Model | None


def _in_order(strata: Strata, seed: int) -> list[str]:
    """Shuffle the patients within each centre and class, so that evenly spaced picks are fair."""
    shuffled: list[str] = np.random.default_rng(seed).permutation(sorted(strata)).tolist()
    return sorted(shuffled, key=lambda patient: strata[patient])


def _picks(strata: Strata, share: float, spare: int, seed: int) -> set[str]:
    """Pick `share` of the patients, and at least one, but leave `spare` of them unpicked."""
    count = min(max(round(share * len(strata)), share > 0), len(strata) - spare)
    order, offset = _in_order(strata, seed), np.random.default_rng([seed, 1]).random()
    return {order[int((n + offset) * len(order) / count)] for n in range(count)}


def assign_roles(
    strata: Strata, seen: set[str], settings: TrainingSettings, fold: int = 0
) -> dict[str, Role]:
    """A patient whom the starting model has `seen` is never tested."""
    seed, split_seed, folds = settings.seed, settings.split_seed, settings.folds
    needed = 2 if settings.validation_share else 1
    if len(strata) < needed:
        raise TrusError("training needs at least two patients: one to learn from, one to validate")
    if folds > 1 and (folds > len(strata) or len(strata) * (folds - 1) // folds < needed):
        raise TrusError(f"{len(strata)} patients are too few for {folds} folds")
    if folds > 1:
        test = set(_in_order(strata, split_seed)[fold::folds]) - seen
    else:
        test = _picks(strata, settings.test_share, needed, split_seed) - seen
    rest = {patient: stratum for patient, stratum in strata.items() if patient not in test}
    validation = _picks(rest, settings.validation_share, 1, seed)
    pool = np.random.default_rng(seed).permutation(sorted(rest.keys() - validation)).tolist()
    count = max(round(settings.training_share * len(pool)), 1)
    training = pool[: min(count, settings.training_patients or count)]
    sides: dict[Role, Sequence[str] | set[str]] = {
        "unused": pool,
        "training": training,
        "validation": validation,
        "test": test,
    }
    return {patient: role for role, patients in sides.items() for patient in patients}


def _version_1_roles(patients: list[str], share: float, seed: int) -> dict[str, Role]:
    """The split of a run that was begun before splits were saved."""
    count = int(np.clip(round(share * len(patients)), 1, len(patients) - 1))
    order = np.random.default_rng(seed).permutation(sorted(patients)).tolist()
    return {name: "validation" if n < count else "training" for n, name in enumerate(order)}


def patients_seen(model: Model | None, examples: Sequence[Example]) -> set[str]:
    key = training_key()
    return {e.patient for e in examples if model and has_seen(model, e.entry, e.fingerprint, key)}


def split_by_patient(job: Job, examples: Sequence[T], start: Model | None = None) -> Split[T]:
    """The job's saved split, or a new one. `start` is the model that training begins with."""
    parts = [(example.fingerprint + example.label_digest).encode() for example in examples]
    if start:
        parts.append(file_digest(start.folder / WEIGHTS_FILE).encode())
    seen = patients_seen(start, examples)
    saved = job.fabric.broadcast(
        _saved_split(job, examples, seen, digest_of(parts)) if job.fabric.is_global_zero else None
    )
    assert saved is not None
    sides: dict[Role, list[T]] = defaultdict(list)
    for example, role in zip(examples, _saved_roles(saved, examples, seen), strict=True):
        sides[role].append(example)

    key = training_key()
    if unnamed := sum(not each.entry.patient for each in examples):
        job.note(f"Where no patient is named, each file counts as one patient: {unnamed} in all.")
    if seen:
        job.note(
            f"The starting model had seen {len(seen)} of these patients; none of them is tested."
        )
    doubts = (start and doubt_about(start, e.entry, e.simulated, key) for e in sides["test"])
    if doubt := next(filter(None, doubts), None):
        job.note(f"Cannot tell whether the starting model trained on the test patients: {doubt}.")
    if not sides["test"]:
        job.note("No patient was held out for a test.")
    before = SeenPatients(salt=saved.salt, earlier=start.card.seen if start else None)
    return Split(
        sides["training"], sides["validation"], sides["test"], before, saved.data_digest, start
    )


def _saved_roles(saved: SavedSplit, examples: Sequence[Example], seen: set[str]) -> list[Role]:
    """Each case's role.

    A stored split may have taken one patient for two, by two spellings of an id or two files'
    names. Those cases keep their roles, but the patient is tested only if none of them was used.
    """
    hashed, roles = SeenPatients(salt=saved.salt).hashed, []
    by_patient: dict[str, set[Role]] = defaultdict(set)
    for example in examples:
        entry = example.entry
        names = [entry.patient or entry.name, example.patient]
        names += [core.patient_id for core in (entry.core, *entry.cores[:1]) if core]
        names.append(entry.name)
        role = next(filter(None, (saved.roles.get(hashed(name)) for name in names)), None)
        if role is None:
            raise TrusError("the patients have changed since this run began; start a new run")
        roles.append(role)
        by_patient[example.patient].add(role)
    used = seen | {name for name, own in by_patient.items() if own & {"training", "validation"}}
    return [
        "unused" if role == "test" and example.patient in used else role
        for example, role in zip(examples, roles, strict=True)
    ]


def _saved_split(job: Job, examples: Sequence[T], seen: set[str], digest: str) -> SavedSplit:
    path, settings = job.folder / SPLIT, job.settings
    if path.exists() and (job.folder / CHECKPOINT).exists():
        with about(path):
            saved = read_document(path, TypeAdapter(SavedSplit), 1)
        if saved.data_digest != digest:
            raise TrusError("the data or the starting model has changed since this run began")
        return saved
    strata: Strata = {}
    for example in examples:
        strata[example.patient] = max(strata.get(example.patient, ("", False)), example.stratum)
    if job.request.format_version == 1:
        roles = _version_1_roles(list(strata), settings.validation_share, settings.seed)
    else:
        roles = assign_roles(strata, seen, settings, job.fold)
    salted = SeenPatients(salt=secrets.token_hex(16))
    hashed = dict(sorted((salted.hashed(patient), role) for patient, role in roles.items()))
    write_document(path, saved := SavedSplit(data_digest=digest, salt=salted.salt, roles=hashed))
    return saved
