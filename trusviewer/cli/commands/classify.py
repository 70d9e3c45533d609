from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Spacing, TimeIndex
from trusviewer.cli.output import Result
from trusviewer.cli.startup import import_torch
from trusviewer.domain.errors import TrusError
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
    from trusviewer.cli.inputs import for_each, image_entries, read_input
    from trusviewer.domain.frame import Frame
    from trusviewer.formats.description import kind_of
    from trusviewer.formats.sources import Entry, Source
    from trusviewer.inference.bags import UntrainedPositionError, roi_scale_model, scorable_bag
    from trusviewer.inference.model import DEFAULT_CORE_MODEL, Model
    from trusviewer.session.inputs import checked_time
    from trusviewer.session.settings import Settings
    from trusviewer.session.wording import probability

    chosen = Model.find(model) if model else Model.bundled(DEFAULT_CORE_MODEL)
    card = chosen.core_card

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        image = read_input(source, spacing)
        if not isinstance(image, Frame):
            raise TrusError(f"it is of the kind '{kind_of(image)}', and classify needs an RF frame")
        try:
            scorable_bag(image, card)  # A refusal need not wait for torch.
        except UntrainedPositionError as error:
            other = roi_scale_model(image)
            advice = f"; an ROI-scale model can score it: --model {other.handle}" if other else ""
            raise TrusError(f"{error}{advice}") from error
        import_torch()
        from trusviewer.inference import classify as inference
        from trusviewer.inference.device import choose_device

        where = choose_device(device or Settings.load().device)
        score = inference.classify(image, chosen, where, progress, checked_time(image, frame))
        rois = zip(
            score.bag.positions.tolist(), score.benign.tolist(), score.cancer.tolist(), strict=True
        )
        return {
            "cancer_probability": score.cancer_probability,
            "threshold": card.threshold,
            "model": card.name,
            "trained_on": card.training_summary,
            "simulated": image.simulated,
            "frame": score.time_index,
            "device": str(where),
            "map": card.map_name,
            "rois": [
                {"row": row, "column": column, "benign": benign, "cancer": cancer}
                for (row, column), benign, cancer in rois
            ],
        }

    def words(result: Result) -> str:
        name = " ".join(filter(None, [result["path"], result.get("core")]))
        simulated = " (simulated frame)" * result["simulated"]
        score = probability(result["cancer_probability"])
        return f"{name}{simulated}: cancer probability {score}, by {card.credit}"

    for_each(*image_entries(frames), work, as_json, words)
