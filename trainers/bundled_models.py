"""Remakes a bundled model: simulates its data, trains its recipe and installs the result.

python trainers/bundled_models.py NAME [--work FOLDER]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trusviewer.bundled import bundled
from trusviewer.inference.model import Model
from trusviewer.inference.weights import read_network, save_model
from trusviewer.jobs import process
from trusviewer.jobs.history import epoch_line
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.simulate.folders import write_core_folder, write_frame_folder


@dataclass(frozen=True)
class Data:
    """The simulated data that one or more bundled models train on."""

    name: str
    write: Callable[[Path], None]
    description: str
    """Goes into the card, after "Trained on"."""


@dataclass(frozen=True)
class BundledModel:
    data: Data
    recipe: str
    changes: tuple[str, ...] = ()
    """Settings that differ from the recipe's, as `--set` takes them."""
    preset: Preset = Preset.DEFAULT


def _write_cores(folder: Path) -> None:
    """Each seed has five scanners of its own, and a model must not depend on a few."""
    for seed in range(11, 19):
        write_core_folder(folder / f"seed-{seed}", 200, seed)


def _write_frames(folder: Path) -> None:
    """The B-mode of RF has no depth gain or grey map of a scanner's, so some cores are included."""
    write_frame_folder(folder / "bmode", 14000, 1)
    write_core_folder(folder / "rf", 160, 2)


CORES = Data("cores", _write_cores, "`simulate cores --count 200` with the seeds 11 to 18")
FRAMES = Data(
    "frames",
    _write_frames,
    "`simulate frames --count 14000 --seed 1` and `simulate cores --count 160 --seed 2`",
)
_FRAME_CHANGES = ("epochs=18", "draws_per_case=1", "probe=bottom", "validation_share=0.02")
_SPLIT = ("test_share=0.15", "validation_share=0.1")
MODELS = {
    "frame-compact": BundledModel(FRAMES, "frame-outline", (*_FRAME_CHANGES, "test_share=0.03")),
    "trusformer-compact": BundledModel(CORES, "trusformer-compact", (*_SPLIT, "epochs=4")),
    "roi-compact": BundledModel(
        CORES, "roi-supervised", (*_SPLIT, "epochs=6", "draws_per_case=16"), Preset.COMPACT
    ),
}


def remake(name: str, work: Path) -> None:
    """Data and runs that `work` already holds are used again, or resumed."""
    model = MODELS[name]
    data, run = work / model.data.name, RunFolder(work / name)
    if not data.exists():
        unfinished = Path(tempfile.mkdtemp(dir=work))
        model.data.write(unfinished)
        unfinished.rename(data)
    request = new_request(model.recipe, data, model.preset, list(model.changes))
    run.ask_for(request, run.path.exists())
    for event in process.train(run):
        if event["event"] == "epoch":
            print(epoch_line(event), file=sys.stderr)
    trained = Model.find(run.model)
    notes = f"Trained on {model.data.description}. {trained.card.notes}".strip()
    card = trained.card.model_copy(update={"notes": notes})
    save_model(bundled("resources") / "models" / name, card, read_network(trained).state_dict())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Remake a bundled model in resources/models.")
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("--work", type=Path, help="Keeps the data and the run here, to go on later")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        remake(arguments.name, work)
