"""Scores a model on a folder with known truth, through the code that the window runs."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from trusviewer.domain.errors import NoGlandError, TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import scanner_guide
from trusviewer.domain.volume import Mask, Volume
from trusviewer.evaluation.training_results import intervals_of
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.inference.model import Model
from trusviewer.inference.score import CoreScore
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.metrics.agreement import auroc

PARTLY_INVOLVED_PERCENT = 80


def score_volume(entry: Entry, model: Model, device: torch.device) -> dict[str, float | None]:
    assert entry.source
    assert entry.outline
    volume = cast(Volume, read(entry.source))
    try:
        mask = GLAND.run(volume, model, device)
    except NoGlandError:
        mask = None
    return GLAND.score(mask, read_outline(entry.outline, volume))


def gland_accuracy(folder: Path, model: Model, device: torch.device) -> list[dict[str, Any]]:
    """The figures of each volume in a folder that has a true mask."""
    entries = [entry for entry in discover([folder]).entries if entry.source and entry.outline]
    return [{"id": entry.name, **score_volume(entry, model, device)} for entry in entries]


def core_accuracy(folder: Path, model: Model, device: torch.device) -> dict[str, Any]:
    """On simulated cores: the AUROC of the score, and of the map within partly involved cores."""
    labels, probabilities, located, refused, off_guide = [], [], [], 0, 0
    cases: dict[str, dict[str, float | None]] = {}
    patients: dict[str, int] = {}
    for entry in discover([folder]).entries:
        if not (entry.source and entry.outline and entry.core and entry.core.grade):
            continue
        frame = cast(Frame, read(entry.source))
        off_guide += frame.needle_region != scanner_guide()
        try:
            score = CORE.run(frame, model, device)
        except TrusError:
            refused += 1
            continue
        labels.append(bool(entry.core.grade.significant))
        probabilities.append(score.cancer_probability)
        patient = patients.setdefault(entry.core.patient_id, len(patients) + 1)
        cases[entry.name] = {**CORE.score(score, labels[-1]), "patient": patient}
        if labels[-1] and (entry.core.involvement_percent or 0) < PARTLY_INVOLVED_PERCENT:
            located.append(_lesion_auroc(score, read_outline(entry.outline, frame)))
    defined = [value for value in located if value is not None]
    return {
        "cores": len(labels),
        "off_the_guide": off_guide,
        "refused": refused,
        "auroc": auroc(labels, probabilities),
        "auroc_interval": intervals_of([cases], model.card).get("auroc"),
        "partly_involved_cores": len(defined),
        "map_auroc": float(np.mean(defined)) if defined else None,
    }


def _lesion_auroc(score: CoreScore, truth: Mask) -> float | None:
    """How well the cancer map ranks the ROIs that are at least half lesion above the others."""
    lesion = truth.of_segments([each for each in truth.segments if each.name == "lesion"])
    shares = score.bag.grid.coverage(lesion.inside_zyx[0])[*score.bag.positions.T]
    return auroc(shares >= 0.5, score.cancer)
