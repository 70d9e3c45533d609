"""What a program in trainers/ is handed: its settings, its devices, and a way to report."""

import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from pydantic import BaseModel, TypeAdapter

from trusviewer.bundled import bundled
from trusviewer.domain.progress import Progress
from trusviewer.formats.documents import validated
from trusviewer.inference.card import CARD_FILE, Card
from trusviewer.inference.model import Model
from trusviewer.jobs.recipes import Recipe
from trusviewer.jobs.request import RunRequest
from trusviewer.jobs.run import MODEL, RunFolder
from trusviewer.jobs.settings import FOLDER_SETTINGS, MODEL_SETTINGS, Settings
from trusviewer.jobs.typed_settings import TrainingSettings

C = TypeVar("C", bound=Card)
S = TypeVar("S", bound=TrainingSettings)


@dataclass(frozen=True)
class Job:
    """One training: of one seed and one fold, or the pre-training before it."""

    run: RunFolder
    request: RunRequest
    fabric: Fabric
    recipe: Recipe
    values: Settings
    """The settings by key, as they are stored. Programs read `settings` or `settings_as`."""
    folder: Path
    fold: int = 0
    part: str = ""
    """Names this training among the run's, such as "seed 1, fold 2"."""
    later_trials: int = 0
    loaded: dict[object, Any] = field(default_factory=dict)
    """The data, which all of a run's trainings share."""
    notes: list[str] = field(default_factory=list, init=False)

    @cached_property
    def settings(self) -> TrainingSettings:
        return self.settings_as(TrainingSettings)

    def settings_as(self, kind: type[S]) -> S:
        return validated(TypeAdapter(kind), self.values)

    def train(self) -> None:
        """Run the recipe's program, unless an earlier try has finished it."""
        if (self.folder / MODEL / CARD_FILE).exists() and (
            Model.find(self.folder / MODEL).card.settings["epochs"] == self.settings.epochs
        ):
            return
        torch.manual_seed(self.settings.seed)
        if (programs := str(bundled("trainers"))) not in sys.path:
            sys.path.insert(0, programs)  # One program may import another.
        import_module(Path(self.recipe.program).stem).train(self)
        self.fabric.barrier()

    def starting_model(self, name: str) -> Model:
        """Find a model. If its run trained several, take the one of this job's seed and fold."""
        model = Model.find(name)
        twin = RunFolder(model.folder.parent).trial(self.settings.seed, self.fold) / MODEL
        return Model.find(twin) if (twin / CARD_FILE).exists() else model

    @property
    def is_pretraining(self) -> bool:
        return self.recipe.name != self.request.recipe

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

    def card_fields(self, kind: type[BaseModel]) -> dict[str, Any]:
        """The settings whose keys are fields of `kind`, which is a card or a part of one."""
        return {name: self.values[name] for name in kind.model_fields if name in self.values}

    def card(self, kind: type[C], **fields: object) -> C:
        """Make the future model's card. Call it early, since it checks the network's sizes."""
        private = (*MODEL_SETTINGS, *FOLDER_SETTINGS)  # A path may name a person.
        settings = {key: value for key, value in self.values.items() if key not in private}
        name = self.run.path.name + (f" ({self.part})" if self.folder != self.run.path else "")
        run = {"name": name, "recipe": self.recipe.name, "settings": settings}
        untrained = {"trained_on": {"simulated": 0, "real": 0, "patients": 0}}
        return validated(TypeAdapter(kind), run | untrained | fields)
