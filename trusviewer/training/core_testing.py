"""Scores a trained classifier on its test cores, from their files, as a user would."""

from collections.abc import Sequence
from contextlib import suppress

from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.cores.involvement import PAPERS_CUT_PERCENT
from trusviewer.formats.reading import read
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.core import CORE
from trusviewer.jobs.typed_settings import CoreSettings
from trusviewer.training.cores import CoreExample, papers_selection
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.outcome import Tested


def tested(job: Job, cores: Sequence[CoreExample], model: Model) -> Tested:
    """The figures for every graded core, and then for the paper's selection of them."""
    graded = [core for core in cores if core.significant is not None]
    if not graded or model.card.architecture == "backbone":
        return {}, {}
    scored = _scored(job, graded, model)
    least = job.settings_as(CoreSettings).min_involvement or PAPERS_CUT_PERCENT
    selected = papers_selection(graded, least, True, job.settings.split_seed)
    figures: Scores = {"refused": len(graded) - len(scored)}
    for prefix, among in (("", graded), ("filtered_", selected)):
        found = CORE.summarise([scored[core] for core in among if core in scored], model)
        figures |= {prefix + name: value for name, value in found.items()}
    kept = set(selected)
    return figures, {
        core.fingerprint[:16]: case | {"filtered": core in kept} for core, case in scored.items()
    }


def _scored(job: Job, cores: list[CoreExample], model: Model) -> dict[CoreExample, Scores]:
    """Each core's truth and score. A core that the model refuses is left out."""
    progress, scored = job.progress("Testing"), {}
    for number, core in enumerate(cores):
        progress(number / len(cores))
        assert core.entry.source
        frame = read(core.entry.source)
        with suppress(TrusError):
            output = CORE.run(frame, model, job.fabric.device)
            scored[core] = CORE.score(output, bool(core.significant))
    return scored
