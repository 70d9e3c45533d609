"""What a run was asked to do, as `run.json` stores it."""

import os
import re
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from trusviewer.domain.errors import TrusError, about
from trusviewer.inference.card import FrameOutlineCard
from trusviewer.inference.model import Model
from trusviewer.jobs.recipes import Preset, find_recipe
from trusviewer.jobs.settings import FOLDER_SETTINGS, MODEL_SETTINGS, Settings, with_changes

RUN_VERSION = 2
ADAPT, ADAPT_FRAMES = "adapt", "adapt-frames"
SUGGESTED_ENCODER = "timm/resnet18.a1_in1k"


class RunRequest(BaseModel):
    format_version: Literal[1, 2] = 2
    recipe: str
    preset: Preset = Preset.DEFAULT
    data: Path
    settings: Settings
    segments: tuple[str, ...] = ()
    """The names of the segments that make up the gland in the data's masks, if they were given."""
    device: str = "auto"
    devices: int = 1
    nodes: int = 1

    @model_validator(mode="after")
    def _migrate(self) -> Self:
        """Version 1 had no test set, and one warm-up. Its other settings are the recipes' own."""
        if self.format_version == 1:
            defaults = find_recipe(self.recipe).settings
            then: Settings = {"test_share": 0.0}
            if "aggregator_warmup_share" in defaults:
                then["aggregator_warmup_share"] = self.settings.get("warmup_share", 0.0)
            self.settings = defaults | then | self.settings
        return self


def new_request(recipe: str, data: Path, preset: Preset, changes: list[str]) -> RunRequest:
    settings = _located(recipe, with_changes(find_recipe(recipe).preset(preset), changes))
    return RunRequest(recipe=recipe, preset=preset, data=_folder(data), settings=settings)


def recipe_for(recipe: str, data: Path, changes: list[str]) -> str:
    """`adapt` stands for `adapt-frames` if its teacher is a frame model, or its data are frames."""
    if recipe != ADAPT:
        return recipe
    from trusviewer.evaluation.frames.reading import find_frames, holds_only_frames

    pairs = (change.partition("=") for change in changes)
    if teacher := {key.strip(): value.strip() for key, _, value in pairs}.get("teacher"):
        of_frames = isinstance(Model.find(teacher).card, FrameOutlineCard)
    else:
        of_frames = holds_only_frames(find_frames(_folder(data)))
    return ADAPT_FRAMES if of_frames else recipe


def resumed_request(old: RunRequest, data: Path | None, changes: list[str]) -> RunRequest:
    """Return the request to resume a run. Only `epochs` and the data's folder may change."""
    others = [change for change in changes if change.partition("=")[0].strip() != "epochs"]
    now = _located(old.recipe, with_changes(old.settings, others))
    if now != _located(old.recipe, old.settings):
        raise TrusError("a resumed run keeps its recipe and settings, but for epochs")
    settings = old.settings | {"epochs": with_changes(old.settings, changes)["epochs"]}
    return old.model_copy(update={"settings": settings, "data": _folder(data or old.data)})


def folders_in(setting: object) -> list[Path]:
    return [Path(part) for part in str(setting).split(os.pathsep) if part]


def _folder(path: Path) -> Path:
    with about(path):
        if not path.exists():
            raise TrusError("no such folder")
    return path.resolve()


def _encoder(name: str) -> str:
    """The full path of a pre-trained encoder's folder or file, or else its name on the hub."""
    path = Path(name).expanduser()
    with about(path):
        if path.exists():
            return str(path.resolve())
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
            raise TrusError(f"no such folder, and not a hub name such as {SUGGESTED_ENCODER}")
    return name


def _located(recipe: str, settings: Settings) -> Settings:
    """Check the models and folders that the settings name, and give their full paths."""
    located = dict(settings)
    for key in filter(settings.get, MODEL_SETTINGS):
        if find_recipe(recipe).architecture == "frame-heatmap":
            located[key] = _encoder(str(settings[key]))
            continue
        model = Model.find(name := str(settings[key]))
        if key != "teacher":
            card: object = model.core_card
        else:
            card = model.frame_outline_card if recipe == ADAPT_FRAMES else model.gland_card
        if card and Path(name).exists():
            located[key] = str(model.folder)
    for key in filter(settings.get, FOLDER_SETTINGS):
        located[key] = os.pathsep.join(str(_folder(each)) for each in folders_in(settings[key]))
    return located
