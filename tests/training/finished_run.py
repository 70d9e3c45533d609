import json

from trusviewer.evaluation.training_results import card_figures
from trusviewer.formats.documents import write_document
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.core import CORE
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder


def finished_run(path, truth, scores):
    """A listed run, with no weights, whose test gave these scores."""
    run, bundled = RunFolder(path), Model.bundled("roi-compact")
    path.parent.mkdir(exist_ok=True)
    run.ask_for(new_request("roi-supervised", path.parent, Preset.COMPACT, []), resume=False)
    cases = {
        str(n): {"significant": bool(cancer), "cancer_probability": float(score), "filtered": True}
        for n, (cancer, score) in enumerate(zip(truth, scores, strict=True))
    }
    test = CORE.summarise(list(cases.values()), bundled) | card_figures(cases, bundled.card)
    card = bundled.card.model_copy(update={"name": path.name, "test": test})
    write_document(run.model / "card.json", card)
    (path / "test.json").write_text(json.dumps(cases))
    run.report("done")
    run.remember()
    return run
