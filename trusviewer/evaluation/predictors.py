"""Where predictions come from: a model that runs here, or another tool's files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trusviewer.domain.errors import about
from trusviewer.formats.reading import TABLE, reader_of
from trusviewer.inference.card import CARD_FILE
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.tasks.registry import task_of

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Predictor:
    path: Path
    model: Model | None = None
    """None for a table of scores, or for masks."""

    @classmethod
    def of_model(cls, name_or_folder: str | Path) -> Self:
        model = Model.find(name_or_folder)
        return cls(model.folder, model)

    @classmethod
    def of_files(cls, path: Path) -> Self:
        with about(path):
            path.stat()
        return cls(path)

    @classmethod
    def find(cls, name_or_path: str | Path) -> Self:
        """A model by its name or folder, a table of scores, or a folder of masks."""
        path = Path(name_or_path)
        holds_model = any((folder / CARD_FILE).is_file() for folder in (path, path / "model"))
        return cls(path) if path.exists() and not holds_model else cls.of_model(path)

    @property
    def scores_cores(self) -> bool:
        if self.model:
            return task_of(self.model) is CORE
        return self.path.is_file() and reader_of(self.path) == TABLE

    @property
    def outlines_frames(self) -> bool:
        """Whether it is a frame model. A folder of masks may be of frames or of volumes."""
        return self.model is not None and task_of(self.model) is FRAME

    def can_rival(self, other: "Predictor") -> bool:
        """Whether the two could be scored on the same cases."""
        if self.model and other.model and self.outlines_frames != other.outlines_frames:
            return False
        return self.scores_cores == other.scores_cores

    @property
    def name(self) -> str:
        return self.model.card.name if self.model else self.path.name

    @property
    def credit(self) -> str:
        """Who made the predictions. It goes on saved figures, so it names no file."""
        return self.model.card.credit if self.model else "predictions from another tool"

    @property
    def threshold(self) -> float:
        return self.model.classifier_card.threshold if self.model else DEFAULT_THRESHOLD
