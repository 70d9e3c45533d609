"""Records at which pixel size each stored edit was made. This is part of the study's format.

An edit's stamp holds until the next. A reading with none was made at the size that the study holds
for its image, so readings are stamped before that changes.
"""

import json
import sqlite3
from dataclasses import replace

from trusviewer.domain.history import Edit
from trusviewer.formats.choices import UserCalibration
from trusviewer.study import edits

FIELD = "spacing"
GivenSpacing = list[float]
"""The pixel size that a user gave, or nothing for the file's own."""


def given_in(choices: UserCalibration | None) -> GivenSpacing:
    return list(choices.spacing_mm or ()) if choices else []


def held_for(db: sqlite3.Connection, image_id: int) -> GivenSpacing:
    query = "SELECT json_extract(choices, '$.spacing_mm') FROM image_files WHERE image = ?"
    row = db.execute(query, [image_id]).fetchone()
    return list(json.loads(row[0])) if row and row[0] else []


def stamp_readings(db: sqlite3.Connection, image_id: int, spacing: GivenSpacing) -> None:
    """Stamp the first edit of each of an image's readings that has no stamp."""
    db.execute(
        "UPDATE edits SET fields = json_insert(fields, ?, json(?)) "
        "WHERE image = ? AND number = 0 AND json_valid(fields)",
        [f"$.{FIELD}", json.dumps([None, spacing]), image_id],
    )


def for_next_edit(
    db: sqlite3.Connection, owner: edits.Owner, spacing: GivenSpacing
) -> dict[str, tuple[GivenSpacing, GivenSpacing]]:
    """The stamp, if any, that a reading's next edit needs because it was made at `spacing`."""
    held = held_for(db, owner[0])
    if spacing != held:
        stamp_readings(db, owner[0], held)
    last = edits.last_value(db, owner, FIELD)
    last = held if last is None else last
    return {} if last == spacing else {FIELD: (last, spacing)}


def stamped(made: tuple[Edit, ...], spacing: GivenSpacing) -> tuple[Edit, ...]:
    """A reading's edits, of which the first is given this stamp if it has none."""
    if not made or FIELD in made[0].fields:
        return made
    return replace(made[0], fields=made[0].fields | {FIELD: (None, spacing)}), *made[1:]


def unstamped(edit: Edit) -> Edit:
    return replace(edit, fields={key: each for key, each in edit.fields.items() if key != FIELD})
