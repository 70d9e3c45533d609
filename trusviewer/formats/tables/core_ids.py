"""Works out the patient, the biopsy and the core id of each row of a biopsy table."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from trusviewer.domain.core import Core
from trusviewer.domain.dates import possible_dates, settled_dates
from trusviewer.domain.errors import TrusError
from trusviewer.formats.rf.trial import TRIAL_NAME
from trusviewer.formats.tables.sheets import Row, is_nothing

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_MANGLED = re.compile(
    rf"(?P<number>\d(?:[.,]\d+)?[Ee]\+\d+)|\d\d?-{_MONTH}|{_MONTH}-\d\d|[-\d]{{10}} 00:00:00"
)
_WHOLE = re.compile(r"\d+\.0")
_SAME_NUMBER = re.compile(r"0*(\d+?)(?:\.0)?")
_COLUMNS = ("centre", "biopsy_id", "biopsy_date", "series_uid")


class _Biopsy(NamedTuple):
    patient_id: str
    centre: str
    biopsy: str
    date: str
    series_uid: str


class RowIdentities:
    """Identifies each row's patient, biopsy and core, using all the table's rows as context."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._cells = dict(rows)
        for name in ("patient_id", "core_id", "biopsy_id"):
            _drop_decimal_points(rows, name)
        self._dates = settled_dates(_text(cells, "biopsy_date") for _, cells in rows)
        self._written = {number: self._biopsy(cells) for number, cells in rows}
        self._all = set(self._written.values())
        self._fuller: dict[_Biopsy, set[_Biopsy]] = defaultdict(set)
        """For each biopsy with some cells left empty, the listed biopsies that fill them in."""
        for biopsy in {*map(self._dated, self._all)}:
            for cells in product(*({value, ""} for value in biopsy[1:])):
                if cells != biopsy[1:]:
                    self._fuller[_Biopsy(biopsy.patient_id, *cells)].add(biopsy)
        self._settled: dict[_Biopsy, tuple[_Biopsy, str]] = {}
        self._spellings: dict[object, str] = {}
        self._owners: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._cores: dict[tuple[object, ...], str] = {}

    def of(self, number: int) -> dict[str, Any]:
        """Return a row's identifying `Core` fields. Call it once for each row, in order."""
        cells, written = self._cells[number], self._written[number]
        if written not in self._settled:
            self._settled[written] = self._settle(written, cells)
        biopsy, patient = self._settled[written]
        self._counts[patient] += 1
        given = _text(cells, "core_id")
        if given:
            _check_intact("core_id", given)
        core_id = given or f"{patient}_{self._counts[patient]:02d}"
        if (key := (patient, *biopsy[2:], core_id.casefold())) in self._cores:
            _check_case("cores", self._cores[key], core_id)
            raise TrusError(f"the core {core_id} is listed twice")
        self._cores[key] = core_id
        site = trial["site"] if (trial := TRIAL_NAME.match(given)) else ""
        return biopsy._asdict() | {"core_id": core_id, "numbered": not given, "site": site}

    def _biopsy(self, cells: dict[str, str]) -> _Biopsy:
        patient, centre = _text(cells, "patient_id"), cells.get("centre", "")
        if trial := TRIAL_NAME.match(cells.get("core_id", "")):
            patient = patient or trial["patient"]
            if not centre and patient == trial["patient"]:
                centre = trial["centre"]
        date = self._dates[_text(cells, "biopsy_date")]
        return _Biopsy(patient, centre, _text(cells, "biopsy_id"), date, _text(cells, "series_uid"))

    def _dated(self, biopsy: _Biopsy) -> _Biopsy:
        """Settle a date such as 01/02/2024 by the one reading in the patient's other rows."""
        spelled = {biopsy._replace(date=day.isoformat()) for day in possible_dates(biopsy.date)}
        return same.pop() if len(same := spelled & self._all) == 1 else biopsy

    def _settle(self, written: _Biopsy, cells: dict[str, str]) -> tuple[_Biopsy, str]:
        """The biopsy that a row belongs to, and its patient's name."""
        if not written.patient_id:
            raise TrusError("it has no patient_id")
        _check_intact("patient_id", written.patient_id)
        biopsy = self._completed(self._dated(written))
        patient = Core("", biopsy.patient_id, biopsy.centre).patient
        _check_case("patients", self._spellings.setdefault(patient.casefold(), patient), patient)
        key = patient, biopsy.biopsy.casefold()
        _check_case("biopsies", self._spellings.setdefault(key, biopsy.biopsy), biopsy.biopsy)
        self._check_zeros(biopsy, _text(cells, "psa"))
        if biopsy.series_uid and self._owners.setdefault(biopsy.series_uid, patient) != patient:
            raise TrusError("its series_uid is also another patient's")
        return biopsy, patient

    def _completed(self, biopsy: _Biopsy) -> _Biopsy:
        """Fill a row's empty id cells from the patient's other rows, or refuse if unsure."""
        fuller = [each for each in self._fuller.get(biopsy, ()) if each not in self._fuller]
        if not fuller:
            return biopsy
        named = biopsy.biopsy or biopsy.date or biopsy.series_uid
        if len(fuller) == 1 and named and biopsy.centre == fuller[0].centre:
            return fuller[0]
        pairs = zip(_COLUMNS, biopsy[1:], min(fuller)[1:], strict=True)
        lacking = " or ".join(name for name, own, other in pairs if own != other)
        raise TrusError(f"it has no {lacking}, which the patient's other rows give; fill it in")

    def _check_zeros(self, biopsy: _Biopsy, psa: str) -> None:
        """Refuse ids such as 7 and 007 if a shared date or PSA suggests that zeros were lost."""
        if number := _SAME_NUMBER.fullmatch(own := biopsy.patient_id):
            signs = {"date": biopsy.date, "PSA": psa, "number": str(len(own.removesuffix(".0")))}
            for sign, value in signs.items():
                other = self._spellings.setdefault((biopsy.centre, number[1], sign, value), own)
                if value and other != own:
                    raise TrusError(
                        f"the patients {other} and {own} have the same {sign}, so a spreadsheet "
                        "may have changed one id; write one patient in one way"
                    )


def _text(cells: dict[str, str], name: str) -> str:
    return "" if name not in cells or is_nothing(cells[name]) else cells[name]


def _drop_decimal_points(rows: Sequence[Row], name: str) -> None:
    """Remove the `.0` that pandas writes after whole-number ids in a column that has gaps."""
    having = [cells for _, cells in rows if _text(cells, name)]
    if all(_WHOLE.fullmatch(cells[name]) for cells in having):
        for cells in having:
            cells[name] = cells[name].removesuffix(".0")


def _check_intact(name: str, text: str) -> None:
    if mangled := _MANGLED.fullmatch(text):
        made = "a rounded number" if mangled["number"] else "a date"
        raise TrusError(f"a spreadsheet made {made} of the {name} {text!r}; retype it as text")


def _check_case(kind: str, first: str, second: str) -> None:
    if first != second:
        raise TrusError(
            f"the {kind} {first} and {second} differ only by letter case; "
            "spell them alike if they are one, or rename one"
        )
