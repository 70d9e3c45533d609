"""Scores a trained classifier on its test cores, from their files, as a user would."""

from collections.abc import Sequence
from contextlib import suppress

from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.cores.involvement import PAPERS_CUT_PERCENT
from trusviewer.evaluation.cores.reading import read_frame, read_gland
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.heatmap import HEATMAP
from trusviewer.training.cores import GradedExample, papers_selection
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.outcome import Tested


def tested(job: Job, cores: Sequence[GradedExample], model: Model) -> Tested:
    """The figures for every graded core, and then for the paper's selection of them."""
    graded = [core for core in cores if core.significant is not None]
    if not graded or model.card.architecture == "backbone":
        return {}, {}
    scored = _scored(job, graded, model)
    least = float(job.values.get("min_involvement", 0)) or PAPERS_CUT_PERCENT
    selected = papers_selection(graded, least, True, job.settings.split_seed)
    figures: Scores = {"refused": len(graded) - len(scored)}
    for prefix, among in (("", graded), ("filtered_", selected)):
        found = CORE.summarise([scored[core] for core in among if core in scored], model)
        figures |= {prefix + name: value for name, value in found.items()}
    kept = set(selected)
    return figures, {
        core.fingerprint[:16]: case | {"filtered": core in kept} for core, case in scored.items()
    }


def _scored(job: Job, cores: list[GradedExample], model: Model) -> dict[GradedExample, Scores]:
    """Each core's truth and score. A core that the model refuses is left out."""
    progress, scored = job.progress("Testing"), {}
    for number, core in enumerate(cores):
        progress(number / len(cores))
        frame, truth = read_frame(core.entry), bool(core.significant)
        with suppress(TrusError):
            if isinstance(model.card, HeatmapCard):
                sampled = truth, frame.needle_region, read_gland(core.entry, frame)
                scored[core] = HEATMAP.score(HEATMAP.run(frame, model, job.fabric.device), sampled)
            else:
                scored[core] = CORE.score(CORE.run(frame, model, job.fabric.device), truth)
    return scored
