"""Reads another tool's cancer probabilities from a table with one row per core."""

from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.tables.core_table import parse_number
from trusviewer.formats.tables.sheets import column_key, is_footer, is_nothing, read_table

_HEADINGS = {
    "core_id": ("core", "core_specifier"),
    "id": ("case", "case_id"),
    "patient_id": ("patient",),
    "score": ("cancer_probability", "probability", "prob", "p_cancer", "cancer_score"),
}
_COLUMNS = {column_key(text): name for name, more in _HEADINGS.items() for text in (name, *more)}


@dataclass(frozen=True)
class ScoreRow:
    number: int
    core_id: str
    patient_id: str
    probability: float | None
    """The probability of cancer, from 0 to 1. None where the tool gave no score."""


def read_scores(path: Path) -> list[ScoreRow]:
    """Read every row, or refuse the table and name the first row at fault."""
    with about(path):
        columns, rows = read_table(
            path,
            _COLUMNS,
            lambda found: "score" in found and bool(found & {"core_id", "id"}),
            "a core_id and a score",
        )
        name, scores = "core_id" if "core_id" in columns else "id", []
        for number, cells in rows:
            if any(map(is_footer, cells.values())):
                continue
            with about(f"row {number}"):
                if name not in cells:
                    raise TrusError("it has no core_id")
                probability = _probability(cells.get("score", ""))
            scores.append(ScoreRow(number, cells[name], cells.get("patient_id", ""), probability))
        if not scores:
            raise TrusError("the table has headings but no scores")
        return scores


def _probability(text: str) -> float | None:
    if is_nothing(text):
        return None
    whole = 100 if text.endswith("%") else 1
    try:
        return parse_number("the score", text, 0, whole, "%") / whole
    except TrusError as error:
        raise TrusError(f"{error}; give a probability, such as 0.73 or 73%") from error
