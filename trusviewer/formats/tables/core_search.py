"""Finds the sheet and the row that head a biopsy table, or asks for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.tables import core_headings
from trusviewer.formats.tables.cells import Sheet, read_sheets
from trusviewer.formats.tables.core_grades import GRADE_FIELDS
from trusviewer.formats.tables.core_headings import CHOSEN, MEANINGS, PATHOLOGY_CELL
from trusviewer.formats.tables.sheets import (
    TITLE_ROWS,
    NoTableError,
    SheetTable,
    candidates,
    column_key,
    is_nothing,
    tidy,
)
from trusviewer.formats.tables.table_choices import FIELDS, TableChoices, TableQuestion

_WANTED = "no row of headings with a patient_id or core_id, and a grade"
_GLEASON = re.compile(r"\b[345] ?\+ ?[345]\b")
_MAX_LISTED = 12


@dataclass(frozen=True)
class Header:
    """A row that may head a biopsy table."""

    table: SheetTable
    choices: TableChoices

    @cached_property
    def keys(self) -> set[str]:
        return set(map(column_key, self.table.header))

    @cached_property
    def meanings(self) -> dict[str, tuple[str, int]]:
        """The field and rank of each heading that is known, or that the user has assigned."""
        exact = {tidy(heading): name for heading, name in self.choices.columns.items()}
        keys = {column_key(h): name for h, name in exact.items() if h not in self.table.headings}
        found = {}
        for heading, place in self.table.headings.items():
            if (chosen := exact.get(heading, keys.get(column_key(heading) or heading))) is not None:
                found[heading] = chosen, CHOSEN
            elif meaning := MEANINGS.get(column_key(self.table.header[place])):
                found[heading] = meaning
        return found

    @cached_property
    def fields(self) -> set[str]:
        return {name for name, _ in self.meanings.values() if name}

    @property
    def columns(self) -> dict[str, str]:
        return {heading: self.meanings.get(heading, ("",))[0] for heading in self.table.headings}

    @property
    def per_core(self) -> bool:
        return bool(self.fields & {"site", "core_id"})

    @property
    def has_grade(self) -> bool:
        return bool(self.fields & {"grade", "grade_group", "primary_grade"})

    @property
    def graded(self) -> bool:
        """Whether a column grades cores. A diagnosis counts only per core, and with no scores."""
        if self.has_grade or ("diagnosis", CHOSEN) in self.meanings.values():
            return True
        return "diagnosis" in self.fields and self.per_core and not self.scored

    @cached_property
    def _scores(self) -> list[str]:
        """The headings of columns that may hold a model's scores, unless the user has said."""
        unknown = (heading for heading in self.table.headings if heading not in self.meanings)
        return [h for h in unknown if core_headings.is_score(column_key(h)) and not self._rates(h)]

    def _rates(self, heading: str) -> bool:
        """Whether a column rates from 1 to 5, as PI-RADS does, and so holds no probabilities."""
        at = self.table.headings[heading]
        rows = islice(self.table.sheet.rows(), self.table.number, None)
        cells = {re.sub(r"[.,]0$", "", tidy(row[at])) for row in rows if len(row) > at} - {heading}
        return {"1"} < {"1", *filterfalse(is_nothing, cells)} <= set("12345")

    @property
    def scored(self) -> bool:
        return bool(self._scores)

    @property
    def may_grade_by_score(self) -> bool:
        """Whether it lists a clinic's cores, so that a `Score` may be Gleason's, or anything."""
        of_clinic = {"patient_id", "site", "diagnosis"} <= self.fields
        return of_clinic and list(map(column_key, self._scores)) == ["score"]

    def about_score(self) -> TableQuestion:
        (heading,) = self._scores
        return self.question(
            f"the column {heading!r} may be the grade; head it Gleason or remove it, or give "
            f'study add --column "{heading}=grade", or --column "{heading}=" to ignore it',
            [heading],
        )

    @property
    def complete(self) -> bool:
        return self.graded and bool(self.fields & {"patient_id", "core_id"})

    @cached_property
    def _sample(self) -> list[str]:
        """The short cells of the first rows below the headings."""
        rows = islice(self.table.sheet.rows(), self.table.number, self.table.number + TITLE_ROWS)
        return [cell for row in rows if len(row) > 1 for cell in row if len(cell) < 80]

    @property
    def speaks_of_pathology(self) -> bool:
        if self.scored:
            return self.graded or (
                "pathology" not in self.keys and any(map(_GLEASON.search, self._sample))
            )
        named = any(map(core_headings.PATHOLOGY_HEADING.search, self.keys))
        return named or self.graded or any(map(PATHOLOGY_CELL.match, self._sample))

    @property
    def resembles(self) -> bool:
        """Whether the table looks like a biopsy table, even if needed columns are missing."""
        if len(self.table.headings) < 2:
            return False
        lists_cores = "patient_id" in self.fields and self.per_core and not self.scored
        return lists_cores or self.may_grade_by_score or self.speaks_of_pathology

    def question(self, message: str, answers: Sequence[str]) -> TableQuestion:
        return TableQuestion(message, "column", answers, self.columns)

    def lacking(self, name: str) -> TableQuestion:
        """Ask which column gives the patient or the grade."""
        read = {
            h for h, (field, rank) in self.meanings.items() if field and field not in GRADE_FIELDS
        }
        others = [heading for heading in self.table.headings if heading not in read]
        # A row with no known heading may be a patient's own, which a message must not repeat.
        listed = f" (not read: {', '.join(others[:_MAX_LISTED])})" if self.fields and others else ""
        return self.question(
            f"no row of headings has a column for {name}{listed}; head one {name}, "
            f'or give study add --column "HEADING={name}"',
            others,
        )


def find_header(path: Path, choices: TableChoices) -> tuple[Header, tuple[str, ...]]:
    """Return the biopsy table's heading row, and the names of all the sheets that hold one."""
    if unknown := sorted({*choices.columns.values()} - {"", *FIELDS}):
        raise TrusError(f"{unknown[0]!r} is not a field; the fields are {', '.join(FIELDS)}")
    headers = [header for sheet in read_sheets(path) if (header := _best(sheet, choices))]
    if not any(header.table.sheet.name for header in headers):
        headers = sorted(headers, key=_merit, reverse=True)[:1]
    headers = [h for h in headers if h.has_grade or not core_headings.is_other_table(h.keys)]
    if any(header.complete for header in headers):
        # A sheet of cores under unknown headings is not dropped in silence.
        found = [h for h in headers if h.complete or (h.per_core and h.speaks_of_pathology)]
        found = [h for h in found if len(found) == 1 or h.table.body] or found[:1]
    else:
        found = [header for header in headers if header.resembles]
    if not found:
        raise NoTableError(_WANTED)
    names = tuple(filter(None, (header.table.sheet.name for header in found)))
    header = _on_sheet(found, names, choices.sheet) if names else found[0]
    if not header.complete and header.may_grade_by_score:
        raise header.about_score()
    if not header.complete:
        raise header.lacking("grade" if "patient_id" in header.fields else "patient_id")
    return header, names


def _merit(header: Header) -> tuple[bool, int, int]:
    width = 0 if header.complete else len(header.keys - {""})
    return header.complete, len(header.fields), width


def _best(sheet: Sheet, choices: TableChoices) -> Header | None:
    """Return a sheet's first row with all the headings needed, or else the closest to that."""
    best = None
    for table in candidates(sheet):
        header = Header(table, choices)
        if best and best.complete:  # Under a merged `Gleason` may lie `Primary` and `Secondary`.
            return max(best, header, key=_merit)
        best = max(best or header, header, key=_merit)
    return best


def _on_sheet(found: list[Header], names: tuple[str, ...], chosen: str | None) -> Header:
    if chosen is None and len(found) == 1:
        return found[0]
    for header, name in zip(found, names, strict=True):
        if chosen is not None and tidy(name).casefold() == tidy(chosen).casefold():
            return header
    cause = "several sheets hold" if chosen is None else f"no sheet named {chosen!r} holds"
    raise TableQuestion(
        f"{cause} a biopsy table; choose among {', '.join(map(repr, names))} with "
        "study add --sheet NAME, or put all the rows on one sheet",
        "sheet",
        names,
    )
