from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Spacing, TimeIndex
from trusviewer.cli.output import Result
from trusviewer.cli.startup import device_name, importing_torch
from trusviewer.domain.progress import Progress


def classify(
    frames: Annotated[list[Path], typer.Argument(help="RF frames, or folders of them.")],
    model: ModelName = None,
    device: Device = None,
    frame: TimeIndex = None,
    spacing: Spacing = None,
    as_json: Json = False,
) -> None:
    """Score the needle region of an RF frame, by default with TRUSformer."""
    from trusviewer import api
    from trusviewer.cli.inputs import for_each, image_entries, read_input
    from trusviewer.formats.sources import Entry, Source
    from trusviewer.inference.tasks.core import CORE
    from trusviewer.session.wording import probability

    chosen = CORE.find_model(model)
    card = CORE.card(chosen)

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        with importing_torch():
            image = read_input(source, spacing)
            score = api.classify(
                image, chosen, time_index=frame or 0, device=device, progress=progress
            )
        assert isinstance(image, api.Frame)
        rows, columns = score.bag.positions.T
        rois = {"row": rows, "column": columns, "benign": score.benign, "cancer": score.cancer}
        if score.relevancy is not None:
            rois["benign_relevancy"], rois["cancer_relevancy"] = score.relevancy
        return {
            "cancer_probability": score.cancer_probability,
            "threshold": card.threshold,
            "model": card.name,
            "trained_on": card.training_summary,
            "simulated": image.simulated,
            "frame": score.time_index,
            "device": device_name(device),
            "map": card.map_name,
            "rois": [{key: each[n].item() for key, each in rois.items()} for n in range(len(rows))],
        }

    def words(result: Result) -> str:
        name = " ".join(filter(None, [result["path"], result.get("core")]))
        simulated = " (simulated frame)" if result["simulated"] else ""
        score = probability(result["cancer_probability"])
        return f"{name}{simulated}: cancer probability {score}, by {card.credit}"

    for_each(*image_entries(frames), work, as_json, words)
