"""Reads whom an image's DICOM header names. What is read is kept in memory only."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.person import Person
from trusviewer.formats.reading import DICOM, reader_of
from trusviewer.formats.sources import Entry


def person_in(entry: Entry) -> Person | None:
    """None for an image that is not DICOM, or whose file cannot be read now."""
    if entry.source:
        with suppress(TrusError, OSError):  # Loading it will say why.
            status = (path := entry.source.files[0]).stat()
            return _read(path, (status.st_mtime_ns, status.st_size))
    return None


@lru_cache(maxsize=50_000)
def _read(path: Path, _stamp: tuple[int, int]) -> Person | None:
    if reader_of(path) != DICOM:
        return None
    from trusviewer.formats.dicom.details import read_details

    patient_id, details = read_details(path)
    return Person(patient_id, details.patient_name, details.birth_date)
