"""A study's patients, biopsies, cores and images in memory, where a change can be tried first."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from trusviewer.domain.core import Core
from trusviewer.domain.statements import Statement
from trusviewer.formats.digest import Identity
from trusviewer.formats.discovery.matching import unshown_cores
from trusviewer.formats.sources import Entry
from trusviewer.study import links, records
from trusviewer.study.rows import BiopsyRow, CoreRow, ImageRow, PatientRow, StatementRow, TableRow

R = TypeVar("R", PatientRow, TableRow, BiopsyRow, CoreRow, ImageRow, StatementRow)
_NOBODY = PatientRow(0, "", "")


class Rows(Generic[R]):
    """One table's rows by id. It remembers how each changed row was before."""

    def __init__(self, table: str, kind: type[R], owner: str = "id") -> None:
        self.table, self._owner = table, owner
        self.kind: type[R] = kind
        self._rows: dict[int, R] = {}
        self._owned: dict[int | None, dict[int, R]] = defaultdict(dict)
        self._before: dict[int, R | None] = {}
        self.last_id = 0

    def __iter__(self) -> Iterator[R]:
        return iter(list(self._rows.values()))

    def __contains__(self, row_id: int | None) -> bool:
        return row_id in self._rows

    def __getitem__(self, row_id: int) -> R:
        return self._rows[row_id]

    def get(self, row_id: int | None) -> R | None:
        return self._rows.get(row_id or 0)

    def of(self, owner_id: int | None) -> list[R]:
        """Return the rows of one owner (a biopsy's cores, a patient's biopsies), oldest first."""
        return sorted(self._owned.get(owner_id, {}).values())

    @property
    def next_id(self) -> int:
        return self.last_id + 1

    @property
    def earlier(self) -> dict[int, R | None]:
        """The earlier value of each changed row, by id. It is None for a new row."""
        return {n: old for n, old in self._before.items() if old != self._rows.get(n)}

    def is_new(self, row_id: int) -> bool:
        return row_id in self._before and self._before[row_id] is None

    def put(self, row: R) -> R:
        self.delete(row.id)
        self._rows[row.id] = self._owned[getattr(row, self._owner)][row.id] = row
        self.last_id = max(self.last_id, row.id)
        return row

    def update(self, row_id: int, **changes: Any) -> R:
        return self.put(self._rows[row_id]._replace(**changes))

    def delete(self, row_id: int) -> None:
        old = self._rows.pop(row_id, None)
        self._before.setdefault(row_id, old)
        if old:
            del self._owned[getattr(old, self._owner)][row_id]

    def load(self, db: sqlite3.Connection) -> None:
        cursor = db.execute(f"SELECT {', '.join(self.kind._fields)} FROM {self.table} ORDER BY id")
        cursor.row_factory = None
        for row in map(self.kind._make, cursor):
            self._rows[row.id] = self._owned[getattr(row, self._owner)][row.id] = row
        used = db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", [self.table]).fetchone()
        self.last_id = used[0] if used else 0

    def save(self, db: sqlite3.Connection) -> None:
        changed, names = self.earlier, ", ".join(self.kind._fields)
        marks = ", ".join("?" * len(self.kind._fields))
        excluded = ", ".join(f"{name} = excluded.{name}" for name in self.kind._fields[1:])
        db.executemany(
            f"INSERT INTO {self.table} ({names}) VALUES ({marks}) "
            f"ON CONFLICT (id) DO UPDATE SET {excluded}",
            [self._rows[n] for n in changed if n in self._rows],
        )
        gone = [(n,) for n in changed if n not in self._rows]
        db.executemany(f"DELETE FROM {self.table} WHERE id = ?", gone)


@dataclass
class Contents:
    folder: Path
    """The folder of the study file, to which the study's links are relative."""
    patients: Rows[PatientRow] = field(default_factory=lambda: Rows("patients", PatientRow))
    tables: Rows[TableRow] = field(default_factory=lambda: Rows("biopsy_tables", TableRow))
    biopsies: Rows[BiopsyRow] = field(
        default_factory=lambda: Rows("biopsies", BiopsyRow, "patient")
    )
    cores: Rows[CoreRow] = field(default_factory=lambda: Rows("cores", CoreRow, "biopsy"))
    images: Rows[ImageRow] = field(default_factory=lambda: Rows("images", ImageRow, "biopsy"))
    statements: Rows[StatementRow] = field(
        default_factory=lambda: Rows("statements", StatementRow, "biopsy")
    )
    facts: dict[int, records.Facts] = field(default_factory=lambda: defaultdict(records.Facts))
    """By image id: the identity of its file, and the state of the work on it."""
    identified: dict[int, Identity] = field(default_factory=dict)
    """By image id: newly read file identities that are yet to be saved."""
    version: tuple[object, ...] = ()
    """The study's `version_of` when it was loaded, to detect changes made elsewhere."""
    reader: str | None = None
    """Whose work `facts` and the scans describe; None for each image's final reading."""
    _by_name: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def load(cls, db: sqlite3.Connection, folder: Path, reader: str | None = None) -> "Contents":
        contents = cls(folder, version=version_of(db), reader=reader)
        for rows in contents.everything:
            rows.load(db)
        contents.facts.update(records.facts_of_all(db, reader))
        for patient in contents.patients:
            contents._by_name[patient.name.casefold()].append(patient.id)
        return contents

    def save(self, db: sqlite3.Connection) -> None:
        for rows in self.everything:
            rows.save(db)
        for image_id, identity in self.identified.items():
            records.note_identity(db, image_id, identity)

    @property
    def everything(self) -> tuple[Rows[Any], ...]:
        return self.patients, self.tables, self.biopsies, self.cores, self.images, self.statements

    @property
    def changed(self) -> bool:
        return any(rows.earlier for rows in self.everything)

    @property
    def touched_biopsies(self) -> set[int]:
        touched = set(self.biopsies.earlier)
        for rows in self.everything[3:]:
            for row_id, old in rows.earlier.items():
                touched |= {row.biopsy for row in (old, rows.get(row_id)) if row}
        return touched | {each.id for n in self.patients.earlier for each in self.biopsies.of(n)}

    def patient_named(self, name: str) -> PatientRow | None:
        """Find a patient by name, ignoring letter case unless the study has both spellings."""
        same = filter(None, map(self.patients.get, self._by_name.get(name.casefold(), ())))
        found = [patient for patient in same if patient.name.casefold() == name.casefold()]
        return min(found, key=lambda patient: patient.name != name, default=None)

    def put_patient(self, patient: PatientRow) -> PatientRow:
        self._by_name[patient.name.casefold()].append(patient.id)
        return self.patients.put(patient)

    def enrol(self, centre: str, code: str, exactly: bool = False) -> PatientRow:
        """Return the patient with this centre and id, added if new. `exactly` heeds letter case."""
        new = PatientRow(self.patients.next_id, centre, code)
        known = self.patient_named(new.name)
        if known and exactly and known.name != new.name:
            known = None
        if known and centre and not known.centre:
            return self.put_patient(new._replace(id=known.id))
        return known or self.put_patient(new)

    def patient_of(self, biopsy_id: int) -> PatientRow:
        return self.patients.get(self.biopsies[biopsy_id].patient) or _NOBODY

    def listed_cores(self, biopsy_id: int) -> list[CoreRow]:
        """Return a biopsy's cores in their table's order, without the withdrawn ones."""
        listed = (core for core in self.cores.of(biopsy_id) if not core.withdrawn)
        return sorted(listed, key=lambda core: core.position)

    def cores_of(self, biopsy_id: int) -> tuple[Core, ...]:
        biopsy, patient = self.biopsies[biopsy_id], self.patient_of(biopsy_id)
        return tuple(row.as_core(patient, biopsy) for row in self.listed_cores(biopsy_id))

    def log_of(self, biopsy_id: int) -> tuple[Statement, ...]:
        return tuple(row.statement for row in self.statements.of(biopsy_id))

    def images_of(self, biopsy_id: int) -> list[ImageRow]:
        """Return a biopsy's images, without superseded ones and placeholder rows with no file."""
        rows = self.images.of(biopsy_id)
        return [row for row in rows if row.links != links.NO_FILES and not row.superseded]

    def entry_of(self, image: ImageRow) -> Entry:
        """Return an image row as an `Entry` with its files and header values, but no cores."""
        bare = Entry(
            image.name,
            None,
            image.stated_patient,
            series_uid=image.series_uid,
            date=image.date,
            study_uid=image.study_uid,
            is_volume=bool(image.is_volume),
        )
        return links.linked(bare, image.links, self.folder)

    def table_path(self, table_id: int | None) -> Path | None:
        table = self.tables.get(table_id)
        return links.path_of(table.place, self.folder) if table and table.place else None

    def cores_with_no_image(self, biopsy_id: int, cores: Iterable[Core]) -> tuple[Core, ...]:
        shown = {image.core or "" for image in self.images_of(biopsy_id)}
        return () if "" in shown else unshown_cores(cores, shown)

    def numbered_biopsies(self, patient_id: int | None) -> list[BiopsyRow]:
        """Return the patient's biopsies that list cores, in the order that they are numbered."""
        if patient_id is None:
            return []
        return [each for each in self.biopsies.of(patient_id) if self.listed_cores(each.id)]

    def tidy(self, everything: bool = False) -> None:
        """Add placeholder images for cores that none shows; drop empty biopsies and patients."""
        touched = [each.id for each in self.biopsies] if everything else self.touched_biopsies
        for biopsy_id in sorted(n for n in touched if n in self.biopsies):
            images = self.images.of(biopsy_id)
            bare = [image for image in images if image.links == links.NO_FILES]
            if not bare and self.cores_with_no_image(biopsy_id, self.cores_of(biopsy_id)):
                table = self.tables.get(self.biopsies[biopsy_id].listed_in)
                name = Path(table.name).name if table and table.name else "Biopsy"
                row = ImageRow(self.images.next_id, biopsy_id, None, name, "", links.NO_FILES)
                self.images.put(row)
            if images == bare and not (self.cores.of(biopsy_id) or self.statements.of(biopsy_id)):
                for image in bare:
                    self.images.delete(image.id)
                self.biopsies.delete(biopsy_id)
        for patient in self.patients:
            if not self.biopsies.of(patient.id):
                self.patients.delete(patient.id)


def version_of(db: sqlite3.Connection) -> tuple[object, ...]:
    """Return counters that change when the study does, or () if nothing was ever added to it."""
    numbers = db.execute(
        "SELECT (SELECT total(seq) FROM sqlite_sequence), (SELECT total(undone) FROM imports), "
        "(SELECT count(*) FROM images), (SELECT total(revision) FROM readings)"
    ).fetchone()
    return tuple(numbers) if any(numbers) else ()
