"""Combines two study files. The other is only read, and this one is copied before it changes."""

import sqlite3
import zlib
from collections.abc import Mapping
from contextlib import closing
from itertools import count
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.readers import EVERYONE, checked_name
from trusviewer.study import edits, records
from trusviewer.study.combining.cases import CaseMatcher, match_images
from trusviewer.study.combining.combination import Combination
from trusviewer.study.combining.entries import bring_entries
from trusviewer.study.combining.images import SharedImage, bring_masks, bring_work
from trusviewer.study.contents import Contents, version_of
from trusviewer.study.database import refusing_damage, transaction
from trusviewer.study.headers import confirm_as_one
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.renaming import tallies
from trusviewer.study.scans import export_name
from trusviewer.study.study import Study


class Combiner:
    """Keeps the identities of the images that it has read, so that asking again is quick."""

    def __init__(self, study: Study, other: Path) -> None:
        self._study, self._other, self._identities = study, other.resolve(), ImageIdentities()

    def run(
        self,
        answers: Mapping[str, str],
        unnamed: str | None = None,
        dry_run: bool = False,
        progress: Progress = unwatched,
    ) -> Combination:
        """Work out the combination, and make it unless a conflict is unsettled."""
        path = self._study.path
        if self._other == path:
            raise TrusError(f"{path}: a study cannot be combined with itself")
        with (
            closing(_snapshot(path)) as db,
            closing(_snapshot(self._other)) as other,
            refusing_damage(write=False),
        ):
            ours, theirs = Contents.load(db, path.parent), Contents.load(other, self._other.parent)
            readers = list(tallies(db))
            named = None if unnamed is None else checked_name(unnamed, readers)
            plan, known = Combination(answers, readers, named), {each.id for each in ours.images}
            matched, by_name = match_images(ours, theirs, self._identities, progress)
            matcher = CaseMatcher(ours, theirs, matched, by_name, plan)
            for biopsy in theirs.biopsies:
                if place := matcher.place(biopsy):
                    bring_entries(ours, theirs.statements.of(biopsy.id), place, plan)
                    for their_id, our_id in place.images.items():
                        names = ours.images[our_id].name, export_name(their_id)
                        is_new = our_id not in known
                        image = SharedImage(our_id, their_id, *names, place.core_keys, is_new)
                        bring_work(db, other, image, plan)
                        bring_masks(ours, theirs, image, plan)
            for patient_id in matcher.confirmed_patients:
                confirm_as_one(ours, patient_id)
        if plan.changes and not (dry_run or plan.unsettled):
            self._write(ours, plan)
        return plan

    def _write(self, contents: Contents, plan: Combination) -> None:
        path = self._study.path
        names = (path.with_name(f"{path.stem}-before-combining-{n}.trus") for n in count(1))
        backup = self._study.copy_to(next(each for each in names if not each.exists())).path
        contents.tidy()
        try:
            with transaction(path, write=True) as db:
                if version_of(db) != contents.version:
                    raise TrusError("another window has changed the study meanwhile; try again")
                contents.save(db)
                for write in plan.writes:
                    write(db)
        except TrusError:
            backup.unlink()
            raise
        plan.backup = backup


def _snapshot(path: Path) -> sqlite3.Connection:
    """A study's copy in memory, so that no lock is held while images are read."""
    copy = sqlite3.connect(":memory:")
    copy.row_factory = sqlite3.Row
    with transaction(path) as db:
        db.backup(copy)
        _read_whole(copy, path)
    return copy


def _read_whole(db: sqlite3.Connection, path: Path) -> None:
    """Meet any damage now, while it is known which study has it, and before it is copied."""
    if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
        raise TrusError("the study is damaged")
    contents = Contents.load(db, path.parent)
    for image in contents.images:
        contents.entry_of(image), records.select(db, image.id, EVERYONE)
    for biopsy in contents.biopsies:
        contents.cores_of(biopsy.id)
        for row in contents.statements.of(biopsy.id):
            _ = row.statement
    for image_id, reader in db.execute("SELECT image, reader FROM readings").fetchall():
        for edit in edits.select(db, (image_id, reader)):
            for patch in edit.patches:
                zlib.decompress(patch.bits)
