"""The mask files that named readers have loaded. Each is offered to its reader alone."""

import sqlite3
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trusviewer.formats.sources import Entry, Source
from trusviewer.study import links


class OwnMask(NamedTuple):
    links: str
    """JSON, as an image's links, with only the outline."""
    replaces: str
    """The name of the image's shared mask file at the time. A newer one comes before this."""

    @classmethod
    def of(cls, outline: Source, shared: Source | None, folder: Path) -> "OwnMask":
        return cls(links.links_of(Entry("", None, outline=outline), folder), _name(shared))

    def source(self, folder: Path) -> Source:
        outline = links.linked(Entry("", None), self.links, folder).outline
        assert outline is not None
        return outline

    def moved(self, old_folder: Path, folder: Path) -> "OwnMask":
        """The same link, for a study in another folder."""
        return self._replace(links=self.of(self.source(old_folder), None, folder).links)

    def given_to(self, entry: Entry, folder: Path) -> Entry:
        stands = self.replaces == _name(entry.outline)
        return replace(entry, outline=self.source(folder)) if stands else entry


def _name(outline: Source | None) -> str:
    return outline.path.name if outline else ""


def select(db: sqlite3.Connection) -> dict[int, dict[str, OwnMask]]:
    """By image id and reader."""
    found: dict[int, dict[str, OwnMask]] = defaultdict(dict)
    for image_id, reader, *cells in db.execute("SELECT * FROM own_masks"):
        found[image_id][reader] = OwnMask(*cells)
    return found


def save(db: sqlite3.Connection, image_id: int, reader: str, mask: OwnMask) -> None:
    db.execute("INSERT OR REPLACE INTO own_masks VALUES (?, ?, ?, ?)", [image_id, reader, *mask])
