"""A named region beside the gland, such as a lesion or a zone, without its voxels."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

from trusviewer.domain.lesion import Score

Rgb = tuple[int, int, int]
LESION_CODE = "SCT^52988006^Lesion"
KINDS = {
    "Lesion": LESION_CODE,
    "Peripheral zone": "SCT^279706003^Peripheral zone of the prostate",
    "Transition zone": "SCT^399384005^Transition zone of the prostate",
    "Urethra": "SCT^13648007^Urethra",
    "Seminal vesicle": "SCT^64739004^Seminal Vesicle",
    "Bladder": "SCT^89837001^Bladder",
    "Rectum": "SCT^34402009^Rectum",
    "Structure": "",
}
"""What a person can say that a label is, each with its SNOMED CT code."""
COLOURS: tuple[Rgb, ...] = (
    *((204, 121, 167), (255, 96, 96), (150, 130, 255), (120, 220, 90)),
    *((255, 170, 120), (80, 230, 230), (255, 120, 255), (200, 170, 110)),
)
"""The colours that labels take in turn. None is the gland's or a needle's."""
MAX_NAME = 64
"""The longest name of a label or a ruler, which is the most that a DICOM SEG holds."""


@dataclass(frozen=True)
class Label:
    key: str
    """Never changes, and is never shown."""
    name: str
    colour: Rgb
    code: str = LESION_CODE
    """As `Segment.code`."""
    is_lesion: bool = True
    score: Score | None = None

    @property
    def kind(self) -> str:
        """One of `KINDS` or, for another code from a file, its meaning."""
        if self.is_lesion:
            return "Lesion"
        known = (kind for kind, code in KINDS.items() if code == self.code)
        return next(known, self.code.split("^", 2)[-1])


def unused_name(stem: str, taken: Collection[str]) -> str:
    """The first of `Lesion 1`, `Lesion 2` and so on that is free."""
    return next(name for number in count(1) if (name := f"{stem} {number}") not in taken)


def unused_colour(taken: Collection[Rgb]) -> Rgb:
    return next((each for each in COLOURS if each not in taken), COLOURS[len(taken) % len(COLOURS)])


def hex_of(colour: Rgb) -> str:
    return f"#{bytes(colour).hex()}"
