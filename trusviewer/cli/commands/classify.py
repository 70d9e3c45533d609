from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Overwrite, Spacing, TimeIndex
from trusviewer.cli.output import Result
from trusviewer.cli.startup import device_name, importing_torch
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress

_WHOLE_FRAME = "With a frame-heatmap model: "


def classify(
    frames: Annotated[
        list[Path], typer.Argument(help="RF or B-mode frames, folders of them, or a sweep to map.")
    ],
    model: ModelName = None,
    heatmap: Annotated[
        Path | None,
        typer.Option(help=f"{_WHOLE_FRAME}write the map here; for several frames, a folder."),
    ] = None,
    gland: Annotated[
        Path | None, typer.Option(help=f"{_WHOLE_FRAME}score the needle within this mask.")
    ] = None,
    psa: Annotated[float | None, typer.Option(help="In ng/mL, for a model that uses it.")] = None,
    age: Annotated[float | None, typer.Option(help="In years, for a model that uses it.")] = None,
    device: Device = None,
    frame: TimeIndex = None,
    spacing: Spacing = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Score a frame's needle region for cancer, by default with TRUSformer, or map the frame."""
    from trusviewer import api
    from trusviewer.cli.heatmaps import MapJob, map_paths
    from trusviewer.cli.inputs import for_each, image_entries, read_input
    from trusviewer.domain.clinical import Clinical
    from trusviewer.formats.sources import Entry, Source
    from trusviewer.inference.card import HeatmapCard
    from trusviewer.inference.tasks.core import CORE
    from trusviewer.inference.tasks.heatmap import HEATMAP
    from trusviewer.session.wording import probability

    chosen, given = CORE.find_model(model), Clinical(psa, age)
    card = HEATMAP.card(chosen) if heatmap or gland else CORE.card(chosen)
    entries, problems = image_entries(frames)
    if gland and len(entries) > 1:
        raise TrusError("--gland goes with one frame; for several, keep their masks in labels/")
    if given != Clinical() and len({entry.patient for entry in entries} - {""}) > 1:
        raise TrusError("--psa and --age are one patient's; for several, give them in the table")
    paths = map_paths(entries, heatmap, overwrite, gland) if heatmap else {}
    maps = MapJob(chosen, frames, paths, gland, given, frame or 0, device)

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        with importing_torch():
            image = read_input(source, spacing)
            if isinstance(card, HeatmapCard):
                value, details = maps.run(entry, image, progress)
            else:
                score = api.run_task(
                    CORE, image, chosen, time_index=frame or 0, device=device, progress=progress
                )
                value, details = score.cancer_probability, {"rois": each_roi(score)}
        assert isinstance(image, api.Frame | api.Volume)
        return {
            "cancer_probability": value,
            "threshold": card.threshold,
            "model": card.name,
            "trained_on": card.training_summary,
            "warning": card.warning,
            "simulated": image.simulated,
            "frame": frame or 0,
            "device": device_name(device),
            "map": card.map_name,
            **details,
        }

    def each_roi(score: api.CoreScore) -> list[Result]:
        rows, columns = score.bag.positions.T
        rois = {"row": rows, "column": columns, "benign": score.benign, "cancer": score.cancer}
        if score.relevancy is not None:
            rois["benign_relevancy"], rois["cancer_relevancy"] = score.relevancy
        return [{key: each[n].item() for key, each in rois.items()} for n in range(len(rows))]

    def words(result: Result) -> str:
        name = " ".join(filter(None, [result["path"], result.get("core")]))
        simulated = " (simulated frame)" if result["simulated"] else ""
        said = [f"map in {result['heatmap']}"] if result.get("heatmap") else []
        if (value := result["cancer_probability"]) is None:
            said.append(f"no score, as {result['not_scored']}")
        else:
            said.append(f"cancer probability {probability(value)}")
        caution = card.caution and f". {card.caution}"
        return f"{name}{simulated}: {'; '.join(said)}, by {card.credit}{caution}"

    for_each(entries, problems, work, as_json, words)
