"""Reads and writes a reading's edit history in the study's `edits` and `patches` tables."""

import json
import sqlite3
from collections import defaultdict
from typing import Any

from trusviewer.domain.history import Edit, Patch

Owner = tuple[int, str]
"""A reading's image id and reader."""


def select(db: sqlite3.Connection, owner: Owner) -> tuple[Edit, ...]:
    patches = defaultdict(list)
    for row in db.execute(
        "SELECT * FROM patches WHERE (image, reader) = (?, ?) ORDER BY rowid", owner
    ):
        corner, shape = (tuple(json.loads(row[key])) for key in ("corner", "shape"))
        patches[row["edit"]].append(Patch(row["layer"], corner, shape, row["bits"]))
    return tuple(
        Edit(
            row["label"],
            row["author"],
            row["time"],
            json.loads(row["fields"]),
            tuple(patches[row["number"]]),
        )
        for row in db.execute(
            "SELECT * FROM edits WHERE (image, reader) = (?, ?) ORDER BY number", owner
        )
    )


def last_value(db: sqlite3.Connection, owner: Owner, key: str) -> Any:
    """The value that the last edit of a field gave it, even if that edit was undone."""
    row = db.execute(
        "SELECT fields FROM edits WHERE (image, reader) = (?, ?) AND json_type(fields, ?) NOT NULL "
        "ORDER BY number DESC LIMIT 1",
        [*owner, f"$.{key}"],
    ).fetchone()
    return json.loads(row["fields"])[key][1] if row else None


def insert(db: sqlite3.Connection, owner: Owner, number: int, edit: Edit) -> None:
    cells = [*owner, number, edit.label, edit.author, edit.time, json.dumps(edit.fields)]
    db.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?)", cells)
    db.executemany(
        "INSERT INTO patches VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            (*owner, number, p.layer, json.dumps(p.corner_zyx), json.dumps(p.shape_zyx), p.bits)
            for p in edit.patches
        ],
    )
