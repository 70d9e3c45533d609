"""The user's choices that outlast a window. The command line follows the device alone."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.readers import title
from trusviewer.formats.documents import read_document, write_document
from trusviewer.inference.model import (
    DEFAULT_CORE_MODEL,
    DEFAULT_FRAME_MODEL,
    DEFAULT_GLAND_MODEL,
    Model,
)
from trusviewer.inference.tasks.base import AnyTask
from trusviewer.inference.tasks.registry import TASKS, task_of

SETTINGS_VERSION = 1
BUNDLED_MODELS = {f"{name}_model": task.default_model for name, task in TASKS.items()}
"""The change of settings that puts each task's bundled model in use."""


def settings_path() -> Path:
    return platformdirs.user_config_path("trusviewer", appauthor=False) / "settings.json"


def model_setting(name_or_folder: str | Path) -> dict[str, str]:
    """The change of settings that puts a model in use for its task."""
    model = Model.find(name_or_folder)
    return {f"{task_of(model).name}_model": model.handle}


class Settings(BaseModel):
    format_version: Literal[1] = 1
    device: str = "auto"
    probe_at_top: bool = True
    scanner_sagittal: bool = True
    gland_model: str = DEFAULT_GLAND_MODEL
    core_model: str = DEFAULT_CORE_MODEL
    frame_model: str = DEFAULT_FRAME_MODEL
    author: str = ""
    blinded: bool = False
    outline_on_opening: bool = True
    throw_mm: float = 0.0
    """The length of each needle that is drawn in a volume. With 0, it is as long as it is drawn."""

    @property
    def author_name(self) -> str:
        """The name that is recorded with each edit: `Unnamed`, until one is given."""
        return title(self.author)

    def model_for(self, task: AnyTask) -> str:
        """The name or folder of the model that is in use for a task."""
        return str(getattr(self, f"{task.name}_model", task.default_model))

    @classmethod
    def load(cls) -> "Settings":
        path = settings_path()
        try:
            with about(path):
                return (
                    read_document(path, TypeAdapter(cls), SETTINGS_VERSION)
                    if path.exists()
                    else cls()
                )
        except TrusError as error:
            raise TrusError(f"{error} (delete this file to start your settings afresh)") from error

    def save(self) -> None:
        write_document(settings_path(), self)
