"""The study's worklist: its images, their patients and their cores."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.geometry import vector3
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Review
from trusviewer.formats.digest import digest_of, known_by_pixels, stamp_of
from trusviewer.formats.reading import read_as_stored
from trusviewer.formats.sources import Entry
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
    cores: dict[int, dict[int, Core]] = defaultdict(dict)
    joined = f"FROM scans JOIN cores ON cores.scan = scans.id WHERE {where} ORDER BY number"
    for row in db.execute(f"SELECT cores.* {joined}", values):
        cores[row["scan"]][row["number"]] = _core(row)
    joined = f"FROM scans JOIN patients ON patients.id = patient WHERE {where} ORDER BY scans.id"
    scans = []
    for row in db.execute(f"SELECT scans.*, patients.name AS patient_name {joined}", values):
        own = cores[row["id"]]
        entry = Entry(
            row["name"], None, row["patient_name"], own.pop(-1, None), cores=tuple(own.values())
        )
        scans.append(
            Scan(
                row["id"],
                linked(entry, row["links"], folder),
                Review(row["review"]),
                bool(row["superseded"]),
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
    for entry in entries:
        old, displaced = _same_file(db, folder, entry), None
        if old and _has_changed(db, old):  # Nothing that was known of the old image holds for this.
            if db.execute("SELECT 1 FROM edits WHERE scan = ?", [old.id]).fetchone():
                displaced = store(db, folder, replace(old, superseded=True)).id
                old = None
            else:
                db.execute("UPDATE scans SET digest = NULL, choices = NULL WHERE id = ?", [old.id])
                old = replace(old, entry=entry)
        if old := old or _found_again(db, folder, entry, lost_of_size, only_relink):
            scan = replace(old, entry=_updated(old.entry, entry))
            scans.append(store(db, folder, replace(scan, displaced=displaced)))
        elif not only_relink:
            scans.append(store(db, folder, Scan(None, entry, displaced=displaced)))
    return scans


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
        new.core or old.core,
        new.outline or (old.outline if old.outline and old.outline.path.exists() else None),
        new.cores or old.cores,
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
    db.execute("DELETE FROM cores WHERE scan = ?", [scan.id])
    numbered = [(n, core) for n, core in enumerate((entry.core, *entry.cores), -1) if core]
    db.executemany(
        f"INSERT INTO cores VALUES ({', '.join('?' * 12)})",
        [(scan.id, n, *_cells(c)) for n, c in numbered],
    )
    return scan


def _cells(core: Core) -> tuple[object, ...]:
    grade = json.dumps(astuple(core.grade)) if core.grade else None
    track = json.dumps(core.track_lps) if core.track_lps else None
    names = (core.core_id, core.patient_id, core.centre, core.site)
    return (
        *names,
        grade,
        core.involvement_percent,
        track,
        core.cancer_length_mm,
        core.psa_ng_ml,
        core.series_uid,
    )


def _core(row: sqlite3.Row) -> Core:
    grade = track = None
    if row["grade"]:
        cancer, patterns, total, group = json.loads(row["grade"])
        grade = Grade(cancer, patterns and tuple(patterns), total, group)
    if row["track_lps"]:
        base, tip = json.loads(row["track_lps"])
        track = vector3(base), vector3(tip)
    plain = (
        "core_id",
        "patient_id",
        "centre",
        "site",
        "involvement_percent",
        "cancer_length_mm",
        "psa_ng_ml",
        "series_uid",
    )
    return Core(grade=grade, track_lps=track, **{name: row[name] for name in plain})
