"""What a program in trainers/ is handed: its settings, its devices, and a way to report."""

import runpy
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from pydantic import BaseModel, TypeAdapter
from torch import Tensor

from trusviewer.bundled import bundled
from trusviewer.domain.progress import Progress
from trusviewer.formats.documents import validated
from trusviewer.inference.card import CARD_FILE, Card
from trusviewer.inference.model import Model
from trusviewer.jobs.recipes import Recipe, find_recipe
from trusviewer.jobs.request import RunRequest
from trusviewer.jobs.run import MODEL, RunFolder
from trusviewer.jobs.settings import FOLDER_SETTINGS, MODEL_SETTINGS

C = TypeVar("C", bound=Card)
_SHARED_WITH_PRETRAINING = (
    *("seed", "folds", "split_seed", "test_share", "validation_share", "training_share"),
    *("training_patients", "min_coverage", "min_involvement", "balance"),
    *("roi_rows", "roi_columns", "backbone_width"),
)


@dataclass(frozen=True)
class Job:
    """One training: of one seed and one fold, or the pre-training before it."""

    run: RunFolder
    request: RunRequest
    fabric: Fabric
    recipe: Recipe
    settings: dict[str, Any]
    folder: Path
    fold: int = 0
    part: str = ""
    """Which of the run's trainings this is, in words."""
    later_trials: int = 0
    loaded: dict[object, Any] = field(default_factory=dict)
    """The data, which all of a run's trainings share."""
    notes: list[str] = field(default_factory=list, init=False)

    def train(self) -> None:
        """Run the recipe's program, unless an earlier try has finished it."""
        if (self.folder / MODEL / CARD_FILE).exists() and (
            Model.find(self.folder / MODEL).card.settings["epochs"] == self.settings["epochs"]
        ):
            return
        torch.manual_seed(self.settings["seed"])
        runpy.run_path(str(bundled("trainers") / self.recipe.program))["train"](self)
        self.fabric.barrier()

    def given_model(self, setting: str) -> Model | None:
        """The model that a setting names. Of a run with several, that of this seed and fold."""
        if not self.settings.get(setting):
            return None
        model = Model.find(self.settings[setting])
        twin = RunFolder(model.folder.parent).trial(self.settings["seed"], self.fold) / MODEL
        return Model.find(twin) if (twin / CARD_FILE).exists() else model

    def backbone(self) -> Model | None:
        """The backbone that was given, or else one that VICReg trains now on the same split."""
        if given := self.given_model("backbone"):
            return given
        if not (epochs := self.settings.get("pretrain_epochs")):
            return None
        recipe, folder = find_recipe("vicreg"), self.folder / "pretraining"
        shared = {key: self.settings[key] for key in _SHARED_WITH_PRETRAINING}
        settings = recipe.preset(self.request.preset) | shared | {"epochs": epochs}
        part = ", ".join(filter(None, [self.part, "pre-training"]))
        replace(self, recipe=recipe, settings=settings, folder=folder, part=part).train()
        torch.manual_seed(self.settings["seed"])
        return Model.find(folder / MODEL)

    @property
    def is_pretraining(self) -> bool:
        return self.recipe.name != self.request.recipe

    def gathered(self, rows: Tensor) -> Tensor:
        """Every process's rows of a batch. Gradients flow back to each."""
        if self.fabric.world_size == 1:
            return rows
        everyones = self.fabric.all_gather(rows.float().contiguous(), sync_grads=True)
        assert isinstance(everyones, Tensor)
        return everyones.flatten(0, 1)

    def report(self, event: str, **fields: object) -> None:
        if self.fabric.is_global_zero:
            self.run.report(event, **fields)

    def note(self, text: str) -> None:
        """Tell the user something that the model's card will repeat."""
        self.notes.append(text)
        self.report("note", text=text)

    def progress(self, stage: str, begun_at: float = 0, timed: bool = False) -> Progress:
        """A `Progress` that reports at most once a second, and if `timed`, the time left."""
        start = last = time.monotonic()
        words = ", ".join(filter(None, [stage, self.part]))
        self.report("progress", stage=words, fraction=round(begun_at, 3))

        def report(fraction: float) -> None:
            nonlocal last
            if (now := time.monotonic()) - last >= 1 and fraction > begun_at:
                last, whole_s = now, (now - start) / (fraction - begun_at)
                later = self.later_trials + self.is_pretraining
                left = {"seconds_left": round(whole_s * (1 - fraction + later))} if timed else {}
                self.report("progress", stage=words, fraction=round(fraction, 3), **left)

        return report

    def chosen(self, kind: type[BaseModel]) -> dict[str, Any]:
        """The settings that are fields of a part of a card."""
        return {name: self.settings[name] for name in kind.model_fields if name in self.settings}

    def card(self, kind: type[C], **fields: object) -> C:
        """The card of the model to come. Making it first checks the settings that it holds."""
        private = (*MODEL_SETTINGS, *FOLDER_SETTINGS)  # A path may name a person.
        settings = {key: value for key, value in self.settings.items() if key not in private}
        name = self.run.path.name + (f" ({self.part})" if self.folder != self.run.path else "")
        run = {"name": name, "recipe": self.recipe.name, "settings": settings}
        untrained = {"trained_on": {"simulated": 0, "real": 0, "patients": 0}}
        return validated(TypeAdapter(kind), run | untrained | fields)
