"""Lists a study's readers, and puts one reader's work under another name."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from trusviewer.domain.errors import TrusError
from trusviewer.domain.readers import EVERYONE, title
from trusviewer.domain.statements import ON_VOLUME, Topic
from trusviewer.study import readings
from trusviewer.study.edits import Owner
from trusviewer.study.scans import export_name


@dataclass
class Tally:
    """How much work a study holds of one reader."""

    images: int = 0
    finished: int = 0
    scores: int = 0


@dataclass(frozen=True)
class Work:
    image_ids: list[int]
    statement_ids: list[int]

    def __bool__(self) -> bool:
        return bool(self.image_ids or self.statement_ids)


def tallies(db: sqlite3.Connection) -> dict[str, Tally]:
    found: dict[str, Tally] = defaultdict(Tally)
    for of_image in readings.of_all_images(db).values():
        for each in filter(lambda reading: reading.counts, of_image):
            found[each.reader].images += 1
            found[each.reader].finished += each.finished
    for (reader,) in db.execute(
        "SELECT reader FROM statements WHERE value != 'null' AND id IN "
        "(SELECT max(id) FROM statements WHERE topic = ? GROUP BY biopsy, core, author, reader)",
        [Topic.PRI_MUS],
    ):
        found[reader].scores += 1
    return dict(sorted(found.items()))


def unnamed_work(db: sqlite3.Connection, authors: Collection[str] | None) -> Work:
    """The work under no name that these authors alone did, or that anybody did.

    A biopsy that was signed off under no name stays as it was signed.
    """
    signed = f"SELECT biopsy FROM statements WHERE topic = '{Topic.SIGNED}' AND reader = :nobody"
    nobody, made_by = {"nobody": EVERYONE}, defaultdict(set)
    for image_id, author in db.execute(
        "SELECT DISTINCT image, author FROM edits JOIN images ON images.id = image "
        f"WHERE reader = :nobody AND biopsy NOT IN ({signed})",
        nobody,
    ):
        made_by[image_id].add(author)
    said = db.execute(
        f"SELECT * FROM statements WHERE reader = :nobody AND biopsy NOT IN ({signed})", nobody
    ).fetchall()
    mine = [row for row in said if authors is None or row["author"] in authors]
    drawn = {
        (row["biopsy"], row["core"])
        for row in mine
        if (row["topic"], row["value"]) == (Topic.ADDED, json.dumps(ON_VOLUME))
    }
    taken = [row for row in mine if row["topic"] == Topic.PRI_MUS]
    taken += [r for r in said if r["topic"] != Topic.PRI_MUS and (r["biopsy"], r["core"]) in drawn]
    return Work(
        [
            image_id
            for image_id, each in readings.of_all_images(db).items()
            if each[0].reader == EVERYONE and each[0].counts and made_by[image_id]
            if authors is None or made_by[image_id] <= set(authors)
        ],
        [row["id"] for row in taken],
    )


def rename(db: sqlite3.Connection, old: str, new: str, authors: Collection[str] | None) -> Work:
    """Give `old`'s work to `new`. Unnamed work stays so where `new` has a reading already."""
    images_of = "SELECT image FROM readings WHERE reader = ?"
    taken = {image_id for (image_id,) in db.execute(images_of, [new])}
    if old == EVERYONE:
        work = unnamed_work(db, authors)
        work = Work([n for n in work.image_ids if n not in taken], work.statement_ids)
    else:
        said = db.execute("SELECT id FROM statements WHERE reader = ?", [old])
        work = Work([n for (n,) in db.execute(images_of, [old])], [n for (n,) in said])
    if both := taken.intersection(work.image_ids):
        raise TrusError(
            f"{title(old)} and {new} have both read {export_name(min(both))}, and a reader has "
            "one reading of an image; nothing was renamed"
        )
    clash = db.execute(
        "SELECT a.id, core FROM statements AS a JOIN statements AS b USING (biopsy, core, topic) "
        "WHERE topic = ? AND (a.reader, b.reader) = (?, ?)",
        [Topic.ADDED, old, new],
    )
    if names := [core for n, core in clash if n in work.statement_ids]:
        raise TrusError(f"{title(old)} and {new} each have a core {names[0]}; nothing was renamed")
    for image_id in work.image_ids:
        move_reading(db, (image_id, old), new)
    db.execute("UPDATE OR IGNORE own_masks SET reader = ? WHERE reader = ?", [new, old])
    db.executemany(
        "UPDATE statements SET reader = :new, author = iif(topic = :score, :new, author) "
        "WHERE id = :id",
        [{"new": new, "score": Topic.PRI_MUS, "id": n} for n in work.statement_ids],
    )
    return work


def move_reading(db: sqlite3.Connection, owner: Owner, reader: str) -> None:
    """Put a reading under another reader. Each edit keeps the author that it was made with."""
    db.execute("PRAGMA defer_foreign_keys = ON")
    for table in ("readings", "edits", "patches"):
        update = f"UPDATE {table} SET reader = ? WHERE (image, reader) = (?, ?)"
        db.execute(update, [reader, *owner])
