"""A biopsy core."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.pathology import Grade

SITES = tuple(side + level + zone for side in "RL" for level in "BMA" for zone in "LM")
"""The 12-core map: right or left; base, mid or apex; lateral or medial."""
TARGET = "Target"
LEVELS, ZONES = {"B": "base", "M": "mid", "A": "apex"}, {"L": "lateral", "M": "medial"}


@dataclass(frozen=True)
class Core:
    core_id: str
    patient_id: str
    centre: str = ""
    site: str = ""
    """One of SITES, TARGET, or the table's own words."""
    grade: Grade | None = None
    """None while pathology is pending."""
    involvement_percent: float | None = None
    track_lps: tuple[Vector3, Vector3] | None = None
    """The needle's rear end and tip, in the patient's ultrasound volume."""
    cancer_length_mm: float | None = None
    psa_ng_ml: float | None = None
    series_uid: str = ""
    """The DICOM series of that volume."""
    biopsy: str = ""
    """The table's `biopsy_id`."""
    gland_ml: float | None = None
    date: str = ""
    """Of the biopsy: YYYY-MM-DD where that is certain, or else as the table writes it."""
    table: str = field(default="", compare=False)
    """The folder and file that list it."""
    numbered: bool = field(default=False, compare=False)
    """Whether its id was made from its place in the table."""
    added: bool = False
    """Whether a reader entered it, and no table lists it."""
    original: "Core | None" = field(default=None, compare=False)
    """As the table has it, where a reader has corrected it."""

    @property
    def positive(self) -> bool:
        return bool(self.grade and self.grade.cancer)

    @property
    def biopsy_label(self) -> str:
        """The biopsy's id and date, as far as the table gives them."""
        return f"{self.biopsy} {self.date}".strip()

    @property
    def targeted(self) -> bool:
        return self.site == TARGET

    @property
    def side(self) -> str:
        """`Left`, `Right` or empty, from its label."""
        if self.site in SITES:
            return "Left" if self.site[0] == "L" else "Right"
        named = set(re.findall(r"[a-z]+", self.site.lower())) & {"left", "right"}
        return named.pop().title() if len(named) == 1 else ""

    @property
    def site_in_words(self) -> str:
        if self.site not in SITES:
            return self.site
        return f"{self.side} {LEVELS[self.site[1]]} {ZONES[self.site[2]]}"

    @property
    def standard_site(self) -> str:
        """Empty where the site is a table's free text, which an export must not repeat."""
        return self.site if self.site in (*SITES, TARGET) else ""

    @property
    def patient(self) -> str:
        """A name that is unique across centres, which an id alone need not be."""
        if not self.centre or self.patient_id.startswith(f"{self.centre}-"):
            return self.patient_id
        return f"{self.centre}-{self.patient_id}"


def parse_site(text: str) -> str:
    """`LEFT LATERAL BASE` and `lbl` give `LBL`; `RIGHT MID` implies medial."""
    words = set(re.findall(r"[A-Z]+", text.upper()))
    if text.upper() in SITES:
        return text.upper()
    if "TARGET" in words:
        return TARGET
    side, level = words & {"LEFT", "RIGHT"}, words & {"BASE", "MID", "APEX"}
    if len(side) == len(level) == 1 and words - side - level in (set(), {"LATERAL"}, {"MEDIAL"}):
        return side.pop()[0] + level.pop()[0] + ("L" if "LATERAL" in words else "M")
    return text


def grade_counts(cores: Iterable[Core]) -> dict[str, int]:
    """Cores by grade group. A bare Gleason 7 has no group, so it counts as ungraded."""
    counts = Counter(core.grade.category if core.grade else "pending" for core in cores)
    return {key: counts[key] for key in ("benign", *"12345", "ungraded", "pending")}
