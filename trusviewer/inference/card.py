"""The JSON card beside a model's weights. It decides what input the model may score. No torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, model_validator

from trusviewer.bundled import bundled
from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.documents import read_document

CARD_FILE, WEIGHTS_FILE = "card.json", "weights.safetensors"
CARD_VERSION = 1
Width = Annotated[int, Field(ge=1, le=2048)]
RoiSide = Annotated[int, Field(ge=32, le=2048)]
"""The backbone halves an ROI five times, and bfloat16 kernels go wrong on what is left of less."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TrainingData(Part):
    """Counts only: a card never holds a patient's id or a file's name."""

    simulated: int = Field(ge=0)
    real: int = Field(ge=0)
    patients: int = Field(ge=0)


class VolumeUNetSizes(Part):
    width: Annotated[int, Field(ge=4, le=256, multiple_of=4)]
    cube: Annotated[int, Field(ge=16, le=256, multiple_of=8)]


class TRUSformerSizes(Part):
    backbone_width: Annotated[int, Field(ge=1, le=256)]
    width: Width
    blocks: Annotated[int, Field(ge=1, le=48)]
    heads: Width
    mlp_width: Width
    dropout: float = Field(ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class Card(Part):
    format_version: Literal[1] = 1
    name: str
    trained_on: TrainingData
    recipe: str
    settings: dict[str, JsonValue]
    validation: dict[str, float | None] = {}
    """Scores on the patients that chose the checkpoint, so somewhat optimistic."""
    notes: str = ""

    @property
    def simulated_only(self) -> bool:
        return self.trained_on.real == 0

    @property
    def training_summary(self) -> str:
        data, noun = self.trained_on, "volumes" if isinstance(self, GlandCard) else "cores"
        if self.simulated_only:
            return f"{data.simulated:,} simulated {noun} only"
        simulated = f" and {data.simulated:,} simulated" if data.simulated else ""
        return f"{data.real:,} real{simulated} {noun}"

    @property
    def credit(self) -> str:
        """The words that go with every result."""
        return f"{self.name}, trained on {self.training_summary}"


class GlandCard(Card):
    architecture: Literal["volume-unet"] = "volume-unet"
    sizes: VolumeUNetSizes
    spacing_mm: float = Field(ge=0.5, le=5)


class CoreCard(Card):
    architecture: Literal["trusformer"] = "trusformer"
    sizes: TRUSformerSizes
    spacing_mm: tuple[float, float]
    """Of the frames that it trained on: across, then down."""
    roi_shape: tuple[RoiSide, RoiSide]
    min_coverage: float = Field(gt=0, le=1)
    threshold: float = Field(default=0.5, gt=0, lt=1)
    trained_positions: list[str]
    """A map of the position table, a string a row: `#` where training placed an ROI."""


_ANY_CARD: TypeAdapter[GlandCard | CoreCard] = TypeAdapter(
    Annotated[GlandCard | CoreCard, Field(discriminator="architecture")]
)


@dataclass(frozen=True)
class Model:
    """A model on disk, known by its card; its weights are loaded when it first runs."""

    folder: Path
    card: GlandCard | CoreCard

    @classmethod
    def find(cls, name_or_folder: str | Path) -> Self:
        """Open a bundled model by name, or a model folder, or a run folder that holds one."""
        given = Path(name_or_folder)
        for folder in (given, given / "model", bundled("resources") / "models" / given):
            if (folder / CARD_FILE).is_file():
                with about(folder / CARD_FILE):
                    card = read_document(folder / CARD_FILE, _ANY_CARD, CARD_VERSION)
                return cls(folder.resolve(), card)
        raise TrusError(f"{given}: not a bundled model's name, or a folder with a {CARD_FILE}")

    @property
    def gland_card(self) -> GlandCard:
        if not isinstance(self.card, GlandCard):
            raise TrusError(f"the model {self.card.name} scores cores; it cannot outline a gland")
        return self.card

    @property
    def core_card(self) -> CoreCard:
        if not isinstance(self.card, CoreCard):
            raise TrusError(f"the model {self.card.name} outlines glands; it cannot score a core")
        return self.card


DEFAULT_GLAND_MODEL = "gland-compact"
DEFAULT_CORE_MODEL = "trusformer-compact"
