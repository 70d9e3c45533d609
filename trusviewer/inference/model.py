"""Finds a model on disk, and reads its card. No torch."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Self

from trusviewer.bundled import bundled
from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.digest import file_digest
from trusviewer.formats.documents import read_document
from trusviewer.inference.card import (
    ANY_CARD,
    CARD_FILE,
    CARD_VERSION,
    WEIGHTS_FILE,
    AnyCard,
    CoreCard,
    FrameOutlineCard,
    GlandCard,
    HeatmapCard,
)
from trusviewer.inference.library import folders_named, kept_folders, model_folders

DEFAULT_GLAND_MODEL = "gland-compact"
REFINING_GLAND_MODEL = "gland-coorddr"
DEFAULT_FRAME_MODEL = "frame-compact"
DEFAULT_CORE_MODEL = "trusformer-compact"


@dataclass(frozen=True)
class Model:
    """A model on disk, known by its card; its weights are loaded when it first runs."""

    folder: Path
    card: AnyCard

    @classmethod
    def find(cls, name_or_folder: str | Path) -> Self:
        """Open a model folder, a run folder that holds one, or a listed model by its name."""
        given = Path(name_or_folder)
        for folder in chain((given, given / "model"), folders_named(str(given))):
            with about(path := folder / CARD_FILE):
                if path.is_file():
                    return cls(folder.resolve(), read_document(path, ANY_CARD, CARD_VERSION))
        raise TrusError(
            f"{given}: not a name from `trusviewer models list`, or a folder with a {CARD_FILE}"
        )

    @classmethod
    def bundled(cls, name: str) -> Self:
        """Open a bundled model, even if the working directory has a folder of that name."""
        return cls.find(bundled("resources") / "models" / name)

    @classmethod
    def listed(cls, problems: list[str]) -> list[Self]:
        """Every bundled, imported and trained model. One that is damaged goes in `problems`."""
        models = []
        for folder in model_folders():
            try:
                models += [cls.find(folder)] if (folder / CARD_FILE).is_file() else []
            except TrusError as error:
                problems.append(str(error))
        return models

    @property
    def handle(self) -> str:
        """What to give `--model`: a name where that is certain to find it, or else its folder."""
        return self.folder.name if self.folder in kept_folders() else str(self.folder)

    @property
    def weights_stamp(self) -> tuple[Path, int, int, int]:
        """The weights' file, with facts that change when it is written again."""
        with about(weights := self.folder / WEIGHTS_FILE):
            stat = weights.stat()
        return weights, stat.st_ino, stat.st_mtime_ns, stat.st_size

    @property
    def digest(self) -> str:
        """The digest of its weights, by which a stored result names its model."""
        return _digest(*self.weights_stamp)

    @property
    def gland_card(self) -> GlandCard:
        if not isinstance(self.card, GlandCard):
            if isinstance(self.card, FrameOutlineCard):
                raise TrusError(
                    f"the model {self.card.name} outlines frames; it cannot outline a volume"
                )
            raise TrusError(f"the model {self.card.name} scores cores; it cannot outline a gland")
        return self.card

    @property
    def frame_outline_card(self) -> FrameOutlineCard:
        if not isinstance(self.card, FrameOutlineCard):
            raise TrusError(f"the model {self.card.name} cannot outline a gland on a frame")
        return self.card

    @property
    def classifier_card(self) -> CoreCard | HeatmapCard:
        if not isinstance(self.card, CoreCard | HeatmapCard):
            raise TrusError(f"the model {self.card.name} outlines glands; it cannot score a core")
        return self.card

    @property
    def core_card(self) -> CoreCard:
        if not isinstance(card := self.classifier_card, CoreCard):
            raise TrusError(f"the model {card.name} maps whole frames; it does not read ROIs")
        return card


@lru_cache(maxsize=16)
def _digest(weights: Path, *_stamp: int) -> str:
    with about(weights):
        return file_digest(weights)
