"""Settles which column of a biopsy table is read as what, and in which unit; or asks."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from trusviewer.domain.dates import possible_dates
from trusviewer.domain.errors import TrusError
from trusviewer.formats.rf.trial import TRIAL_NAME
from trusviewer.formats.tables import core_headings
from trusviewer.formats.tables.core_grades import GRADE_FIELDS
from trusviewer.formats.tables.core_headings import PATHOLOGY_CELL, PATHOLOGY_HEADING
from trusviewer.formats.tables.core_search import Header, find_header
from trusviewer.formats.tables.sheets import column_key, is_nothing
from trusviewer.formats.tables.table_choices import TableChoices, TableQuestion
from trusviewer.formats.tables.workbook_in import EMPTY_OR_UNCALCULATED

_BARE_NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def find_layout(path: Path, choices: TableChoices) -> "ColumnLayout":
    return ColumnLayout(*find_header(path, choices))


class ColumnLayout:
    def __init__(self, header: Header, sheets: tuple[str, ...]) -> None:
        self._header, self.table, self.sheets = header, header.table, sheets
        rivals = defaultdict(list)
        for heading, (name, _) in header.meanings.items():
            if name:
                rivals[name].append(heading)
        self._headings = {name: self._among(name, each) for name, each in rivals.items()}
        self.columns = dict.fromkeys(self.table.headings, "")
        """Each heading and its field, or "" if it is ignored."""
        self.columns |= {heading: name for name, heading in self._headings.items()}
        self._unread = [heading for heading in self.columns if heading not in header.meanings]
        self._check_patients(rivals["patient_id"])
        self.scales = {"involvement_percent": self._involvement_scale()}
        """By field: the factor that converts a bare number to that field's unit."""
        if column_key(self._headings.get("cancer_length_mm", "")).endswith("cm"):
            self.scales["cancer_length_mm"] = 10
        self.benign_mark = self._empty_pattern() if self._blank_is_benign() else None
        """What the Gleason patterns of a benign core hold, in a layout that leaves them empty."""

    def heading(self, name: str) -> str:
        return self._headings[name]

    def _among(self, name: str, headings: list[str]) -> str:
        """Choose which of several columns gives a field, ignoring empty ones and copies; or ask."""
        if len(headings) == 1:
            return headings[0]
        ranks = {heading: self._header.meanings[heading][1] for heading in headings}
        headings = sorted(headings, key=ranks.__getitem__)
        if ranks[headings[0]] != core_headings.CHOSEN:
            headings = [each for each in headings if any(self.table.column(each))] or headings
        first, *others = (each for each in headings if ranks[each] == ranks[headings[0]])
        if others := [h for h in others if self.table.column(h) != self.table.column(first)]:
            raise self._two_columns(name, first, others[0])
        return first

    def _two_columns(self, name: str, first: str, second: str) -> TableQuestion:
        return self._header.question(
            f"two columns, {first!r} and {second!r}, both give {name}; rename one, or give "
            f'study add --column "{first}={name}" or --column "{second}={name}"',
            (first, second),
        )

    def _check_patients(self, headings: list[str]) -> None:
        if not headings:
            if not any(map(TRIAL_NAME.match, self.table.column(self.heading("core_id")))):
                raise self._header.lacking("patient_id")
            return
        read = self.heading("patient_id")
        if len(headings) == 1 or self._header.meanings[read][1] == core_headings.CHOSEN:
            return
        whose = list(zip(self._cells("centre"), self._cells("patient_id"), strict=True))
        for other in headings:  # Two men may share a name, but not a record number.
            pairs = {pair for pair in zip(whose, self.table.column(other), strict=True) if pair[1]}
            if len(pairs) > len(dict(pairs)):
                raise self._two_columns("patient_id", read, other)

    def _cells(self, name: str) -> list[str]:
        if name not in self._headings:
            return [""] * len(self.table.body)
        return self.table.column(self.heading(name))

    def _involvement_scale(self) -> int:
        key = column_key(heading := self._headings.get("involvement_percent", ""))
        if chosen := self._header.choices.involvement:
            return 100 if chosen == "fraction" else 1
        if not heading or re.search("pct|percent", key):
            return 1
        if re.search("fraction|proportion", key):
            return 100
        bare = filter(_BARE_NUMBER.fullmatch, self.table.column(heading))
        if 0 < (most := max((float(cell.replace(",", ".")) for cell in bare), default=0)) <= 1:
            raise TableQuestion(
                f"the column {heading!r} gives no unit, so {most:g} could mean {most:g}% or "
                f"{most * 100:g}%; head it involvement_percent or involvement_fraction, or give "
                "study add --involvement percent or --involvement fraction",
                "involvement",
                ("percent", "fraction"),
                self.columns,
            )
        return 1

    def _blank_is_benign(self) -> bool:
        """Whether blank Gleason patterns mean benign: only in TCIA's and the trial's layouts."""
        if self._headings.keys() & set(GRADE_FIELDS) != {"primary_grade", "secondary_grade"}:
            return False
        keys = {column_key(heading) for heading, name in self.columns.items() if name}
        if not core_headings.leaves_benign_blank(keys | set(map(column_key, self._unread))):
            return False
        for heading in self._unread:
            if core_headings.is_tcia_heading(key := column_key(heading)):
                continue
            pairs = zip(self._cells("primary_grade"), self.table.column(heading), strict=True)
            beside = [cell for grade, cell in pairs if is_nothing(grade) and not is_nothing(cell)]
            if (beside and PATHOLOGY_HEADING.search(key)) or any(
                map(PATHOLOGY_CELL.search, beside)
            ):
                raise self._header.question(
                    f"empty Gleason patterns would be read as benign, but the column {heading!r} "
                    "may say otherwise; head it diagnosis or remove it, or give study add "
                    f'--column "{heading}=FIELD", or --column "{heading}=" to ignore it',
                    [heading],
                )
        return True

    def _empty_pattern(self) -> str:
        """Return what an empty Gleason pattern holds: "", or the NA or NaN that a program wrote."""
        place = self.table.headings[self.heading("primary_grade")]
        for number, cells in self.table.body:
            if EMPTY_OR_UNCALCULATED in cells[place : place + 1]:
                raise TrusError(
                    f"row {number}: its Gleason pattern may be a formula with no stored value; "
                    "open the file in a spreadsheet and save it as xlsx"
                )
        marks = set(filter(is_nothing, set(self._cells("primary_grade"))))
        mark = marks.pop() if len(marks) == 1 else ""
        return "" if mark.lower() in ("n/a", "n.a.") else mark

    def check_unread_biopsies(self) -> None:
        """Ask about a column, such as `Visit`, that seems to tell a patient's biopsies apart."""
        if self._headings.keys() & {"biopsy_id", "biopsy_date", "series_uid"}:
            return
        for heading in self._unread:
            if self._parts_biopsies(heading):
                raise self._header.question(
                    f"the column {heading!r} may tell a patient's biopsies apart; head it "
                    f'biopsy_id or remove it, or give study add --column "{heading}=biopsy_id", '
                    f'or --column "{heading}=" to ignore it',
                    [heading],
                )

    def _varies_like_a_visit(self, heading: str) -> bool:
        """Whether a column holds dates, or changes exactly where a patient's PSA does."""
        cells = self.table.column(heading)
        if all(len(cell) > 5 and possible_dates(cell) for cell in set(cells) - {""}):
            return True
        rows = set(zip(self._cells("patient_id"), self._cells("psa"), cells, strict=True))
        with_psa = {row for row in rows if row[1]}
        patients, psa_values = {row[0] for row in with_psa}, {row[:2] for row in with_psa}
        return len(patients) < len(psa_values) == len(with_psa)

    def _parts_biopsies(self, heading: str) -> bool:
        key = column_key(heading)
        of_specimen = core_headings.SPECIMEN_HEADING.search(key)
        of_visit = core_headings.VISIT_HEADING.search(key) and not of_specimen
        if not (of_specimen or of_visit or self._varies_like_a_visit(heading)):
            return False
        patients = zip(self._cells("centre"), self._cells("patient_id"), strict=True)
        rows = zip(patients, self.table.column(heading), self._cells("site"), strict=True)
        cores = [(patient, value, site) for patient, value, site in rows if patient[1] and value]
        sizes = Counter((patient, value) for patient, value, _ in cores)
        if of_visit:
            return len(sizes) > len({patient for patient, _ in sizes})
        # Groups of cores that sample the same sites again are another biopsy.
        sampled = {core for core in cores if core[2] and sizes[core[:2]] > 1}
        return len(sampled) > len({(patient, site) for patient, _, site in sampled})
