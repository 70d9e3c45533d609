"""Enters images and tables in a study, keeping all that it already holds of them."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from trusviewer.formats.digest import digest_of, known_by_pixels, stamp_of
from trusviewer.formats.reading import read_as_stored
from trusviewer.formats.sources import Entry
from trusviewer.study import biopsies, cores
from trusviewer.study.links import identity
from trusviewer.study.scans import Scan, as_read, companions, select, store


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
