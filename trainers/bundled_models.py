"""Remakes a bundled model: simulates its data, trains its recipe and installs the result.

python trainers/bundled_models.py NAME [--work FOLDER]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from trusviewer.bundled import bundled
from trusviewer.formats.digest import file_digest
from trusviewer.inference.card import CARD_FILE, WEIGHTS_FILE
from trusviewer.inference.model import Model
from trusviewer.inference.weights import read_network, save_model
from trusviewer.jobs import process
from trusviewer.jobs.history import epoch_line
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.nets.volume_unet import VolumeUNet
from trusviewer.simulate.folders import write_core_folder, write_frame_folder, write_volume_folder


@dataclass(frozen=True)
class Data:
    """The simulated data that one or more bundled models train on."""

    name: str
    write: Callable[[Path], None]
    description: str
    """Goes into the card, after "Trained on"."""


@dataclass(frozen=True)
class EarlierWeights:
    """A bundled model as a commit of this repository holds it."""

    commit: str
    sha256: str

    def check_out(self, name: str, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        for file in (CARD_FILE, WEIGHTS_FILE):
            show = ["git", "show", f"{self.commit}:resources/models/{name}/{file}"]
            (folder / file).write_bytes(subprocess.check_output(show, cwd=Path(__file__).parent))
        if file_digest(folder / WEIGHTS_FILE) != self.sha256:
            raise SystemExit(f"{name} at commit {self.commit} does not have the stated hash")
        return folder


@dataclass(frozen=True)
class BundledModel:
    data: Data
    recipe: str
    changes: tuple[str, ...] = ()
    """Settings that differ from the recipe's, as `--set` takes them."""
    preset: Preset = Preset.DEFAULT
    earlier: EarlierWeights | None = None
    """The weights that training continues from."""
    logit_shift: float = 0
    """Added to the last layer's bias, which widens an outline most where the model is unsure."""
    half_precision: bool = False
    card_fields: dict[str, object] = field(default_factory=dict)
    """What the bundled card sets, and `train` leaves at its default."""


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
VOLUMES = Data(
    "volumes",
    lambda folder: write_volume_folder(folder, 900, 3),
    "`simulate volumes --count 900 --seed 3`",
)
_FINE_TUNE = ("method=fine-tune", "test_share=0.02", "optimizer=adamw", "weight_decay=0.05")
_VOLUME_CHANGES = ("learn_pose=true", "crosswise_share=0.08", "learning_rate=0.0004")
_FRAME_CHANGES = ("epochs=18", "draws_per_case=1", "probe=bottom", "validation_share=0.02")
_SPLIT = ("test_share=0.15", "validation_share=0.1")
MODELS = {
    "gland-compact": BundledModel(
        VOLUMES,
        "adapt",
        (*_FINE_TUNE, *_VOLUME_CHANGES, "epochs=6", "draws_per_case=1"),
        earlier=EarlierWeights(
            "40dc505", "b8c3029502f38b04babf0376c1fbac197458042127f637d0557f1e24b6490b0a"
        ),
        logit_shift=0.5,  # Unfamiliar real scans come out too small: see docs/models.md.
        half_precision=True,
        card_fields={"least_probe_margin": 2.5},
    ),
    "gland-coorddr": BundledModel(
        VOLUMES,
        "adapt",
        (
            *_FINE_TUNE,
            "training_patients=300",
            "learning_rate=0.0003",
            "epochs=1",
            "draws_per_case=1",
        ),
        earlier=EarlierWeights(
            "40dc505", "dcfe618fa62229d008279a20a9608aacb23344b3b626299eb452c342ff142b6c"
        ),
        half_precision=True,
    ),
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
    changes, notes = list(model.changes), [f"Trained on {model.data.description}."]
    if earlier := model.earlier:
        changes.append(f"teacher={earlier.check_out(name, work / f'earlier-{name}')}")
        notes.append(f"It continues {name} of commit {earlier.commit}, SHA-256 {earlier.sha256}.")
    run.ask_for(new_request(model.recipe, data, model.preset, changes), run.path.exists())
    for event in process.train(run):
        if event["event"] == "epoch":
            print(epoch_line(event), file=sys.stderr)
    trained = Model.find(run.model)
    network = read_network(trained)
    if model.logit_shift:
        cast(VolumeUNet, network).head.state_dict()["bias"].add_(model.logit_shift)
        notes.append(f"After its test, {model.logit_shift} was added to its logits.")
    words = " ".join([*notes, trained.card.notes]).strip()
    card = trained.card.model_copy(update={"notes": words, **model.card_fields})
    weights = network.state_dict()
    if model.half_precision:  # Not the norms' running variances, which may be too large for it.
        weights |= {key: value.detach().half() for key, value in network.named_parameters()}
    save_model(bundled("resources") / "models" / name, card, weights)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Remake a bundled model in resources/models.")
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("--work", type=Path, help="Keeps the data and the run here, to go on later")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        remake(arguments.name, work)
