"""Biopsy tables, a row a core: our own layout, the micro-ultrasound trial's and TCIA's."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trusviewer.domain.core import Core, parse_site
from trusviewer.domain.dates import settled_dates
from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.pathology import Grade
from trusviewer.formats.sheets import column_key, is_footer, is_nothing, read_table, write_table
from trusviewer.formats.table_choices import NO_CHOICES, TableChoices
from trusviewer.formats.trial import TRIAL_NAME

METADATA_FILE = "metadata.csv"
_TRACK = tuple(f"{end}_{axis}" for end in ("base", "tip") for axis in "xyz")
_HEADINGS = {
    "core_id": ("core",),
    "core_specifier": (),
    "patient_id": ("patient", "Patient Number"),
    "patient_specifier": (),
    "center": ("centre",),
    "loc": ("site", "location", "Core Label"),
    "grade": ("gleason", "gleason score"),
    "grade_group": ("isup", "isup grade", "isup grade group"),
    "primary_grade": ("Primary Gleason",),
    "secondary_grade": ("Secondary Gleason",),
    "pct_cancer": ("involvement", "involvement (%)", "involvement_percent", "% Cancer in Core"),
    "cancer_length_mm": (),
    "psa": ("PSA (ng/mL)",),
    "series_uid": ("Series Instance UID (US)",),
    "biopsy_id": (),
    "biopsy_date": ("date of biopsy",),
    "gland_ml": ("Prostate Volume (CC)", "prostate volume (mL)", "prostate volume"),
    **{name: (f"Bx {name} (US Coord)",) for name in _TRACK},
}
_COLUMNS = {column_key(text): name for name, more in _HEADINGS.items() for text in (name, *more)}
_IDS = {"core_id", "core_specifier", "patient_id", "patient_specifier"}
_GRADES = {"grade", "grade_group", "primary_grade"}
_NUMBERS = {"pct_cancer", "cancer_length_mm", "psa", "gland_ml", *_TRACK}
UNITS = {"pct_cancer": "%", "cancer_length_mm": "mm", "psa": "ng/ml", "gland_ml": "ml|cc|cm3"}
"""What may follow a number. Any other unit is refused."""
_GROUPED = re.compile(r"\d{1,3}(([,.\s])\d{3})(\2\d{3})*(?!\2)[.,]\d+")
"""Thousands are certain when another mark follows them: 1,250.5 or 1.250,5."""
_MISSING_COORDINATE = 1000
_MAX_FAULTS = 5


@dataclass(frozen=True)
class CoreTable:
    cores: tuple[Core, ...]
    columns: dict[str, str] = field(default_factory=dict)
    """Each heading, in order, and the field that it was read as; "" if it was ignored."""
    sheet: str = ""
    """The sheet of a workbook that was read."""
    sheets: tuple[str, ...] = ()
    """All the sheets that hold a biopsy table."""


def read_cores(path: Path, choices: TableChoices = NO_CHOICES) -> CoreTable:
    """Read every row, or refuse the table and name the rows at fault."""
    columns, rows = read_table(
        path,
        _COLUMNS,
        lambda found: bool(found & _IDS and found & _GRADES),
        "a patient_id or core_id, and a grade",
    )
    numbers = [cell for _, row in rows for name, cell in row.items() if name in _NUMBERS]
    decimal_comma = any(
        re.search(r",\d*$", cell) and not _may_be_thousands(cell) for cell in numbers
    )
    # TCIA's layout has only the two patterns, and leaves them empty for a benign core.
    blank_is_benign = not columns & {"grade", "grade_group"}

    dates = settled_dates(row.get("biopsy_date", "") for _, row in rows)
    for _, row in rows:
        row["biopsy_date"] = dates[row.get("biopsy_date", "")]

    cores: dict[str, Core] = {}
    counts: Counter[str] = Counter()
    owners: dict[str, str] = {}
    faults = []
    for number, cells in rows:
        if not cells.keys() & _GRADES and any(is_footer(cells.get(name, "")) for name in _IDS):
            continue
        try:
            core = _Row(cells, decimal_comma).core(blank_is_benign)
            counts[core.patient] += 1
            core_id = core.core_id or f"{core.patient}_{counts[core.patient]:02d}"
            if core.series_uid and owners.setdefault(core.series_uid, core.patient) != core.patient:
                raise TrusError("its series_uid is also another patient's")
            if (
                key := "\0".join((core.patient, core.series_uid, core.biopsy_label, core_id))
            ) in cores:
                raise TrusError(f"the core {core_id} is listed twice")
            cores[key] = replace(core, core_id=core_id, numbered=not core.core_id)
        except TrusError as error:
            faults.append(f"row {number}: {error}")
    if faults:
        more = [f"and {len(faults) - _MAX_FAULTS} more rows"] if len(faults) > _MAX_FAULTS else []
        raise TrusError(". ".join(faults[:_MAX_FAULTS] + more))
    if not cores:
        raise TrusError("the table has headings but no cores")
    return CoreTable(tuple(cores.values()))


def _may_be_thousands(cell: str) -> bool:
    return bool(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell))


@dataclass(frozen=True)
class _Row:
    cells: dict[str, str]
    decimal_comma: bool

    def core(self, blank_is_benign: bool) -> Core:
        cell = self.cells.get
        core_id = cell("core_id") or cell("core_specifier", "")
        trial = match.groupdict() if (match := TRIAL_NAME.match(core_id)) else {}
        patient = cell("patient_specifier") or cell("patient_id") or trial.get("patient")
        if not patient:
            raise TrusError("it has no patient_id")
        involvement, length = (
            self.number("pct_cancer", 0, 100),
            self.number("cancer_length_mm", 0, 200),
        )
        grade = self.grade()
        if involvement or length:
            if grade and not grade.cancer:
                raise TrusError("it is benign, yet gives an amount of cancer")
            grade = grade or Grade(cancer=True)
        return Core(
            core_id,
            patient,
            cell("center") or (trial["centre"] if trial.get("patient") == patient else ""),
            parse_site(cell("loc") or trial.get("site", "")),
            grade or (Grade(cancer=False) if blank_is_benign else None),
            involvement,
            self.track(),
            length,
            self.number("psa", 0, 100_000),
            cell("series_uid", ""),
            self.text("biopsy_id"),
            self.number("gland_ml", 0, 2000) or None,
            self.text("biopsy_date"),
        )

    def text(self, column: str) -> str:
        text = self.cells.get(column, "")
        return "" if is_nothing(text) else text

    def grade(self) -> Grade | None:
        stated = []
        if (text := self.cells.get("grade", "")) and text.lower() != "pending":
            stated.append(Grade.parse(text))
        if text := self.text("grade_group"):
            stated.append(Grade.parse(re.sub(r"^([1-5])([.,]0)?$", r"GG\1", text)))
        patterns = self.number("primary_grade", 3, 5), self.number("secondary_grade", 3, 5)
        if patterns != (None, None):
            if not set(patterns) <= {3, 4, 5}:
                raise TrusError("a Gleason score needs both patterns, each 3, 4 or 5")
            stated.append(Grade.from_patterns(*(int(pattern or 0) for pattern in patterns)))
        grade = None
        for statement in stated:
            grade = grade.refined_by(statement) if grade else statement
        return grade

    def track(self) -> tuple[Vector3, Vector3] | None:
        values = [self.number(name, -10_000, 10_000) for name in _TRACK]
        known = [v for v in values if v is not None and abs(v) != _MISSING_COORDINATE]
        return (vector3(known[:3]), vector3(known[3:])) if len(known) == len(_TRACK) else None

    def number(self, column: str, low: float, high: float) -> float | None:
        if not (text := self.text(column)):
            return None
        return parse_number(column, text, low, high, UNITS.get(column, ""), self.decimal_comma)


def parse_number(
    name: str, text: str, low: float, high: float, unit: str, decimal_comma: bool = False
) -> float:
    """A number as people type it, in a table or in the window."""
    digits = re.sub(f"(?i)({unit})$", "", text).strip().replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[2], "")
    elif high >= 10_000 and low >= 0 and _may_be_thousands(digits) and not decimal_comma:
        raise TrusError(f"{name} {text!r} could be a decimal or thousands; write it with a point")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", digits):
        raise TrusError(f"{name} {text!r} is not a number")
    value = float(digits.replace(",", "."))
    if not low <= value <= high:
        raise TrusError(f"{name} {text!r} is outside {low:g} to {high:g}")
    return value


def write_cores(path: Path, cores: Sequence[Core]) -> None:
    """In the trial's layout, with tracks where there are any."""
    rows = []
    for core in cores:
        grade = core.grade
        primary, secondary = (grade and grade.patterns) or (None, None)
        by_sum = grade and grade.patterns
        row: dict[str, object] = {
            "core_id": core.core_id,
            "patient_id": core.patient_id,
            "center": core.centre,
            "loc": core.site,
            "grade": f"GS{sum(by_sum)}" if by_sum else str(grade or ""),
            "primary_grade": primary,
            "secondary_grade": secondary,
            "pct_cancer": core.involvement_percent,
        }
        track = [value for end in core.track_lps or () for value in end]
        rows.append(row | dict(zip(_TRACK, track, strict=False)))
    write_table(path, rows)
