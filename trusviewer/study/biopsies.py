"""Which scans make up one biopsy, and the readers' statements about it."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import astuple, replace

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError
from trusviewer.domain.statements import ON_FRAME, Statement, Statements, Topic
from trusviewer.formats.sources import Entry

Log = tuple[Statement, ...]


def key_of(scan_id: int | None, entry: Entry) -> str:
    """One patient and one series; or else one table and its `biopsy_id`; or an image alone."""
    core = entry.core or next(iter(entry.cores), None)
    if core is None or core.added:
        return alone(scan_id, entry)
    where = [core.series_uid] if core.series_uid else [core.table, core.biopsy_label]
    return json.dumps([core.patient, *where])


def alone(scan_id: int | None, entry: Entry) -> str:
    return f"scan {scan_id}" if scan_id else f"unsaved {entry.name} {entry.source}"


def corrected(entry: Entry, said: Statements) -> Entry:
    own = entry.core if entry.core and not entry.core.added else None
    core = own and said.corrected(own)
    if not (own or entry.cores):
        core = next(iter(said.added(entry.patient, ON_FRAME)), None)
    return replace(entry, core=core, cores=tuple(map(said.corrected, entry.cores)))


def logs(db: sqlite3.Connection, keys: Collection[str]) -> dict[str, Log]:
    found = defaultdict(list)
    for key, core_id, topic, value, author, time, blind in db.execute(
        "SELECT biopsy, core_id, topic, value, author, time, blind FROM statements "
        "WHERE biopsy IN (SELECT value FROM json_each(?)) ORDER BY id",
        [json.dumps(list(keys))],
    ):
        said = Statement(core_id, Topic(topic), json.loads(value), author, time, bool(blind))
        found[key].append(said)
    return {key: tuple(log) for key, log in found.items()}


def append(db: sqlite3.Connection, key: str, seen: Log | None, new: Sequence[Statement]) -> Log:
    """Refused if it would displace a statement that is not among those `seen`."""
    log = logs(db, [key]).get(key, ())
    fresh = [statement for statement in new if statement not in log]
    unseen = set() if seen is None else {each.slot for each in {*log} - {*seen, *new}}
    if any(statement.slot in unseen for statement in fresh):
        raise TrusError("another window has changed this finding, and its work is not overwritten")
    db.executemany(
        "INSERT INTO statements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        [(key, *astuple(replace(each, value=json.dumps(each.value)))) for each in fresh],
    )
    return (*log, *fresh)


def carry(db: sqlite3.Connection, scan_id: int | None, old: Entry, new: Entry) -> None:
    """An image keeps its readers' work when it gains a table, or its table has moved."""
    before, after = key_of(scan_id, old), key_of(scan_id, new)
    had_table = bool(old.core or old.cores)
    if before == after or (had_table and old.patient != new.patient):
        return
    log = logs(db, [before]).get(before, ())
    if new.core and not had_table:  # All that was said of a frame alone was said of its core.
        whole = (Topic.PSA, Topic.VOLUME, Topic.SIGNED)
        log = tuple(
            each if each.topic in whole else replace(each, core_id=new.core.core_id)
            for each in log
            if each.topic is not Topic.ADDED
        )
    taken = {each.slot for each in logs(db, [after]).get(after, ())} if log else set()
    append(db, after, None, [each for each in log if each.slot not in taken])


def with_old_ids(old: Sequence[Core], new: Sequence[Core]) -> tuple[Core, ...]:
    """Cores that are numbered by their rows keep their ids when the table is sorted or extended.

    Otherwise a reader's correction, or a moved track, would pass to another core.
    """
    free, ids = list(old), {}
    waiting = [n for n, core in enumerate(new) if core.numbered] if old else []
    likenesses = (
        lambda c: (c.site, c.track_lps, c.grade, c.cancer_length_mm, c.involvement_percent),
        lambda c: (c.site, c.track_lps),
        lambda c: c.track_lps or c.core_id,
        lambda c: c.site,
    )
    for likeness in likenesses:
        for n in waiting:
            same = (core for core in free if likeness(core) == likeness(new[n]))
            if n not in ids and (match := next(same, None)):
                free.remove(match)
                ids[n] = match.core_id
    used = {core.core_id for core in old}
    for n in waiting:
        if n not in ids:
            ids[n] = new[n].core_id
            while ids[n] in used:
                ids[n] += "+"
            used.add(ids[n])
    return tuple(replace(core, core_id=ids.get(n, core.core_id)) for n, core in enumerate(new))
