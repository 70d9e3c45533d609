"""A reading is one reader's edits and review state of one image. This decides which one counts."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from trusviewer.domain.readers import CONSENSUS, EVERYONE, title
from trusviewer.domain.statements import TO_THE_SECOND, Topic
from trusviewer.domain.volume import Review
from trusviewer.study import spacing_stamps
from trusviewer.study.markup import REVIEW, SWEEP

KEEP_OUTLINE = "Keep the outline on show"
"""The label of an edit that only stores which outline was on show. It is no work of a reader's."""
_FINISHED = (Review.ACCEPTED, Review.NO_NEEDLE)
_OF_GEOMETRY = ", ".join(f"'$.{key}'" for key in (REVIEW, SWEEP, spacing_stamps.FIELD))
"""The fields in which an edit and its copy may differ, if the image was calibrated in between."""
_QUERY = f"""
SELECT r.image, r.reader, review, position, revision, coalesce(e.time, ''), coalesce(e.author, ''),
    set_aside OR (r.reader = '{EVERYONE}' AND EXISTS (
        SELECT 1 FROM readings AS o JOIN edits AS copy USING (image, reader)
        WHERE o.image = r.image AND o.reader != r.reader AND NOT o.set_aside
        AND (copy.number, copy.label, copy.author, copy.time)
            = (e.number, e.label, e.author, e.time)
        AND CASE WHEN json_valid(copy.fields) AND json_valid(e.fields)
            THEN json_remove(copy.fields, {_OF_GEOMETRY}) = json_remove(e.fields, {_OF_GEOMETRY})
        END
    ))
FROM readings AS r
LEFT JOIN edits AS e ON (e.image, e.reader, e.number) = (r.image, r.reader, position - 1)
"""
_COMMITTED = f"""
SELECT i.id, s.reader FROM images AS i JOIN statements AS s USING (biopsy)
WHERE s.reader NOT IN ('{EVERYONE}', '{CONSENSUS}') AND value != 'null' AND CASE topic
    WHEN '{Topic.ADDED}' THEN coalesce(i.core, '') = ''
    WHEN '{Topic.SIGNED}' THEN EXISTS (
        SELECT 1 FROM readings AS r JOIN edits USING (image, reader)
        WHERE (r.image, r.reader) = (i.id, s.reader) AND NOT set_aside
        AND number < position AND label != '{KEEP_OUTLINE}'
    ) AND NOT EXISTS (  -- Undo has put back a sign-off that was made under no name.
        SELECT 1 FROM statements AS original WHERE original.reader = '{EVERYONE}'
        AND (original.biopsy, original.topic, original.value) = (s.biopsy, s.topic, s.value)
        AND substr(original.time, 1, {TO_THE_SECOND}) = substr(s.time, 1, {TO_THE_SECOND})
    ) END
AND NOT EXISTS (
    SELECT 1 FROM statements AS later WHERE later.biopsy = s.biopsy AND later.id > s.id
    AND (later.core, later.topic, later.reader) = (s.core, s.topic, s.reader)
)
"""


@dataclass(frozen=True)
class Reading:
    """What is known of a reading without loading its edits."""

    reader: str
    review: Review
    position: int
    """How many of its edits are in force."""
    revision: int
    """How often it has been saved."""
    time: str
    author: str
    """With `time`, of the last edit in force. Of a consensus, this is the adjudicator."""
    replaced: bool
    """Whether a named reader has carried on from it, or combining studies has set it aside."""
    rivals: tuple[str, ...] = field(default=(), compare=False)
    """The other readers who have drawn cores in the image, or signed off their work on it."""

    @property
    def counts(self) -> bool:
        return bool(self.position) and not self.replaced

    @property
    def finished(self) -> bool:
        return self.counts and self.review in _FINISHED


def of_all_images(db: sqlite3.Connection) -> dict[int, tuple[Reading, ...]]:
    found = defaultdict(list)
    for row in db.execute(f"{_QUERY} ORDER BY r.image, r.reader"):
        found[row[0]].append(_reading(row))
    committed = defaultdict(set)
    for image_id, reader in db.execute(_COMMITTED):
        committed[image_id].add(reader)
    return {n: _with_rivals(readings, committed[n]) for n, readings in found.items()}


def of_image(db: sqlite3.Connection, image_id: int) -> tuple[Reading, ...]:
    rows = db.execute(f"{_QUERY} WHERE r.image = ? ORDER BY r.reader", [image_id])
    committed = {row[1] for row in db.execute(f"{_COMMITTED} AND i.id = ?", [image_id])}
    return _with_rivals([*map(_reading, rows)], committed)


def _with_rivals(readings: Sequence[Reading], committed: set[str]) -> tuple[Reading, ...]:
    """A reader who has no edits of their own sees the unnamed reading, and is not its rival."""
    editors = {each.reader for each in readings if each.counts}

    def rivals(reader: str) -> tuple[str, ...]:
        return tuple(sorted((committed if reader else committed & editors) - {reader}))

    return tuple(replace(each, rivals=rivals(each.reader)) for each in readings)


def _reading(row: sqlite3.Row) -> Reading:
    _, reader, review, position, revision, time, author, replaced = row
    return Reading(reader, Review(review), position, revision, time, author, bool(replaced))


def shown_to(reader: str | None, readings: Sequence[Reading]) -> Reading | None:
    """A reader's own reading or, until they have one, the unnamed one. None asks for the final."""
    if reader is None:
        return final(readings)
    by_reader = {each.reader: each for each in readings}
    return by_reader.get(reader) or (None if reader == CONSENSUS else by_reader.get(EVERYONE))


def adjudicated(readings: Sequence[Reading]) -> Reading | None:
    """The consensus, once the adjudicator has accepted or flagged it, or found no needle."""
    decided = (each for each in readings if each.review is not Review.UNREVIEWED)
    return next((each for each in decided if each.reader == CONSENSUS), None)


def independent(readings: Sequence[Reading]) -> list[Reading]:
    """The readings that count, without the consensus."""
    return [each for each in readings if each.counts and each.reader != CONSENSUS]


def final(readings: Sequence[Reading]) -> Reading | None:
    """The adjudicated reading, else the only finished one, else the only one that there is.

    Only an adjudicator can overrule another reader's drawn cores or sign-off.
    """
    if decided := adjudicated(readings):
        return decided
    foremost = _foremost(readings)
    no_needle = {each.reader for each in readings if each.review is Review.NO_NEEDLE}
    agreed = no_needle if foremost and foremost.reader in no_needle else set()
    is_overruled = foremost and foremost.counts and set(foremost.rivals) - agreed
    return None if is_overruled else foremost


def _foremost(readings: Sequence[Reading]) -> Reading | None:
    own = independent(readings)
    finished = [each for each in own if each.finished]
    if finished and all(each.review is Review.NO_NEEDLE for each in finished):
        return finished[0]
    candidates = finished or own or [each for each in readings if not each.replaced]
    return candidates[0] if len(candidates) == 1 else None


def why_unsettled(readings: Sequence[Reading]) -> str:
    """Why several readers' work on an image gives no final reading. Empty if it gives one."""
    own = independent(readings)
    if not own or final(readings):
        return ""
    if foremost := _foremost(readings):
        names = " and ".join(map(title, foremost.rivals))
        return (
            f"the reading by {title(foremost.reader)} lacks what {names} entered or signed off, "
            "and nobody has adjudicated"
        )
    finished = [each for each in own if each.finished]
    *others, last = (title(each.reader) for each in finished or own)
    names = f"{', '.join(others)} and {last}"
    if finished:
        return f"{names} have each finished it, and nobody has adjudicated"
    return f"{names} have worked on it, and nobody has accepted it"
