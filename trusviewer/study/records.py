"""What a study holds of one image: its identity, its edits and a model's results."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import History
from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.sweep import SweepGeometry
from trusviewer.domain.volume import Review
from trusviewer.formats.choices import UserCalibration
from trusviewer.formats.digest import Identity, Stamp
from trusviewer.study import edits, own_masks, readings, spacing_stamps
from trusviewer.study.markup import SWEEP, TRACKS, geometry_field, review_of
from trusviewer.study.own_masks import OwnMask
from trusviewer.study.readings import Reading

EDITED_ELSEWHERE = "another window has edited this image, and its work is not overwritten"
_REMOVED = "the study no longer holds this image"
_LATEST_RESULTS = (
    "results JOIN image_files USING (image) WHERE digest = image_digest "
    "AND results.id IN (SELECT max(id) FROM results GROUP BY image, task)"
)


@dataclass(frozen=True)
class Result:
    """A model's answer, tied to its task, and to the image and the weights that made it."""

    task: str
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
    choices: UserCalibration | None = None
    history: History = History()  # noqa: RUF009  It is frozen.
    revision: int = 0
    results: dict[str, Result] = field(default_factory=dict)
    """The latest result of each task, by the task's name."""
    content: str | None = None
    geometry: SweepGeometry | None = None
    """For a sweep that is open: the geometry on whose grid `history` and new edits lie."""
    reader: str = EVERYONE
    """Whose reading a save writes. Until their first, `history` is the unnamed reading's."""
    others: tuple[Reading, ...] = ()
    """The image's readings by everybody else."""

    @property
    def all_revisions(self) -> int:
        return self.revision + sum(each.revision for each in self.others)

    @property
    def identity(self) -> Identity | None:
        """None until the image has been read."""
        return (
            Identity(self.stamp, self.digest, self.content) if self.digest and self.stamp else None
        )


@dataclass
class Facts:
    """As much of a record as the worklist and an import need."""

    identity: Identity | None = None
    """Its digest is empty until the image has been read."""
    review: Review = Review.UNREVIEWED
    revision: int = 0
    """How often its annotations have been saved, by any reader."""
    last_edit: tuple[int, str] = (0, "")
    choices: UserCalibration | None = None
    tracks: set[str] = field(default_factory=set)
    """The keys of the needles and cores whose tracks a person has ever drawn in it."""
    readings: tuple[Reading, ...] = ()
    masks: dict[str, OwnMask] = field(default_factory=dict)
    """By reader, the mask file that they have loaded."""


def facts_of_all(db: sqlite3.Connection, reader: str | None) -> dict[int, Facts]:
    facts: dict[int, Facts] = defaultdict(Facts)
    for row in db.execute("SELECT * FROM image_files WHERE bytes IS NOT NULL"):
        stamp = row["changed_ns"], row["bytes"]
        facts[row["image"]].identity = Identity(stamp, row["digest"] or "", row["content"])
        facts[row["image"]].choices = _choices(row)
    for image, every in readings.of_all_images(db).items():
        own = facts[image]
        own.readings, own.revision = every, sum(each.revision for each in every)
        if shown := readings.shown_to(reader, every):
            own.review, own.last_edit = shown.review, (shown.position, shown.time)
    for image, masks in own_masks.select(db).items():
        facts[image].masks = masks
    for image, key in db.execute(
        f"SELECT DISTINCT image, track.key FROM edits, json_each(fields, '$.{TRACKS}[1]') AS track "
        f"WHERE instr(fields, '\"{TRACKS}\"') AND track.key IS NOT NULL"
    ):
        facts[image].tracks.add(key)
    return facts


def select(db: sqlite3.Connection, image_id: int, reader: str | None) -> Record:
    query = "SELECT * FROM images LEFT JOIN image_files ON image = id WHERE id = ?"
    if (row := db.execute(query, [image_id]).fetchone()) is None:
        raise TrusError(_REMOVED)
    every = readings.of_image(db, image_id)
    shown = readings.shown_to(reader, every)
    if reader is None:
        reader = shown.reader if shown else EVERYONE
    latest = db.execute(
        "SELECT task, time_index, image_digest, model_digest, facts, bits FROM results "
        "WHERE id IN (SELECT max(id) FROM results WHERE image = ? GROUP BY task) ORDER BY id",
        [image_id],
    )
    results = {
        task: Result(task, time_index, image, model, json.loads(facts), bits)
        for task, time_index, image, model, facts, bits in latest
    }
    choices, made = _choices(row), edits.select(db, (image_id, shown.reader)) if shown else ()
    if spacing := spacing_stamps.given_in(choices):
        made = spacing_stamps.stamped(made, spacing)
    return Record(
        row["digest"],
        (row["changed_ns"], row["bytes"]),
        choices,
        History(made, shown.position if shown else 0),
        shown.revision if shown and shown.reader == reader else 0,
        results,
        row["content"],
        reader=reader,
        others=tuple(each for each in every if each.reader != reader),
    )


def _choices(row: sqlite3.Row) -> UserCalibration | None:
    return UserCalibration.model_validate_json(row["choices"]) if row["choices"] else None


def _require(db: sqlite3.Connection, image_id: int) -> None:
    if not db.execute("SELECT 1 FROM images WHERE id = ?", [image_id]).fetchone():
        raise TrusError(_REMOVED)


def note_identity(db: sqlite3.Connection, image_id: int, identity: Identity) -> None:
    """The same image may now be in other bytes, and its results go with it."""
    _require(db, image_id)
    db.execute("INSERT OR IGNORE INTO image_files (image) VALUES (?)", [image_id])
    db.execute(
        "UPDATE results SET image_digest = :digest WHERE image = :image AND :digest != '' "
        "AND image_digest = (SELECT digest FROM image_files WHERE image = :image)",
        {"digest": identity.digest, "image": image_id},
    )
    db.execute(
        "UPDATE image_files SET (digest, content, changed_ns, bytes) = (?, ?, ?, ?) "
        "WHERE image = ?",
        [identity.digest or None, identity.content, *identity.stamp, image_id],
    )


def note_image(db: sqlite3.Connection, image_id: int, record: Record) -> None:
    if record.identity:
        note_identity(db, image_id, record.identity)
    if record.choices:
        if (held := spacing_stamps.held_for(db, image_id)) != spacing_stamps.given_in(
            record.choices
        ):
            spacing_stamps.stamp_readings(db, image_id, held)
        update = "UPDATE image_files SET choices = ? WHERE image = ?"
        db.execute(update, [record.choices.model_dump_json(), image_id])


def note_review(db: sqlite3.Connection, image_id: int, seen: Record) -> None:
    """List a reading with the review state that it has as read, unless it was saved since."""
    shown = readings.shown_to(seen.reader, readings.of_image(db, image_id))
    if shown and (shown in seen.others or shown.revision == seen.revision):
        update = "UPDATE readings SET review = ? WHERE (image, reader) = (?, ?)"
        db.execute(update, [review_of(seen.history), image_id, shown.reader])


def save(db: sqlite3.Connection, image_id: int, seen: Record, history: History) -> None:
    _require(db, image_id)
    owner, state = (image_id, seen.reader), (review_of(history), history.position)
    insert = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, 0, 0)"
    stored = () if db.execute(insert, [*owner, *state]).rowcount else seen.history.edits
    changed = db.execute(
        "UPDATE readings SET revision = revision + 1, review = ?, position = ? "
        "WHERE (image, reader, revision) = (?, ?, ?)",
        [*state, *owner, seen.revision],
    )
    if not changed.rowcount:
        raise TrusError(EDITED_ELSEWHERE)
    note_image(db, image_id, seen)  # Edits are never stored without the image's identity.
    pairs = enumerate(zip(stored, history.edits, strict=False))
    shorter = min(len(stored), len(history.edits))
    kept = next((number for number, (old, new) in pairs if old is not new), shorter)
    db.execute("DELETE FROM edits WHERE (image, reader) = (?, ?) AND number >= ?", [*owner, kept])
    then, now = edits.last_value(db, owner, SWEEP), geometry_field(seen.geometry)
    stamps: dict[str, tuple[Any, Any]] = {SWEEP: (then, now)} if then != now else {}
    stamps |= spacing_stamps.for_next_edit(db, owner, spacing_stamps.given_in(seen.choices))
    for number, edit in enumerate(history.edits[kept:], kept):
        if number == kept:
            edit = replace(edit, fields=edit.fields | stamps)
        edits.insert(db, owner, number, edit)


def save_result(db: sqlite3.Connection, image_id: int, result: Result) -> None:
    _require(db, image_id)
    made = datetime.now(UTC).isoformat(timespec="seconds")
    db.execute(
        "INSERT OR REPLACE INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            image_id,
            result.task,
            result.time_index,
            result.image_digest,
            result.model_digest,
            made,
            json.dumps(result.facts),
            result.bits,
        ],
    )


def latest_results(db: sqlite3.Connection) -> dict[int, dict[str, tuple[str, Stamp]]]:
    found: dict[int, dict[str, tuple[str, Stamp]]] = {}
    for image, task, model, changed, size in db.execute(
        f"SELECT image, task, model_digest, changed_ns, bytes FROM {_LATEST_RESULTS}"
    ):
        found.setdefault(image, {})[task] = model, (changed, size)
    return found


def changed_images(db: sqlite3.Connection) -> set[int]:
    query = "SELECT image FROM readings UNION SELECT image FROM image_files WHERE choices NOT NULL"
    return {image_id for (image_id,) in db.execute(query)}
