"""A scan's edits as rows."""

import json
import sqlite3
from collections import defaultdict

from trusviewer.domain.history import Edit, Patch


def select(db: sqlite3.Connection, scan_id: int) -> tuple[Edit, ...]:
    patches = defaultdict(list)
    for row in db.execute("SELECT * FROM patches WHERE scan = ? ORDER BY rowid", [scan_id]):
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
        for row in db.execute("SELECT * FROM edits WHERE scan = ? ORDER BY number", [scan_id])
    )


def insert(db: sqlite3.Connection, scan_id: int, number: int, edit: Edit) -> None:
    cells = [scan_id, number, edit.label, edit.author, edit.time, json.dumps(edit.fields)]
    db.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", cells)
    db.executemany(
        "INSERT INTO patches VALUES (?, ?, ?, ?, ?, ?)",
        [
            (scan_id, number, p.layer, json.dumps(p.corner_zyx), json.dumps(p.shape_zyx), p.bits)
            for p in edit.patches
        ],
    )
