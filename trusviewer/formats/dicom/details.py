"""Reads the names in a DICOM header. They are shown and compared, and stored nowhere."""

from pathlib import Path

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.valuerep import PersonName

from trusviewer.domain.dates import possible_dates
from trusviewer.domain.examination import Details
from trusviewer.formats.dicom.header import parsing, read_dataset


def read_details(path: Path) -> tuple[str, Details]:
    """A file's PatientID, and its details."""
    header = read_dataset(path)
    with parsing(path):
        born = possible_dates(str(header.get("PatientBirthDate") or ""))
        return str(header.get("PatientID") or "").strip(), Details(
            _names(header, "PatientName"),
            min(born).isoformat() if len(born) == 1 else "",
            str(header.get("InstitutionName") or "").strip(),
            _names(header, "PerformingPhysicianName") or _names(header, "OperatorsName"),
        )


def _names(header: Dataset, keyword: str) -> str:
    """`Doe^John^A` as `Doe, John A`. Of a name in several scripts, the first is taken."""
    value = header.get(keyword) or ""
    found = []
    for name in value if isinstance(value, MultiValue) else [value]:
        first = PersonName(next(filter(None, str(name).split("=")), ""))
        given = first.name_prefix, first.given_name, first.middle_name, first.name_suffix
        parts = first.family_name.strip(), " ".join(" ".join(given).split())
        found.append(", ".join(filter(None, parts)))
    return "; ".join(filter(None, found))
