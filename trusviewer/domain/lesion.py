"""What is reported of a lesion and of a ruler. None is always "not known"."""

from dataclasses import dataclass
from enum import StrEnum

from trusviewer.domain.geometry import Vector3


class Scale(StrEnum):
    PRI_MUS = "PRI-MUS"
    PI_RADS = "PI-RADS"


@dataclass(frozen=True)
class Score:
    """A person's score of a lesion, from 1 to 5."""

    scale: Scale
    value: int

    def __str__(self) -> str:
        return f"{self.scale} {self.value}"


SCORES = {str(each): each for each in (Score(s, n) for s in Scale for n in range(1, 6))}
"""Every score, by its text: `PI-RADS 4`."""


@dataclass(frozen=True)
class CoreInLesion:
    core_key: str
    number: int
    """The core's number in its biopsy."""
    length_mm: float | None
    """How much of the needle lies inside. None for a painted needle, or with no calibration."""


@dataclass(frozen=True)
class Lesion:
    name: str
    """As a person typed it, so it may name the patient."""
    plain_name: str
    """The name for a de-identified export."""
    colour: tuple[int, int, int]
    centre_xyz: Vector3
    """Indices in file order. On a cine, the third is the frame on which it is largest."""
    volume_ml: float | None = None
    area_mm2: float | None = None
    """On a frame. On a cine, it is the largest of its frames'."""
    longest_mm: float | None = None
    side: str | None = None
    """`left`, `right` or `midline`."""
    level: str | None = None
    """`base`, `mid` or `apex`."""
    depth: str | None = None
    """`anterior` or `posterior`."""
    lateral: bool | None = None
    """Whether it lies in an outer quarter of the gland's width."""
    score: Score | None = None
    cores: tuple[CoreInLesion, ...] = ()
    frames: tuple[int, ...] = ()
    """The frames, from 0, on which it is drawn. Empty in a volume."""
    image_core: str | None = None
    """The key of the core on whose frame it is drawn. None is the biopsy's main image."""
    from_file: bool = False
    """Whether its outline is a file's, which nobody here has edited."""

    @property
    def sector(self) -> str | None:
        """As much as is known of its place, without the side: `posterior lateral apex`."""
        across = None if self.lateral is None else "lateral" if self.lateral else "medial"
        return " ".join(filter(None, (self.depth, across, self.level))) or None


@dataclass(frozen=True)
class Measurement:
    """A ruler."""

    name: str
    """As a person typed it, so it may name the patient."""
    plain_name: str
    """The name for a de-identified export."""
    ends_xyz: tuple[Vector3, Vector3]
    length_mm: float | None
    frame: int | None = None
    """Its frame, from 0. None in a volume, unless it lies in one frame of a sweep."""
    image_core: str | None = None
    """The key of the core on whose frame it is drawn. None is the biopsy's main image."""
