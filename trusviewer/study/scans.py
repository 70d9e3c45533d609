"""The study's worklist: its images, their patients and their cores."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from trusviewer.domain.statements import Statements
from trusviewer.domain.volume import Review
from trusviewer.formats.digest import digest_of, known_by_pixels, stamp_of
from trusviewer.formats.reading import read_as_stored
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


def add(
    db: sqlite3.Connection, folder: Path, entries: Sequence[Entry], only_relink: bool
) -> list[Scan]:
    """An entry that is already here, or is a missing image found again, keeps its annotations."""

    @cache  # One scanner's frames are all of one size.
    def lost_of_size(size: int) -> dict[str, Scan]:
        digests = dict(
            db.execute("SELECT id, digest FROM scans WHERE bytes = ?", [size]).fetchall()
        )
        return {digests[s.id]: s for s in select(db, folder, "bytes = ?", size) if s.missing}

    scans = []
    for entry in _keeping_ids(db, folder, entries):
        old, displaced = _same_file(db, folder, entry), None
        if old and _has_changed(db, old):  # Nothing that was known of the old image holds for this.
            edited = db.execute("SELECT 1 FROM edits WHERE scan = ?", [old.id]).fetchone()
            if edited or biopsies.logs(db, [biopsies.alone(old.id, old.entry)]):
                displaced = store(db, folder, replace(old, superseded=True)).id
                old = None
            else:
                db.execute("UPDATE scans SET digest = NULL, choices = NULL WHERE id = ?", [old.id])
                old = replace(old, entry=entry)
        if old := old or _found_again(db, folder, entry, lost_of_size, only_relink):
            scan = replace(old, entry=_updated(old.entry, entry))
            biopsies.carry(db, old.id, old.entry, scan.entry)
            scans.append(store(db, folder, replace(scan, displaced=displaced)))
        elif not only_relink:
            scans.append(store(db, folder, Scan(None, entry, displaced=displaced)))
    _spread(db, folder, scans)
    return as_read(db, scans)


def _same_file(db: sqlite3.Connection, folder: Path, entry: Entry) -> Scan | None:
    key = identity(entry)
    candidates = select(db, folder, "lookup = ? AND NOT superseded", key[0])
    return next((scan for scan in candidates if identity(scan.entry) == key), None)


def _has_changed(db: sqlite3.Connection, scan: Scan) -> bool:
    """An image that is known by its pixels is checked when it is read, not here."""
    known = db.execute("SELECT digest, changed_ns, bytes FROM scans WHERE id = ?", [scan.id])
    (digest, *stamp), source = known.fetchone(), scan.entry.source
    if not (digest and source) or known_by_pixels(source):
        return False
    if not all(path.exists() for path in source.files):
        return True
    return tuple(stamp) != stamp_of(source) and digest != digest_of(source, None)


def _found_again(
    db: sqlite3.Connection,
    folder: Path,
    entry: Entry,
    lost_of_size: Callable[[int], dict[str, Scan]],
    by_name_too: bool,
) -> Scan | None:
    """By content. An image that was never opened has no digest, so only its name can find it."""
    source = entry.source
    if source is None:
        return None
    if lost := lost_of_size(stamp_of(source)[1]):
        digest = digest_of(source, read_as_stored(source) if known_by_pixels(source) else None)
        if found := lost.pop(digest, None):
            return replace(found, superseded=False)
    unopened = (
        select(db, folder, "lookup = ? AND digest IS NULL", identity(entry)[0])
        if by_name_too
        else []
    )
    named = [scan for scan in unopened if scan.missing]
    return named[0] if len(named) == 1 else None


def _updated(old: Entry, new: Entry) -> Entry:
    """Opening an image without its table or its mask does not unlink them."""
    return Entry(
        new.name,
        new.source,
        new.patient if new.core or new.cores else old.patient or new.patient,
        old.core
        if old.core and old.core.table and not (new.core and new.core.table)
        else new.core or old.core,
        new.outline or (old.outline if old.outline and old.outline.path.exists() else None),
        biopsies.with_old_ids(old.cores, new.cores) or old.cores,
        new.targets or old.targets,
    )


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


def _keeping_ids(db: sqlite3.Connection, folder: Path, entries: Sequence[Entry]) -> list[Entry]:
    """A biopsy may be here already under another scan: its table's, or its volume's."""
    new = [Scan(None, entry) for entry in entries]
    known = companions(db, folder, [scan for scan in new if scan.entry.cores])
    old = {scan.biopsy_key: scan.entry.cores for scan in known if scan.entry.cores}
    return [
        replace(s.entry, cores=biopsies.with_old_ids(old[s.biopsy_key], s.entry.cores))
        if s.entry.cores and s.biopsy_key in old
        else s.entry
        for s in new
    ]


def _spread(db: sqlite3.Connection, folder: Path, added: Sequence[Scan]) -> None:
    """A table that is opened again without its images still brings their cores up to date."""
    if not (others := companions(db, folder, added)):
        return
    newest = {
        (scan.biopsy_key, core.core_id): core
        for scan in added
        for core in (scan.entry.core, *scan.entry.cores)
        if core
    }
    # A series' rows always come together, so those that the table has lost go too.
    whole = {
        s.biopsy_key: s.entry.cores for s in added if s.entry.cores and s.entry.cores[0].series_uid
    }
    for scan in others:
        old, key = scan.entry, scan.biopsy_key
        own = old.core and newest.get((key, old.core.core_id), old.core)
        listed = tuple(newest.get((key, core.core_id), core) for core in old.cores)
        listed = whole.get(key, listed) if old.cores else listed
        if (own, listed) != (old.core, old.cores):
            cores.store(db, scan.id, replace(old, core=own, cores=listed))
