"""Tells what a segment is from its code, then its name, and picks out the gland."""

import re
from collections.abc import Sequence
from enum import StrEnum

from trusviewer.domain.volume import Segment


class Structure(StrEnum):
    """What a segment can be. Each value, used as a segment's name, is read back as that member."""

    GLAND = "Prostate"
    PERIPHERAL_ZONE = "Peripheral zone"
    TRANSITION_ZONE = "Transition zone"
    CENTRAL_ZONE = "Central zone"
    STROMA = "Fibromuscular stroma"
    LESION = "Lesion"
    BACKGROUND = "Background"
    OTHER = "Other organ"
    UNNAMED = "Segment"
    """A name that a program gives by default, such as Segment_1."""
    UNKNOWN = "Unidentified"


PROSTATE_CODE = "SCT^41216001^Prostate"
_CODES = {"41216001": Structure.GLAND, "T-92000": Structure.GLAND, "125040": Structure.BACKGROUND}
_GENERAL_CODES = {"85756007", "T-D0050", "91723000", "123037004", "T-D000A", "T-D0005", "91772007"}
"""SNOMED's tissue, anatomical structure and organ, which programs give to any new segment."""
_ZONES = (
    *(Structure.PERIPHERAL_ZONE, Structure.TRANSITION_ZONE),
    *(Structure.CENTRAL_ZONE, Structure.STROMA),
)
_WORDS = {
    Structure.BACKGROUND: r"background|bg|clear label",
    Structure.LESION: (
        r"l[eäé]sion\w*|tumou?r\w*|tumeur|\w*cancer\w*|\w*[ck]ar[cz]inom\w*|neoplas\w+|mass|"
        r"nodules?|target\w*|focus|foci|suspicious|(pi ?rads|pri ?mus|gleason)|gtv\w?|dil|"
        r"(cs )?p?ca|cysts?|calcifications?"
    ),
    Structure.OTHER: (
        r"other organ|rect(um|al)|bladder|urethra\w*|seminal|vesicles?|svs?|neurovascular|nvb|"
        r"bulb|sphincter|bones?|probe|needles?|seeds?|cores?|biops\w+|landmarks?|fiducials?|"
        r"nodes?|[cp]tv\w?|margin|expan\w+|bed|fossa|capsule|wall|non|not|outside|minus|without"
    ),
    Structure.PERIPHERAL_ZONE: r"pz|peripheral",
    Structure.TRANSITION_ZONE: r"tz|cg|transition(al)?|(central|inner) gland",
    Structure.CENTRAL_ZONE: r"cz|central",
    Structure.STROMA: r"afm?s|fibromuscular",
    Structure.UNKNOWN: r"zones?|lobe|half|part|apex|apical|base|basal|mid|anterior|posterior",
    Structure.GLAND: r"(whole)?prostat[ae](gland)?|próstata|^(whole ?)?gland$|^wg$",
    Structure.UNNAMED: (
        r"^((segment(ation)?|seg|label|labelmap|mask|binary|foreground|tissue|outline|contour|"
        r"channel|colour) ?)*$"
    ),
}
"""Patterns for each structure's names. The first match wins: "prostate cancer" is a lesion."""


def informative_code(scheme: str, value: str, meaning: str) -> str:
    """The text for `Segment.code`. It is empty for a code that fits any segment."""
    return f"{scheme}^{value}^{meaning}" if value and value not in _GENERAL_CODES else ""


def structure_of(segment: Segment) -> Structure:
    coded, named = _coded(segment), _named(segment.name)
    # Some programs give the organ's code to everything that is drawn within the organ.
    if coded is None or (coded is Structure.GLAND and named in (Structure.LESION, *_ZONES)):
        return named
    return coded


def gland_among(segments: Sequence[Segment]) -> list[Segment]:
    """The one segment that is the gland, or else its zones. Empty if the user must be asked."""
    structures = {segment: structure_of(segment) for segment in segments}
    if glands := [each for each in segments if structures[each] is Structure.GLAND]:
        coded = [each for each in glands if _coded(each)]
        named = [each for each in coded if _named(each.name) is Structure.GLAND]
        best = named or coded or glands
        return best if len(best) == 1 and not _sides(best[0]) else []
    zones = [each for each in segments if structures[each] in _ZONES]
    # A zone that is drawn twice is two readers' opinions, unless it is a left and a right half.
    parts = [(structures[each], side) for each in zones for side in _sides(each) or "lr"]
    needed = {(zone, side) for zone in _ZONES[:2] for side in "lr"}
    if needed <= set(parts) and len(set(parts)) == len(parts):
        return zones
    return list(segments) if list(structures.values()) == [Structure.UNNAMED] else []


def could_be_gland(segment: Segment) -> bool:
    return structure_of(segment) not in (Structure.LESION, Structure.OTHER, Structure.BACKGROUND)


def plain_name(segment: Segment) -> str:
    """A name that says what the segment is, and holds none of the text that a person typed."""
    side = {"l": "Left ", "r": "Right "}.get(_sides(segment), "")
    return f"{side}{structure_of(segment)}"


def _coded(segment: Segment) -> Structure | None:
    if not segment.code:
        return None
    scheme, value, meaning = (*segment.code.split("^", 2), "", "")[:3]
    local = scheme.startswith("99") or scheme == "L"
    structure = (None if local else _CODES.get(value)) or _named(meaning)
    if structure in (Structure.UNKNOWN, Structure.UNNAMED):
        return None if local or structure is Structure.UNNAMED else Structure.OTHER
    return structure


def _named(name: str) -> Structure:
    words = _words(name)
    found = (each for each, pattern in _WORDS.items() if re.search(rf"\b({pattern})\b", words))
    return next(found, Structure.UNKNOWN) if words else Structure.UNNAMED


def _sides(segment: Segment) -> str:
    """Return "l" or "r" for a segment that is one half of a structure, and otherwise ""."""
    words = _words(f"{segment.name} {segment.code_meaning}").split()
    sides = [side[0] for side in ("left", "right") if side in words]
    return sides[0] if len(sides) == 1 else ""


def _words(name: str) -> str:
    """A name's words in lower case, without digits or signs: `ProstatePZ_2` is `prostate pz`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).casefold()
