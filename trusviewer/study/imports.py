"""The record of each import or move, from which it can be undone."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from trusviewer.domain.errors import TrusError
from trusviewer.study.contents import Contents
from trusviewer.study.plan import ChangeKind, Plan, PlannedChange
from trusviewer.study.scans import export_name

EarlierRows = dict[str, dict[str, Any]]
"""By table and row id: [the cells before an import, whether it deleted the row]; None if added."""
States = dict[int, bool]
"""By an import's id, whether it has been undone."""


@dataclass(frozen=True)
class Import:
    id: int
    author: str
    time: str
    title: str
    changes: tuple[PlannedChange, ...]
    undone: bool


def record(db: sqlite3.Connection, contents: Contents, plan: Plan, author: str) -> int:
    """Store how the changed rows were before, and return the new import's id."""
    earlier = {
        rows.table: {n: old and [old, n not in rows] for n, old in rows.earlier.items()}
        for rows in contents.everything
    }
    time = datetime.now(UTC).isoformat(timespec="seconds")
    read = [
        PlannedChange(ChangeKind.READ, "", str(table)) for table in plan.tables if table.columns
    ]
    changes = json.dumps([(each.action, each.patient, each.text) for each in read + plan.changes])
    cursor = db.execute(
        "INSERT INTO imports (author, time, title, changes, earlier_rows) VALUES (?, ?, ?, ?, ?)",
        [author, time, plan.title, changes, json.dumps(earlier)],
    )
    return cursor.lastrowid or 0


def states(db: sqlite3.Connection) -> States:
    return {n: bool(undone) for n, undone in db.execute("SELECT id, undone FROM imports")}


def effects(db: sqlite3.Connection, contents: Contents, import_id: int) -> tuple[str, set[int]]:
    """Return an import's title, and the ids of the biopsies that it changed."""
    query = "SELECT title, undone, earlier_rows FROM imports WHERE id = ?"
    title, undone, earlier = db.execute(query, [import_id]).fetchone()
    return title + (" (undone)" if undone else ""), _biopsies_in(contents, json.loads(earlier))


def select(db: sqlite3.Connection) -> list[Import]:
    """Return the study's imports, oldest first."""
    rows = db.execute("SELECT id, author, time, title, changes, undone FROM imports ORDER BY id")
    return [
        Import(
            n,
            author,
            time,
            title,
            tuple(_change(*each) for each in json.loads(changes)),
            bool(undone),
        )
        for n, author, time, title, changes, undone in rows
    ]


def _change(action: str, patient: str, text: str) -> PlannedChange:
    return PlannedChange(ChangeKind(action), patient, text)


def undo(db: sqlite3.Connection, contents: Contents, import_id: int) -> Plan:
    """Restore the rows that an import changed. Refuse if later imports or work depend on them."""
    query = "SELECT id, title, earlier_rows FROM imports WHERE id >= ? AND NOT undone ORDER BY id"
    first, *later = db.execute(query, [import_id]).fetchall() or [None]
    if first is None or first["id"] != import_id:
        raise TrusError(f"there is no import {import_id}, or it has been undone")
    earlier: EarlierRows = json.loads(first["earlier_rows"])
    biopsies = _biopsies_in(contents, earlier)
    for other in reversed(later):
        theirs = json.loads(other["earlier_rows"])
        shares_rows = any(earlier[table].keys() & theirs[table].keys() for table in earlier)
        if shares_rows or biopsies & _biopsies_in(contents, theirs):
            raise TrusError(f"import {other['id']} ({other['title']}) rests on it; undo that first")
    for rows in contents.everything:
        for row_id, old in earlier[rows.table].items():
            if old is None:
                rows.delete(int(row_id))
            elif int(row_id) in rows or old[1]:  # A case that was removed since stays removed.
                rows.put(rows.kind(*old[0]))
    for biopsy in contents.biopsies:  # A later import may have used a patient that this one made.
        if biopsy.patient not in contents.patients and (
            old := contents.patients.earlier.get(biopsy.patient or 0)
        ):
            contents.patients.put(old)
    _check_nothing_is_lost(contents)
    db.execute("UPDATE imports SET undone = 1 WHERE id = ?", [import_id])
    return Plan(first["title"])


def _biopsies_in(contents: Contents, earlier: EarlierRows) -> set[int]:
    found = set(map(int, earlier[contents.biopsies.table]))
    for rows in (contents.cores, contents.images):
        for row_id, old in earlier[rows.table].items():
            versions = rows.get(int(row_id)), old and rows.kind(*old[0])  # It may lack new cells.
            found |= {row.biopsy for row in versions if row}
    return found


def _check_nothing_is_lost(contents: Contents) -> None:
    for image_id, old in contents.images.earlier.items():
        if old and image_id not in contents.images and contents.facts[image_id].revision:
            raise TrusError(
                f"the image {old.name} ({export_name(image_id)}) has been annotated since, and "
                "that work would be lost; remove or move it first"
            )
    gone = {
        (old.biopsy, old.key)
        for n, old in contents.cores.earlier.items()
        if old and n not in contents.cores
    }
    drawn = {
        (image.biopsy, key) for image in contents.images for key in contents.facts[image.id].tracks
    }
    touched = contents.touched_biopsies
    for biopsy_id, key in {(row.biopsy, row.core) for row in contents.statements} | drawn:
        hidden = biopsy_id in touched and not contents.images.of(biopsy_id)
        if biopsy_id not in contents.biopsies or (biopsy_id, key) in gone or hidden:
            raise TrusError(
                "a reader has since made entries on what it added, and they would be lost; remove "
                "those cases first, or add a corrected table"
            )
    owned = [*contents.cores, *contents.images]
    patients = {biopsy.patient for biopsy in contents.biopsies} - {None}
    if any(row.biopsy not in contents.biopsies for row in owned) or any(
        n not in contents.patients for n in patients
    ):
        raise TrusError("some of its cases have since been removed, so it cannot be undone")
