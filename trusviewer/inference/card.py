"""The JSON card beside a model's weights. It decides what input the model may score. No torch."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, model_validator

from trusviewer.domain.clinical import Covariate
from trusviewer.inference.patients import SeenPatients
from trusviewer.inference.verdicts import recorded_warning

CARD_FILE, WEIGHTS_FILE = "card.json", "weights.safetensors"
CARD_VERSION = 2
Width = Annotated[int, Field(ge=1, le=2048)]
Depth = Annotated[int, Field(ge=1, le=48)]
RoiSide = Annotated[int, Field(ge=32, le=2048)]
"""The backbone halves an ROI five times."""
Signal = Literal["rf", "bmode"]
SIGNAL_NAMES: dict[Signal, str] = {"rf": "RF", "bmode": "B-mode"}
_MAX_SLICE_PIXELS, _MAX_STACK_FEATURES = 2**20, 2**28
"""Weights do not show an input's size, so only these keep a card from claiming all memory."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TrainingData(Part):
    """How many cases trained a model. A card never holds a patient's id or a file's name."""

    simulated: int = Field(ge=0)
    real: int = Field(ge=0)
    patients: int = Field(ge=0)


class VolumeUNetSizes(Part):
    width: Annotated[int, Field(ge=4, le=256, multiple_of=4)]
    cube: Annotated[int, Field(ge=16, le=256, multiple_of=8)]
    glance: Literal[16, 32] = 16


class SliceNetSizes(Part):
    slices: Literal[1, 3, 5, 7, 9]
    filters: Annotated[int, Field(ge=2, le=128)]
    levels: Annotated[int, Field(ge=1, le=5)]
    dimensions: Literal[2, 3]


class Preparation(Part):
    """How a volume becomes a stack of axial slices, and how their answers become a mask."""

    rows: Width
    columns: Width
    slice_mm: float = Field(ge=0, le=10)
    """The distance between the stack's slices. 0 keeps the file's own slices."""
    depth: Width
    """The number of slices that a 3D network sees, in place of `slice_mm`."""
    style: Literal["paper", "authors"] = "paper"
    """The paper keeps the aspect and interpolates. Its code stretches by nearest neighbour."""
    clahe: bool
    postprocess: Literal["median", "smooth", "none"]
    refine: bool = False
    """Whether it sees only the surroundings of the default model's outline, and adds to that."""


class BackboneSizes(Part):
    backbone_width: Annotated[int, Field(ge=1, le=256)]


def _check_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError("width must be a multiple of heads")


class TRUSformerSizes(BackboneSizes):
    width: Width
    blocks: Depth
    heads: Width
    mlp_width: Width
    dropout: float = Field(ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        _check_heads(self.width, self.heads)
        return self


class DiscriminantSizes(Part):
    window_samples: Annotated[int, Field(ge=32, le=8192, multiple_of=2)]
    first_frequency: Width
    """Where the band starts in a window's spectrum."""
    frequencies: Width
    depths: Width

    @property
    def band(self) -> slice:
        return slice(self.first_frequency, self.first_frequency + self.frequencies)

    @model_validator(mode="after")
    def _band_is_in_the_spectrum(self) -> Self:
        if self.band.stop > self.window_samples // 2 + 1:
            raise ValueError("the band must lie within a window's spectrum")
        return self


class Card(Part):
    format_version: Literal[1, 2] = 2
    name: str
    trained_on: TrainingData
    recipe: str
    settings: dict[str, JsonValue]
    validation: dict[str, float | None] = {}
    """Scores on the patients that chose the checkpoint, so somewhat optimistic."""
    test: dict[str, float | None] = {}
    """Scores on patients that took no part in training or in that choice."""
    notes: str = ""
    started_from: str = ""
    """The credit of the backbone or the teacher that training began with."""
    imported_from: str = ""
    """Whose weights these are, if they were trained elsewhere, on data that is not known."""
    data_digest: str = ""
    seen: SeenPatients = SeenPatients()

    @property
    def simulated_only(self) -> bool:
        return self.trained_on.real == 0 and not self.imported_from

    @property
    def training_summary(self) -> str:
        data, noun = self.trained_on, "volumes" if isinstance(self, GlandCard) else "cores"
        if isinstance(self, FrameOutlineCard):
            noun = "frames"
        if self.simulated_only:
            return f"{data.simulated:,} simulated {noun} only"
        kinds = {"real": data.real, "simulated": data.simulated}
        counts = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        return ", then ".join(filter(None, [self.imported_from, counts and f"{counts} {noun}"]))

    @property
    def credit(self) -> str:
        """The words that go with every result."""
        return f"{self.name}, trained on {self.training_summary}"

    @property
    def warning(self) -> str:
        """Why a classifier's test does not show that it works, or else nothing."""
        return recorded_warning(self.test)

    @property
    def caution(self) -> str:
        """That warning as it goes with each of the model's scores and maps, with no full stop."""
        return self.warning and f"Do not rely on this model. {self.warning.removesuffix('.')}"


class VolumeCard(Card):
    architecture: Literal["volume-unet"] = "volume-unet"
    sizes: VolumeUNetSizes
    spacing_mm: float = Field(ge=0.5, le=5)
    least_probe_margin: float = Field(default=0, ge=0)
    """In logits. An image that shows its probe's side less clearly than this is not a sweep."""


class SliceCard(Card):
    architecture: Literal[
        "coorddr-unet", "dr-unet", "unet", "attention-unet", "nested-unet", "dafnet"
    ]
    sizes: SliceNetSizes
    preparation: Preparation

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        sizes, stack, solid = self.sizes, self.preparation, self.sizes.dimensions == 3
        if solid and sizes.slices != 1:
            raise ValueError("a 3D network needs slices=1")
        if self.architecture == "dafnet" and not solid:
            raise ValueError("DAFNet needs dimensions=3")
        step = 2**sizes.levels
        for side in (stack.rows, stack.columns, *([stack.depth] if solid else [])):
            if side % step or side < 2 * step:
                raise ValueError(
                    f"rows, columns and depth must be multiples of {step}, over {step}"
                )
        pixels = stack.rows * stack.columns
        if pixels > _MAX_SLICE_PIXELS:
            raise ValueError(f"rows x columns may be {_MAX_SLICE_PIXELS:,} at most")
        if solid and pixels * stack.depth * sizes.filters > _MAX_STACK_FEATURES:
            raise ValueError(
                f"rows x columns x depth x filters may be {_MAX_STACK_FEATURES:,} at most"
            )
        return self


GlandCard = VolumeCard | SliceCard


class FrameUNetSizes(Part):
    width: Annotated[int, Field(ge=8, le=128, multiple_of=8)]


class FrameOutlineCard(Card):
    architecture: Literal["frame-unet"] = "frame-unet"
    sizes: FrameUNetSizes
    pixel_mm: float = Field(ge=0.1, le=2)
    """The side of the square pixels on which it sees a frame."""


class ClassifierCard(Card):
    """What the cards of all models that score a core for cancer share."""

    signal: Signal = "rf"
    """What its training frames were. It scores no other kind."""
    coarsest_mm: float | None = Field(default=None, gt=0)
    """For a model that resamples its frames, the largest pixel that it has learned from."""
    threshold: float = Field(default=0.5, gt=0, lt=1)

    @property
    def roi_scale(self) -> bool:
        """Whether it scores each ROI alone, wherever that lies."""
        return False

    @property
    def has_class_maps(self) -> bool:
        """Whether the model gives a map for each class. Attention is one map, of neither class."""
        return False

    @property
    def map_name(self) -> str:
        """The name of the value that the model's map shows."""
        return "cancer probability"


class CoreCard(ClassifierCard):
    architecture: Literal[
        "trusformer", "attention-mil", "gated-mil", "roi", "evidential-roi", "qus-lda", "backbone"
    ] = "trusformer"
    """A `backbone` was pre-trained with no labels, and cannot score."""
    sizes: TRUSformerSizes | BackboneSizes | DiscriminantSizes
    spacing_mm: tuple[float, float]
    """The sample spacing of the frames that it trained on: across, then down."""
    roi_shape: tuple[RoiSide, RoiSide]
    min_coverage: float = Field(gt=0, le=1)
    trained_positions: list[str]
    """A map of the position table, a string a row: `#` where an ROI may be scored.

    That is where training placed one, or everywhere after training with `position_dropout`.
    """

    @property
    def roi_scale(self) -> bool:
        return self.architecture in ("roi", "evidential-roi", "qus-lda")

    @property
    def has_class_maps(self) -> bool:
        return self.roi_scale or self.architecture == "trusformer"

    @property
    def map_name(self) -> str:
        return "ROI probability" if self.has_class_maps else "attention weight"


class ResNetSizes(Part):
    kind: Literal["resnet"] = "resnet"
    width: Annotated[int, Field(ge=1, le=256)]
    blocks: Annotated[tuple[Depth, ...], Field(min_length=4, max_length=4)]
    bottleneck: bool = False


class Dinov2Sizes(Part):
    kind: Literal["dinov2"] = "dinov2"
    width: Width
    blocks: Depth
    heads: Width
    mlp_width: Annotated[int, Field(ge=1, le=8192)]
    patch: Annotated[int, Field(ge=8, le=32)]
    grid: Annotated[int, Field(ge=1, le=128)]
    """The side of its table of positions, in patches."""

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        _check_heads(self.width, self.heads)
        return self


EncoderSizes = Annotated[ResNetSizes | Dinov2Sizes, Field(discriminator="kind")]


class HeatmapSizes(Part):
    encoder: EncoderSizes
    scales: Annotated[int, Field(ge=1, le=4)]
    decoder_width: Annotated[int, Field(ge=1, le=256)]
    covariates: tuple[Covariate, ...] = ()
    """What it must be told of the patient. It scores no frame without them."""


EDGE_BANDS = 6


class ProbeEdge(Part):
    """What `frame_edge` has learned of the way up that a model's training frames were."""

    weights: Annotated[
        tuple[float, ...], Field(min_length=3 * EDGE_BANDS, max_length=3 * EDGE_BANDS)
    ]
    limit: float = Field(gt=0)
    """By how much a frame may fit better when it is turned, before it is refused."""


class HeatmapCard(ClassifierCard):
    architecture: Literal["frame-heatmap"] = "frame-heatmap"
    sizes: HeatmapSizes
    pixel_mm: float = Field(ge=0.02, le=2)
    """The side of the square pixels on which it sees a frame."""
    probe_edge: ProbeEdge | None = None
    """None for RF, for frames that showed no one edge, and for a model of release 0.5."""


AnyCard = VolumeCard | SliceCard | FrameOutlineCard | CoreCard | HeatmapCard
ANY_CARD: TypeAdapter[AnyCard] = TypeAdapter(
    Annotated[AnyCard, Field(discriminator="architecture")]
)
