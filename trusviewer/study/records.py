"""What a study holds of one image: its identity, its edits and a model's results."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import History
from trusviewer.formats.choices import Choices
from trusviewer.formats.digest import Stamp
from trusviewer.study import edits
from trusviewer.study.markup import review_of

_CONFLICT = "another window has edited this image, and its work is not overwritten"


@dataclass(frozen=True)
class Result:
    """A model's answer, tied to the image and the weights that made it."""

    time_index: int
    image_digest: str
    model_digest: str
    facts: dict[str, Any]
    bits: bytes = b""


@dataclass(frozen=True)
class Record:
    """What a study holds of one image."""

    digest: str | None = None
    stamp: Stamp | None = None
    choices: Choices | None = None
    history: History = History()  # noqa: RUF009  It is frozen.
    revision: int = 0
    result: Result | None = None
    """The latest."""


def select(db: sqlite3.Connection, scan_id: int) -> Record:
    row = db.execute("SELECT * FROM scans WHERE id = ?", [scan_id]).fetchone()
    if row is None:
        raise TrusError("the study no longer holds this image")
    latest = "SELECT * FROM results WHERE scan = ? ORDER BY id DESC LIMIT 1"
    result = db.execute(latest, [scan_id]).fetchone()
    return Record(
        row["digest"],
        (row["changed_ns"], row["bytes"]),
        Choices.model_validate_json(row["choices"]) if row["choices"] else None,
        History(edits.select(db, scan_id), row["position"]),
        row["revision"],
        result
        and Result(
            result["time_index"],
            result["image_digest"],
            result["model_digest"],
            json.loads(result["facts"]),
            result["bits"],
        ),
    )


def note_image(db: sqlite3.Connection, scan_id: int, record: Record) -> None:
    choices = record.choices.model_dump_json() if record.choices else None
    db.execute(
        "UPDATE scans SET (digest, changed_ns, bytes, choices) = (?, ?, ?, coalesce(?, choices)) "
        "WHERE id = ?",
        [record.digest, *(record.stamp or (None, None)), choices, scan_id],
    )


def save(db: sqlite3.Connection, scan_id: int, seen: Record, history: History) -> None:
    changed = db.execute(
        "UPDATE scans SET revision = revision + 1, position = ?, review = ? "
        "WHERE id = ? AND revision = ?",
        [history.position, review_of(history), scan_id, seen.revision],
    )
    if not changed.rowcount:
        raise TrusError(_CONFLICT)
    note_image(db, scan_id, seen)  # Edits are never stored without the image's identity.
    pairs = enumerate(zip(seen.history.edits, history.edits, strict=False))
    shorter = min(len(seen.history.edits), len(history.edits))
    kept = next((number for number, (old, new) in pairs if old is not new), shorter)
    db.execute("DELETE FROM edits WHERE scan = ? AND number >= ?", [scan_id, kept])
    for number, edit in enumerate(history.edits[kept:], kept):
        edits.insert(db, scan_id, number, edit)


def remove(db: sqlite3.Connection, scan_id: int, seen: Record) -> None:
    for table in ("edits", "cores", "results"):
        db.execute(f"DELETE FROM {table} WHERE scan = ?", [scan_id])
    if not db.execute(
        "DELETE FROM scans WHERE id = ? AND revision = ?", [scan_id, seen.revision]
    ).rowcount:
        raise TrusError(_CONFLICT)
    db.execute("DELETE FROM patients WHERE id NOT IN (SELECT patient FROM scans)")


def save_result(db: sqlite3.Connection, scan_id: int, result: Result) -> None:
    made = datetime.now(UTC).isoformat(timespec="seconds")
    db.execute(
        "INSERT OR REPLACE INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        [
            scan_id,
            result.time_index,
            result.image_digest,
            result.model_digest,
            made,
            json.dumps(result.facts),
            result.bits,
        ],
    )


def latest_results(db: sqlite3.Connection) -> dict[int, tuple[str, Stamp]]:
    rows = db.execute(
        "SELECT scan, model_digest, changed_ns, bytes FROM results JOIN scans ON "
        "scans.id = scan AND digest = image_digest "
        "WHERE results.id IN (SELECT max(id) FROM results GROUP BY scan)"
    )
    return {scan: (model, (changed, size)) for scan, model, changed, size in rows}
