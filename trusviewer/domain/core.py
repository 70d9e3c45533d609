"""A biopsy core."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.pathology import Grade

SITES = tuple(side + level + zone for side in "RL" for level in "BMA" for zone in "LM")
"""The 12-core map: right or left; base, mid or apex; lateral or medial."""
TARGET = "Target"
LEVELS, ZONES = {"B": "base", "M": "mid", "A": "apex"}, {"L": "lateral", "M": "medial"}
_SIDES = {"L": "left", "R": "right"}
SEXTANTS = {
    f"{side.title()} {level}": f"{letter}{initial}M"
    for letter, side in _SIDES.items()
    for initial, level in LEVELS.items()
}
"""Sites that say neither lateral nor medial, each with the one of SITES that it is matched to."""
DEPTHS = ("anterior", "mid", "posterior")
SECTORS = tuple(f"{side} {depth}" for side in ("Right", "Left") for depth in DEPTHS)
"""The transperineal map: each side in three sectors from front to back, as in Ginsburg's scheme."""
_TARGETED = re.compile(r"(?<![a-z])target(?:t?ed|s)?(?![a-z])")
_SYSTEMATIC = re.compile(
    r"(?<![a-z])(?:(?:non|not(?: a)?|no|un|off)[\W_]*target(?:t?ed)?|systematic)(?![a-z])"
)
_PLAIN_TARGETS = frozenset[str](), frozenset(("or", "prior", "positive"))
"""The other words of a label that says nothing of its target. The second is TCIA's."""
_SYNONYMS = {"lt": "left", "rt": "right", "lat": "lateral", "med": "medial"}
_SYNONYMS |= {"basal": "base", "middle": "mid", "midgland": "mid", "apical": "apex"}
_SYNONYMS |= dict.fromkeys(("ant", "anterolateral", "anteromedial"), "anterior")
_SYNONYMS |= dict.fromkeys(("post", "posterolateral", "posteromedial"), "posterior")


class MapKind(StrEnum):
    """The ways to map a biopsy's cores. Studies store the values, so they must not change."""

    TWELVE_CORE = "12-core"
    TRANSPERINEAL = "transperineal"


@dataclass(frozen=True)
class Core:
    core_id: str
    patient_id: str
    centre: str = ""
    site: str = ""
    """Where the core was taken: one of SITES or SEXTANTS, TARGET, or the table's own words."""
    grade: Grade | None = None
    """The pathologist's grade. None while pathology is pending."""
    involvement_percent: float | None = None
    track_lps: tuple[Vector3, Vector3] | None = None
    """The needle's rear end and tip, in LPS millimetres in the patient's ultrasound volume."""
    cancer_length_mm: float | None = None
    psa_ng_ml: float | None = None
    series_uid: str = ""
    """The DICOM Series Instance UID of the volume in which the needle was tracked."""
    biopsy: str = ""
    """The table's `biopsy_id`."""
    gland_ml: float | None = None
    date: str = ""
    """The biopsy's date: YYYY-MM-DD where that is certain, or else as the table writes it."""
    table: str = field(default="", compare=False)
    """The path of the table that lists this core."""
    numbered: bool = field(default=False, compare=False)
    """Whether `core_id` was made from the row's position, because the table gives no id."""
    added: bool = False
    """Whether a reader added this core, which no table lists."""
    original: "Core | None" = field(default=None, compare=False)
    """The core as its table lists it. None unless a reader has corrected it."""
    key: str = field(default="", compare=False)
    """The core's identifier in a study. Unlike `core_id`, it never changes and is never shown."""
    age_years: float | None = None
    """The patient's age at the biopsy."""

    def __post_init__(self) -> None:
        if not self.key:
            object.__setattr__(self, "key", self.core_id)

    @property
    def positive(self) -> bool:
        return bool(self.grade and self.grade.cancer)

    @property
    def biopsy_label(self) -> str:
        """The biopsy's id and date, as far as the table gives them."""
        return f"{self.biopsy} {self.date}".strip()

    @property
    def targeted(self) -> bool:
        return _label(self.site).targeted

    @property
    def systematic(self) -> bool:
        return self.site in SITES or self.called_systematic or bool(_label(self.site).on_map)

    @property
    def called_systematic(self) -> bool:
        return _label(self.site).systematic

    @property
    def sector(self) -> str:
        """The one of SECTORS that the label names, or empty."""
        label = _label(self.site)
        depth = label.one_of(("anterior", "posterior"))
        if {"mid", "sector"} <= label.words or label.words == {self.side.lower(), "mid"}:
            depth = depth or "mid"
        return f"{self.side} {depth}" if self.side and depth else ""

    @property
    def side(self) -> str:
        """The side that the site's label names: `Left`, `Right` or empty."""
        return _label(self.site).one_of(_SIDES.values()).title()

    @property
    def site_in_words(self) -> str:
        if self.site not in SITES:
            return self.site
        return f"{self.side} {LEVELS[self.site[1]]} {ZONES[self.site[2]]}"

    @property
    def standard_site(self) -> str:
        """One of SITES or SEXTANTS, or a target such as `Right apex target`; or else empty.

        It has none of a table's free text, which an export must not repeat.
        """
        if not self.targeted:
            return self.site if self.site in SITES or self.site in SEXTANTS else ""
        if not self.side:
            return TARGET
        place = map(_label(self.site).one_of, (LEVELS.values(), ZONES.values()))
        return " ".join(filter(None, (self.side, *place, "target")))

    @property
    def patient(self) -> str:
        """The patient's id with the centre in front, so that it is unique across centres."""
        if not self.centre or self.patient_id.startswith(f"{self.centre}-"):
            return self.patient_id
        return f"{self.centre}-{self.patient_id}"


@dataclass(frozen=True)
class _Label:
    words: frozenset[str]
    """The words of a site's label, in lower case and with abbreviations spelled out."""
    targeted: bool
    systematic: bool

    def one_of(self, choices: Iterable[str]) -> str:
        named = self.words.intersection(choices)
        return min(named) if len(named) == 1 else ""

    @cached_property
    def on_map(self) -> str:
        """The one of SITES or SEXTANTS that it names and says no more than, or empty."""
        side, level, zone = (self.one_of(names.values()) for names in (_SIDES, LEVELS, ZONES))
        if self.targeted or not (side and level and self.words <= {side, level, zone}):
            return ""
        return f"{side[0]}{level[0]}{zone[0]}".upper() if zone else f"{side.title()} {level}"


@lru_cache(maxsize=4096)
def _label(site: str) -> _Label:
    text, systematic = _SYSTEMATIC.subn(" ", site.lower())
    text, targeted = _TARGETED.subn(" ", text)
    # A letter beside a digit, as in L1, may number a lesion.
    found = re.findall(r"[a-z]\d+|r/o\b|[^\W\d_]+|\d+", text)
    words = _with_side([_SYNONYMS.get(word, word) for word in found])
    return _Label(
        frozenset(words), bool(targeted and not systematic), bool(systematic and not targeted)
    )


def _with_side(words: list[str]) -> list[str]:
    """The words, with a lone `R`, `L` or `RAM` spelled out if nothing else gives a side."""
    short = [n for n, word in enumerate(words) if word.upper() in (*SITES, *_SIDES)]
    if {*_SIDES.values()} & {*words} or len({words[n][0] for n in short}) != 1:
        return words
    at, code = short[0], words[short[0]].upper()
    if code == "L" and {*LEVELS.values()} & {*words[:at]}:  # After a level it may mean lateral.
        return words
    spelled = [names[letter] for names, letter in zip((_SIDES, LEVELS, ZONES), code, strict=False)]
    return [*words[:at], *spelled, *words[at + 1 :]]


def parse_site(text: str, kind: MapKind = MapKind.TWELVE_CORE) -> str:
    """Return a label's standard site: `LBL` for `LEFT LATERAL BASE`, `Left apex` for `L apex`.

    A target keeps its own words, as does a site that is not on the 12-core map. In a transperineal
    biopsy so does `Rt mid`, which names a sector there.
    """
    label = _label(text)
    if label.targeted:
        return TARGET if label.words in _PLAIN_TARGETS else text
    as_written = kind is MapKind.TRANSPERINEAL and not label.one_of(ZONES.values())
    return text if as_written else label.on_map or text


def site_key(text: str) -> str:
    """What is equal for two labels of one place, such as `L apex` and `LAM`."""
    site = parse_site(text)
    return SEXTANTS.get(site, site).casefold()


def differ_in_wording(site: str, other: str) -> bool:
    """Whether one is of SEXTANTS, and the other is the medial site that it is matched to."""
    return SEXTANTS.get(site) == other or SEXTANTS.get(other) == site


def site_codes(sites: Sequence[str]) -> list[str]:
    """A biopsy's sites as tables are compared: on the 12-core map, `Left apex` is `LAM`."""
    if map_for([Core("", "", site=site) for site in sites]) is MapKind.TRANSPERINEAL:
        return list(sites)
    return [SEXTANTS.get(site, site) for site in sites]


def map_for(cores: Collection[Core]) -> MapKind:
    """The map that the cores' labels suit. A bare `Right mid` is a place on both."""
    systematic = [core for core in cores if not core.targeted]
    in_sectors = sum(bool(core.sector) and core.site not in SEXTANTS for core in systematic)
    codes = (SEXTANTS.get(core.site, core.site) for core in systematic)
    at_sites = sum(code in SITES and code[1] != "M" for code in codes)
    return MapKind.TRANSPERINEAL if in_sectors > at_sites else MapKind.TWELVE_CORE


def grade_counts(cores: Iterable[Core]) -> dict[str, int]:
    """Count cores by grade group. A bare Gleason 7 has no group, so it counts as ungraded."""
    counts = Counter(core.grade.category if core.grade else "pending" for core in cores)
    return {key: counts[key] for key in ("benign", *"12345", "ungraded", "pending")}
