"""Scores a trained classifier on its test cores, from their files, as a user would."""

from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.evaluation.cores.involvement import PAPERS_CUT_PERCENT
from trusviewer.formats.reading import read
from trusviewer.inference.classify import classify
from trusviewer.inference.model import Model
from trusviewer.metrics.agreement import classification_scores
from trusviewer.training.cores import CoreExample, papers_selection
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.outcome import Tested


def tested(job: Job, cores: Sequence[CoreExample], model: Model) -> Tested:
    """The figures for every graded core, and then for the paper's selection of them."""
    graded = [core for core in cores if core.significant is not None]
    if not graded or model.card.architecture == "backbone":
        return {}, {}
    scored = _probabilities(job, graded, model)
    least = job.settings["min_involvement"] or PAPERS_CUT_PERCENT
    selected = papers_selection(graded, least, True, job.settings["split_seed"])
    figures: Scores = {"refused": len(graded) - len(scored)}
    for prefix, among in (("", graded), ("filtered_", selected)):
        among = [core for core in among if core in scored]
        labels, scores = [bool(core.significant) for core in among], [scored[c] for c in among]
        found = classification_scores(labels, scores, model.core_card.threshold)
        figures[f"{prefix}cores"] = len(among)
        figures |= {prefix + name: value for name, value in found.items()}
    return figures, {
        core.fingerprint[:16]: {"significant": bool(core.significant), "cancer_probability": score}
        for core, score in scored.items()
    }


def _probabilities(job: Job, cores: list[CoreExample], model: Model) -> dict[CoreExample, float]:
    """A core that the model refuses is left out."""
    progress, scored = job.progress("Testing"), {}
    for number, core in enumerate(cores):
        progress(number / len(cores))
        assert core.entry.source
        frame = cast(Frame, read(core.entry.source))
        with suppress(TrusError):
            scored[core] = classify(frame, model, job.fabric.device).cancer_probability
    return scored
