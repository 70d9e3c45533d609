"""A reading is one reader's edits and review state of one image. This decides which one counts."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from trusviewer.domain.readers import CONSENSUS, EVERYONE, title
from trusviewer.domain.volume import Review

_FINISHED = (Review.ACCEPTED, Review.NO_NEEDLE)
_QUERY = f"""
SELECT r.image, r.reader, review, position, revision, coalesce(e.time, ''), coalesce(e.author, ''),
    set_aside OR (r.reader = '{EVERYONE}' AND EXISTS (
        SELECT 1 FROM readings AS o JOIN edits AS copy USING (image, reader)
        WHERE o.image = r.image AND o.reader != r.reader AND NOT o.set_aside
        AND (copy.number, copy.label, copy.author, copy.time, copy.fields)
            = (e.number, e.label, e.author, e.time, e.fields)
    ))
FROM readings AS r
LEFT JOIN edits AS e ON (e.image, e.reader, e.number) = (r.image, r.reader, position - 1)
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
    return {image_id: tuple(readings) for image_id, readings in found.items()}


def of_image(db: sqlite3.Connection, image_id: int) -> tuple[Reading, ...]:
    rows = db.execute(f"{_QUERY} WHERE r.image = ? ORDER BY r.reader", [image_id])
    return tuple(map(_reading, rows))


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
    """The adjudicated reading, else the only finished one, else the only one that there is."""
    if decided := adjudicated(readings):
        return decided
    own = independent(readings)
    finished = [each for each in own if each.finished]
    if finished and all(each.review is Review.NO_NEEDLE for each in finished):
        return finished[0]
    candidates = finished or own or [each for each in readings if not each.replaced]
    return candidates[0] if len(candidates) == 1 else None


def why_unsettled(readings: Sequence[Reading]) -> str:
    """Why several readers' work on an image gives no final reading. Empty if it gives one."""
    own = independent(readings)
    if len(own) < 2 or final(readings):
        return ""
    finished = [each for each in own if each.finished]
    *others, last = (title(each.reader) for each in finished or own)
    names = f"{', '.join(others)} and {last}"
    if finished:
        return f"{names} have each finished it, and nobody has adjudicated"
    return f"{names} have worked on it, and nobody has accepted it"
