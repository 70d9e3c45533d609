"""Ends a training: completes the card, scores the test set once, and saves the model."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from torch import nn

from trusviewer.evaluation.training_results import card_figures
from trusviewer.formats.atomic import replacing
from trusviewer.inference.card import AnyCard, TrainingData
from trusviewer.inference.identity import marks_to_record, names_of
from trusviewer.inference.model import Model
from trusviewer.inference.recognition import scheme_marks
from trusviewer.inference.weights import save_model
from trusviewer.jobs.run import MODEL, TEST
from trusviewer.training.dataset import Example, T, training_key
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.splits import Split

Tested = tuple[Scores, dict[str, Scores]]
"""The test's figures, and each case's by its fingerprint."""


def counted(examples: Sequence[Example]) -> TrainingData:
    simulated = sum(example.count for example in examples if example.simulated)
    real = sum(example.count for example in examples) - simulated
    patients = len({example.patient for example in examples})
    return TrainingData(simulated=simulated, real=real, patients=patients)


def finish(
    job: Job,
    card: AnyCard,
    network: nn.Module,
    split: Split[T],
    test: Callable[[Model], Tested],
    other_sites: Sequence[T] = (),
) -> None:
    """`test` gets the model as a user would load it. The model appears only once it is tested.

    `other_sites` are the cases outside the split that `test` may score too.
    """
    if not job.fabric.is_global_zero:
        return
    used, key = split.training + split.validation, training_key()
    marks = scheme_marks([(each.entry, each.simulated) for each in used], split.start, key)
    for example in used:
        marks += marks_to_record(names_of(example.entry, key), example.fingerprint, key)
    seen = split.seen_before.adding(marks)
    card = card.model_copy(update={"seen": seen, "data_digest": split.data_digest})
    if (job.folder / TEST).exists() and (job.folder / MODEL).exists():
        job.note("Its test set was scored once before, and then the run was made longer.")
    scores: Scores = {}
    cases: dict[str, Scores] = {}
    if not job.is_pretraining:
        with tempfile.TemporaryDirectory() as scratch:
            save_model(Path(scratch), card, network.state_dict())
            scores, cases = test(Model.find(scratch))
    cases = _with_patients(cases, [*split.test, *split.training, *other_sites])
    scores |= card_figures(cases, card)
    with replacing(job.folder / TEST) as path:
        path.write_text(json.dumps(cases), encoding="utf-8")
    card = card.model_copy(update={"test": scores, "notes": " ".join(job.notes)})
    save_model(job.folder / MODEL, card, network.state_dict())


def _with_patients(cases: dict[str, Scores], examples: Sequence[Example]) -> dict[str, Scores]:
    """Give a patient's cases one number. It comes from their pixels, and so names nobody."""
    numbers: dict[str, int] = {}
    patient_of = {}
    for example in sorted(examples, key=lambda each: each.fingerprint):
        number = numbers.setdefault(example.patient, int(example.fingerprint[:12], 16))
        patient_of[example.fingerprint[:16]] = number
    return {key: case | {"patient": patient_of.get(key[-16:])} for key, case in cases.items()}
