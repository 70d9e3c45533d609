"""`cases.csv`: whose each image in a training folder is, and whether to train on it."""

from dataclasses import replace
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.sheets import read_table
from trusviewer.formats.sources import Entry

CASES_FILE = "cases.csv"
_COLUMNS = {"case": "case", "patientid": "patient_id", "train": "train"}
_ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
Cases = dict[str, tuple[str, bool]]


def read_cases(path: Path) -> Cases:
    _, rows = read_table(
        path, _COLUMNS, lambda found: {"case", "patient_id"} <= found, "a case and a patient_id"
    )
    cases: Cases = {}
    for number, row in rows:
        train = _ANSWERS.get(row.get("train", "yes").lower())
        if (
            train is None
            or not {"case", "patient_id"} <= row.keys()
            or row["case"].lower() in cases
        ):
            raise TrusError(
                f"row {number} needs a case of its own, a patient_id, and yes or no to train"
            )
        cases[row["case"].lower()] = row["patient_id"], train
    return cases


def with_cases(entry: Entry, folder: Path, cases: Cases) -> Entry:
    inside = entry.source and entry.source.path.absolute().is_relative_to(folder)
    if inside and (row := cases.get(entry.name.lower())):
        return replace(entry, patient=row[0], trainable=row[1])
    return entry
