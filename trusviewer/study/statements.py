"""Reads and appends readers' statements in the study's `statements` table."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.statements import WHOLE, Log, Statement, Topic, listed_value, seen_by
from trusviewer.study.links import NO_FILES
from trusviewer.study.rows import BiopsyRow, CoreRow, PatientRow, StatementRow
from trusviewer.study.signatures import SignOffError


def select(db: sqlite3.Connection, biopsy_id: int, reader: str | None) -> Log:
    return seen_by(reader, select_all(db, biopsy_id))


def select_all(db: sqlite3.Connection, biopsy_id: int) -> Log:
    rows = db.execute("SELECT * FROM statements WHERE biopsy = ? ORDER BY id", [biopsy_id])
    return tuple(StatementRow(**row).statement for row in rows)


def append(
    db: sqlite3.Connection,
    biopsy_id: int,
    reader: str | None,
    seen: Log | None,
    new: Sequence[Statement],
) -> Log:
    """Store new statements, and return the biopsy's log as the reader sees it.

    Refuse one that would replace a statement not in `seen`, or whose core or case is gone.
    """
    log = select(db, biopsy_id, reader)
    fresh = [statement for statement in new if statement not in log]
    unseen = set() if seen is None else {each.slot for each in {*log} - {*seen, *new}}
    if any(said.slot in unseen for said in fresh if said.topic is Topic.SIGNED):
        raise SignOffError("another window has signed this biopsy off, or withdrawn its sign-off")
    if any(statement.slot in unseen for statement in fresh):
        raise TrusError("another window has changed this finding, and its work is not overwritten")
    listed = db.execute("SELECT * FROM cores WHERE biopsy = ? AND NOT withdrawn", [biopsy_id])
    nobody = PatientRow(0, "", ""), BiopsyRow(biopsy_id, None)
    cores = {row["key"]: CoreRow(**row).as_core(*nobody) for row in listed}
    shown = "SELECT 1 FROM images WHERE biopsy = ? AND links != ?"
    if not (cores or db.execute(shown, [biopsy_id, NO_FILES]).fetchone()):
        raise TrusError("this case has been removed from the study, or joined to another")
    added = {each.core_key for each in (*log, *fresh) if each.topic is Topic.ADDED}
    for said in fresh:
        if core := cores.get(said.core_key):
            if said.listed is None:
                said = replace(said, listed=listed_value(core, said.topic))
        elif said.core_key not in {WHOLE, *added}:
            raise TrusError("this core has been withdrawn from the study")
        cells = StatementRow.of(0, biopsy_id, said)[1:]
        db.execute("INSERT INTO statements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", cells)
    return select(db, biopsy_id, reader)
