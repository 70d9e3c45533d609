"""Reads and writes biopsy tables, one row per core: ours, a clinic's, the trial's or TCIA's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

from trusviewer.domain.clinical import MAX_AGE_YEARS
from trusviewer.domain.core import Core, MapKind, map_for, parse_site
from trusviewer.domain.dates import date_fault
from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.pathology import Grade
from trusviewer.formats.tables.cells import is_error
from trusviewer.formats.tables.core_grades import GRADE_FIELDS, stated_grade
from trusviewer.formats.tables.core_ids import RowIdentities
from trusviewer.formats.tables.core_layout import ColumnLayout, find_layout
from trusviewer.formats.tables.sheets import (
    FaultyRowsError,
    Row,
    is_bound,
    is_footer,
    is_nothing,
    name_rows,
    write_table,
)
from trusviewer.formats.tables.table_choices import NO_CHOICES, TRACK, TableChoices
from trusviewer.formats.tables.workbook_in import UNCALCULATED

METADATA_FILE = "metadata.csv"
UNITS = {
    "pct_cancer": "%",
    "cancer_length_mm": "mm",
    "psa": "ng/ml|[u\u03bc]g/l",
    "gland_ml": "ml|cc|cm3",
}
"""For each numeric field, a pattern for the units that may follow it. Others are refused."""
_MEASUREMENTS = {"psa", "gland_ml", *TRACK}
_NUMBERS = {"involvement_percent", "cancer_length_mm", *_MEASUREMENTS}
_UNIT = re.compile(rf"[(\[]?(?:{'|'.join(UNITS.values())}|cm)[)\]]?|[(\[]\D+[)\]]", re.IGNORECASE)
_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*")
_GROUPED = re.compile(r"\d{1,3}(([,.\s])\d{3})(\2\d{3})*(?!\2)[.,]\d+")
"""Matches a number whose thousands mark is certain, since another follows: 1,250.5, 1.250,5."""
_MISSING_COORDINATE = 1000
_MAX_FAULTS = 5
_SIDES = {"l": "Left", "lt": "Left", "r": "Right", "rt": "Right"}
_TARGETED = dict.fromkeys(("yes", "y", "true", "1"), "target")
_TARGETED |= dict.fromkeys(("no", "n", "false", "0"), "systematic")


@dataclass(frozen=True)
class CoreTable:
    cores: tuple[Core, ...]
    columns: dict[str, str] = field(default_factory=dict)
    """Each heading, in order, and the field that it was read as; "" if it was ignored."""
    sheet: str = ""
    """The sheet of a workbook that was read."""
    sheets: tuple[str, ...] = ()
    """All the sheets that hold a biopsy table."""
    note: str = ""
    """What was read that the user may not expect."""


def read_cores(path: Path, choices: TableChoices = NO_CHOICES) -> CoreTable:
    """Read a biopsy table, or raise a `TableQuestion` or an error that names the faulty rows."""
    layout = find_layout(path, choices)
    rows = [row for row in layout.table.rows(layout.columns) if not _is_total(row)]
    if not rows:
        raise TrusError("the table has headings but no cores")
    hidden = layout.table.sheet.marks.hidden_columns
    for heading, name in layout.columns.items():
        if name in GRADE_FIELDS and layout.table.headings[heading] in hidden:
            raise FaultyRowsError(
                f"the column {heading!r} is hidden, so its grades may be out of date; unhide it "
                "or delete it"
            )
    decimal_comma = any(
        "," in cell
        and name in _NUMBERS
        and re.search(r",\d*$", cell)
        and not _may_be_thousands(cell)
        for _, row in rows
        for name, cell in row.items()
    )
    identities, cores, labels = RowIdentities(rows), [], []
    faults: dict[str, list[int]] = defaultdict(list)
    for number, cells in rows:
        try:
            _check_cells(cells, layout)
            core, label = _Row(cells, layout, decimal_comma).core(identities, number)
            cores.append(core)
            labels.append(label)
        except TrusError as error:
            faults[str(error)].append(number)
    if faults:
        raise FaultyRowsError(_in_words(faults))
    layout.check_unread_biopsies()
    _read_transperineal_sites(cores, labels)
    sheet = layout.table.sheet
    filtered = [number for number, _ in rows if number in sheet.marks.filtered]
    note = f"a filter hides {name_rows(filtered)}; all rows were read" if filtered else ""
    return CoreTable(tuple(cores), layout.columns, sheet.name, layout.sheets, note)


def _in_words(faults: dict[str, list[int]]) -> str:
    """Each fault once, after the rows that have it, so that a common one hides no other."""
    every = list(faults.items())
    lines = [f"{name_rows(rows)}: {fault}" for fault, rows in every[:_MAX_FAULTS]]
    if unnamed := sum(len(rows) for _, rows in every[_MAX_FAULTS:]):
        lines.append(f"and {unnamed} more rows")
    return ". ".join(lines)


def _read_transperineal_sites(cores: list[Core], labels: Sequence[str]) -> None:
    """Read the labels again, in place, for each biopsy that turns out to be transperineal."""
    biopsies = defaultdict(list)
    for n, core in enumerate(cores):
        biopsies[core.patient, core.series_uid, core.biopsy_label].append(n)
    for rows in biopsies.values():
        if (kind := map_for([cores[n] for n in rows])) is MapKind.TRANSPERINEAL:
            for n in rows:
                cores[n] = replace(cores[n], site=parse_site(labels[n], kind))


def _is_total(row: Row) -> bool:
    """Whether a row is a summary such as `Total`, with counts and no grade, and not a core."""
    _, cells = row
    labels = [cells.get("patient_id"), cells.get("core_id")]
    if not any(map(is_footer, filter(None, labels) if any(labels) else cells.values())):
        return False
    rest = [cells.get(name, "") for name in ("site", *GRADE_FIELDS)]
    return all(is_footer(text) or is_error(text) or re.fullmatch(r"[\d.,]*", text) for text in rest)


def _check_cells(cells: dict[str, str], layout: ColumnLayout) -> None:
    if "patient_id" not in cells and any(map(_UNIT.fullmatch, cells.values())):
        raise TrusError("it holds units and no patient_id; put the units in the headings")
    for name, cell in cells.items():
        harmless = name == "age" or (name in _MEASUREMENTS and is_nothing(cell))
        if cell[0] in "#E" and is_error(cell) and not harmless:
            if cell == UNCALCULATED:
                raise TrusError(
                    f"{layout.heading(name)} is a formula with no stored value; "
                    "open the file in a spreadsheet and save it again"
                )
            raise TrusError(f"{layout.heading(name)} holds the spreadsheet error {cell}")


def _may_be_thousands(cell: str) -> bool:
    return bool(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell))


@dataclass(frozen=True)
class _Row:
    cells: dict[str, str]
    layout: ColumnLayout
    decimal_comma: bool

    def core(self, identities: RowIdentities, number: int) -> tuple[Core, str]:
        """The row's core, and its site's label as it is written."""
        identity = identities.of(number)
        involvement = self.amount("involvement_percent", 100, UNITS["pct_cancer"])
        length = self.amount("cancer_length_mm", 200, UNITS["cancer_length_mm"])
        grade = stated_grade(self.cells, None if involvement or length else self.layout.benign_mark)
        if involvement or length:
            if grade and not grade.cancer:
                raise TrusError("it is benign, yet gives an amount of cancer")
            grade = grade or Grade(cancer=True)
        if identity["date"] and (fault := date_fault(identity["date"], grade is None)):
            heading = self.layout.heading("biopsy_date")
            raise TrusError(
                f"{heading} {self.text('biopsy_date')!r} {fault}; correct it or, if the dates are "
                f'disguised, give --column "{heading}=biopsy_id"'
            )
        label = self.site(identity.pop("site"))
        core = Core(
            site=parse_site(label),
            grade=grade,
            involvement_percent=involvement,
            track_lps=self.track(),
            cancer_length_mm=length,
            psa_ng_ml=None if is_bound(self.text("psa")) else self.number("psa", 0, 100_000),
            gland_ml=self.number("gland_ml", 0, 2000) or None,
            age_years=parse_age(self.text("age")),
            **identity,
        )
        return core, label

    def site(self, in_name: str) -> str:
        """Return the site from its column or the core's name, with any side and targeting added."""
        written = self.cells.get("site", in_name)
        if self.cells.keys().isdisjoint(("side", "targeted")):
            return written
        label = Core("", "", site=written)
        words = [label.site]
        if side := self.text("side"):
            given = Core("", "", site=_SIDES.get(side.lower(), side))
            if label.side and given.side not in ("", label.side):
                raise TrusError(f"its side {side!r} and its site {label.site!r} disagree")
            if not label.side:
                words.insert(0, given.side)
        if kind := self.text("targeted"):
            given = Core("", "", site=_TARGETED.get(kind.lower(), kind))
            if (given.systematic and label.targeted) or (
                given.targeted and label.called_systematic
            ):
                raise TrusError(f"{self.layout.heading('targeted')} and its site disagree")
            if given.targeted and not label.targeted:
                words.append("target")
            elif given.systematic and not label.systematic:
                words.append("systematic")
        return " ".join(filter(None, words))

    def text(self, name: str) -> str:
        text = self.cells.get(name, "")
        return "" if is_nothing(text) else text

    def track(self) -> tuple[Vector3, Vector3] | None:
        values = [self.number(name, -10_000, 10_000) for name in TRACK]
        known = [v for v in values if v is not None and abs(v) != _MISSING_COORDINATE]
        return (vector3(known[:3]), vector3(known[3:])) if len(known) == len(TRACK) else None

    def amount(self, name: str, high: float, unit: str) -> float | None:
        """Return an amount of cancer in `unit`, converting a bare number from its column's unit."""
        if not (text := self.text(name)):
            return None
        scale = 1 if text.lower().endswith(unit) else self.layout.scales.get(name, 1)
        value = parse_number(name, text, 0, high / scale, unit, self.decimal_comma)
        return value if scale == 1 else round(value * scale, 9)

    def number(self, name: str, low: float, high: float) -> float | None:
        if not (text := self.text(name)):
            return None
        return parse_number(name, text, low, high, UNITS.get(name, ""), self.decimal_comma)


def parse_number(
    name: str, text: str, low: float, high: float, unit: str, decimal_comma: bool = False
) -> float:
    """Parse a number as people type it, with an optional unit, and check its range."""
    if _PLAIN.fullmatch(text) and low <= (value := float(text)) <= high:
        return value
    digits = (
        re.sub(f"(?i)({unit})$", "", normalize("NFKC", text)).strip().replace("\N{MINUS SIGN}", "-")
    )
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


def parse_age(text: str) -> float | None:
    """An age in years. Only some models need one, so a band such as `60-69` is just unknown."""
    with suppress(TrusError):
        return parse_number("age", text, 1, MAX_AGE_YEARS, "y|yrs?|years?")
    return None


def write_cores(path: Path, cores: Sequence[Core]) -> None:
    """Write cores as CSV in the micro-ultrasound trial's layout, with any tracks, PSA and age."""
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
        row |= {"biopsy_id": core.biopsy} if core.biopsy else {}
        clinical = {"psa": core.psa_ng_ml, "age": core.age_years}
        row |= {name: value for name, value in clinical.items() if value is not None}
        track = [value for end in core.track_lps or () for value in end]
        rows.append(row | dict(zip(TRACK, track, strict=False)))
    write_table(path, rows)
