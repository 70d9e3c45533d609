"""Turns what a reader types into a statement's value, or refuses it."""

from trusviewer.domain.clinical import MAX_AGE_YEARS
from trusviewer.domain.core import parse_site
from trusviewer.domain.dates import date_fault, possible_dates
from trusviewer.domain.errors import TrusError
from trusviewer.domain.pathology import Grade
from trusviewer.domain.statements import CORRECTIONS, PENDING, Topic, Value, printable
from trusviewer.formats.tables.core_table import UNITS, parse_number
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review.summary import map_kind

MAX_NOTE = 32_000
"""The longest note, in characters. A workbook's cell holds little more."""
_MAX_NAME = 200
_NUMBERS = {
    Topic.LENGTH: ("cancer length", 0, 200, UNITS["cancer_length_mm"]),
    Topic.INVOLVEMENT: ("involvement", 0, 100, UNITS["pct_cancer"]),
    Topic.PSA: ("PSA", 0, 100_000, UNITS["psa"]),
    Topic.AGE: ("age", 1, MAX_AGE_YEARS, "y|yrs?|years?"),
    Topic.VOLUME: ("volume", 1, 2000, UNITS["gland_ml"]),
}


def parsed(biopsy: Biopsy[Case], core_key: str, topic: Topic, text: str) -> Value:
    text = printable(text).strip()
    if topic is Topic.NOTE:
        if len(text) > MAX_NOTE:
            raise TrusError(f"a note may hold {MAX_NOTE:,} characters")
        return text or None
    if topic in (Topic.INSTITUTION, Topic.OPERATOR):
        if len(text) > _MAX_NAME:
            raise TrusError(f"the {topic} may have {_MAX_NAME} characters")
        return " ".join(text.split()) or None
    if topic is Topic.DATE:
        if fault := date_fault(text):
            raise TrusError(f"{text!r} {fault}")
        if text and len(possible_dates(text)) != 1:
            raise TrusError(f"{text!r} is not one certain date; write it as in 2024-03-01")
        return min(possible_dates(text)).isoformat() if text else None
    if topic is Topic.SITE:
        return parse_site(text, map_kind(biopsy))
    if topic is Topic.GRADE:
        return PENDING if text.lower() in ("", "pending") else str(Grade.parse(text))
    if not text:  # An emptied PSA, age or volume goes back to the table's.
        return "" if topic in CORRECTIONS else None
    name, low, high, unit = _NUMBERS[topic]
    value = parse_number(name, text, low, high, unit)
    if (
        topic in CORRECTIONS
        and value
        and not ((core := biopsy.cores.get(core_key)) and core.positive)
    ):
        raise TrusError(f"{name} {text} needs a core with cancer; enter its grade first")
    return value
