"""The study's worklist: its images, their patients and their cores."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trusviewer.domain.statements import Statements
from trusviewer.domain.volume import Review
from trusviewer.formats.sources import Entry
from trusviewer.study import biopsies, cores
from trusviewer.study.links import identity, linked, links_of


@dataclass(frozen=True)
class Scan:
    id: int | None
    """None for an entry that the study could not take."""
    entry: Entry
    review: Review = Review.UNREVIEWED
    superseded: bool = False
    """Its file has since been replaced by another image."""
    displaced: int | None = None
    """As it is added: the annotated scan whose file this one's image has replaced."""
    last_edit: tuple[int, str] = (0, "")
    """How many of its edits are in force, and the time of the last."""
    said: biopsies.Log = ()
    """Readers' statements about its biopsy. The entry's cores are corrected by them."""

    @property
    def biopsy_key(self) -> str:
        return (biopsies.alone if self.superseded else biopsies.key_of)(self.id, self.entry)

    @property
    def export_name(self) -> str:
        """It stands for the file's name, which may be a patient's."""
        return f"case{self.id or 0:05d}"

    @property
    def missing(self) -> bool:
        source = self.entry.source
        return self.superseded or (source is not None and not source.files[0].exists())


def select(db: sqlite3.Connection, folder: Path, where: str = "1", *values: object) -> list[Scan]:
    """`where` is this package's own SQL; what users typed goes in `values`."""
    listed, scans = cores.select(db, where, *values), []
    for row in db.execute(
        "SELECT scans.*, patients.name AS patient_name, "
        "(SELECT time FROM edits WHERE scan = scans.id AND number = position - 1) AS edited "
        f"FROM scans JOIN patients ON patients.id = patient WHERE {where} ORDER BY scans.id",
        values,
    ):
        own = listed[row["id"]]
        entry = Entry(
            row["name"],
            None,
            row["patient_name"],
            own.pop(cores.OF_FRAME, None),
            cores=tuple(own.values()),
        )
        scans.append(
            Scan(
                row["id"],
                linked(entry, row["links"], folder),
                Review(row["review"]),
                bool(row["superseded"]),
                last_edit=(row["position"], row["edited"] or ""),
            )
        )
    return scans


def store(db: sqlite3.Connection, folder: Path, scan: Scan) -> Scan:
    entry = scan.entry
    db.execute("INSERT OR IGNORE INTO patients (name) VALUES (?)", [entry.patient])
    values = [
        scan.id,
        entry.patient,
        entry.name,
        identity(entry)[0],
        links_of(entry, folder),
        scan.superseded,
    ]
    inserted = db.execute(
        "INSERT INTO scans (id, patient, name, lookup, links, superseded) "
        "VALUES (?, (SELECT id FROM patients WHERE name = ?), ?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET (patient, name, lookup, links, superseded) = "
        "(excluded.patient, excluded.name, excluded.lookup, excluded.links, excluded.superseded)",
        values,
    )
    scan = replace(scan, id=scan.id or inserted.lastrowid)
    cores.store(db, scan.id, entry)
    return scan


def as_read(db: sqlite3.Connection, scans: Sequence[Scan]) -> list[Scan]:
    """With their readers' statements, and their cores corrected by those."""
    keys = [scan.biopsy_key for scan in scans]
    said = {key: Statements(log) for key, log in biopsies.logs(db, set(keys)).items()}
    return [
        replace(scan, entry=biopsies.corrected(scan.entry, said[key]), said=said[key].log)
        if key in said
        else scan
        for scan, key in zip(scans, keys, strict=True)
    ]


def companions(db: sqlite3.Connection, folder: Path, scans: Sequence[Scan]) -> list[Scan]:
    """The other scans of the same biopsies."""
    keys = {scan.biopsy_key for scan in scans}
    return [scan for scan in of_same_patients(db, folder, scans) if scan.biopsy_key in keys]


def of_same_patients(db: sqlite3.Connection, folder: Path, scans: Sequence[Scan]) -> list[Scan]:
    """The other scans that have cores."""
    ids = [scan.id or 0 for scan in scans]
    patients = {scan.entry.patient for scan in scans if scan.entry.core or scan.entry.cores}
    listed = "IN (SELECT value FROM json_each(?))"
    where = f"patient IN (SELECT id FROM patients WHERE name {listed}) AND scans.id NOT {listed}"
    others = select(db, folder, where, json.dumps(list(patients)), json.dumps(ids))
    return [scan for scan in others if scan.entry.core or scan.entry.cores]
