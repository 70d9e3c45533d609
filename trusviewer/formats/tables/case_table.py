"""Reads `cases.csv`: the patient of each image in a folder, and whether to train on it."""

import re
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.tables.core_table import read_cores
from trusviewer.formats.tables.sheets import NoTableError, is_nothing, read_table

CASES_FILE = "cases.csv"
_FILE_NAME = re.compile(r"cases(\.csv)?\.(csv|tsv|txt|xls[xm]?)", re.IGNORECASE)
# Headings by their `column_key`. Of several in one table, the first here is read.
_CASE = ("case", "caseid", "casename", "file", "filename", "path", "filepath", "image", "scan")
_PATIENT = ("patientid", "mrn", "patientnumber", "patientno", "subjectid", "patient", "subject")
_TRAIN = ("train", "training", "trainable", "trainyesno", "trainyn", "usefortraining", "include")
_TRAIN_OUTLINE = "trainoutline"
_KNOWN = (*_CASE, *_PATIENT, *_TRAIN, _TRAIN_OUTLINE)
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0"), False)


@dataclass(frozen=True)
class CaseRow:
    number: int
    case: str
    """An image's name, with or without its ending and its folders."""
    patient: str
    train: bool
    train_outline: bool
    """Whether a frame's outline is trained on. As `train`, unless its own cell differs."""


@dataclass(frozen=True)
class Cases:
    path: Path
    rows: tuple[CaseRow, ...]
    lists_cores: bool = False
    """Whether the file is a biopsy table too, whose `case` column need not name an image."""


class _Headings(dict[str, str]):
    """The known headings, and any other that speaks of training, which must not be ignored."""

    def __contains__(self, key: object) -> bool:
        return key in _KNOWN or "train" in str(key)

    def __missing__(self, key: str) -> str:
        return key


def is_case_table(path: Path) -> bool:
    return bool(_FILE_NAME.fullmatch(path.name))


def read_cases(path: Path) -> Cases:
    """Read a `cases.csv`. Raise NoTableError only if it is a biopsy table under that name."""
    try:
        found, rows = read_table(
            path,
            _Headings(),
            lambda found: len(found) > 1 and bool(found & {*_CASE, *_TRAIN}),
            "a case and a patient_id",
        )
    except NoTableError as error:
        if _lists_cores(path):
            raise
        raise TrusError(str(error)) from error
    case, patient, train = (
        next((key for key in keys if key in found), "") for keys in (_CASE, _PATIENT, _TRAIN)
    )
    if not train and (unclear := found.difference(_KNOWN)):
        raise TrusError(
            f"its column {min(unclear)} is not understood; head it train, for yes or no"
        )
    if not case or not (patient or train):
        if not train and _lists_cores(path):
            raise NoTableError("it lists cores")
        raise TrusError(f"no column is headed {'patient_id' if case else 'case'}")
    lists_cores = not train and _lists_cores(path)
    # Beside `no` alone, a blank means yes. Beside a `yes`, it may mean either.
    blank = None if any(_ANSWERS.get(row.get(train, "").lower()) for _, row in rows) else True
    cases = []
    for number, row in rows:
        if lists_cores and not {case, patient} <= row.keys():
            continue
        with about(f"row {number}"):
            answer = _ANSWERS.get(row[train].lower()) if train in row else blank
            outline = _ANSWERS.get(row[_TRAIN_OUTLINE].lower()) if _TRAIN_OUTLINE in row else answer
            if case not in row or answer is None or outline is None:
                raise TrusError("it needs a case, and yes or no to train")
            cases.append(
                CaseRow(number, row[case], _patient(row.get(patient, "")), answer, outline)
            )
            if patient and (answer or outline) and not cases[-1].patient:
                raise TrusError("it needs a patient_id")
    return Cases(path.absolute(), tuple(cases), lists_cores)


def _patient(cell: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell):
        raise TrusError(f"a spreadsheet has rounded its patient_id to {cell}; enter it as text")
    return "" if is_nothing(cell) else cell


def _lists_cores(path: Path) -> bool:
    try:
        read_cores(path)
    except TrusError as error:
        return not isinstance(error, NoTableError)
    return True
