"""A study file. Every write is one transaction, and any thread may call."""

import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.history import History
from trusviewer.domain.statements import Log, Statement, Topic
from trusviewer.domain.volume import Review
from trusviewer.formats.atomic import replacing
from trusviewer.formats.digest import Stamp
from trusviewer.formats.sources import Entry, Source
from trusviewer.study import (
    imports,
    links,
    moving,
    own_masks,
    records,
    renaming,
    signatures,
    statements,
)
from trusviewer.study.contents import Contents, version_of
from trusviewer.study.database import connect, format_version, refusing_damage, transaction
from trusviewer.study.imports import Import, States
from trusviewer.study.own_masks import OwnMask
from trusviewer.study.plan import Plan
from trusviewer.study.planning.addition import plan_entries
from trusviewer.study.records import Record, Result
from trusviewer.study.scans import Scan, enter_scans, scans_of, with_patients_other_biopsies

_ATTEMPTS = 5


@dataclass
class Outcome:
    plan: Plan
    applied: bool = False
    scans: list[Scan] = field(default_factory=list)
    """The scans of every affected biopsy, and of those patients' other biopsies."""
    biopsy_ids: set[int] = field(default_factory=set)
    image_ids: set[int] = field(default_factory=set)
    """With `biopsy_ids`, the rows that the change touched. Those not in `scans` are gone."""
    restated: set[int] = field(default_factory=set)
    """The ids of the biopsies whose statements the change moved."""
    imports: States = field(default_factory=dict)
    """The imports that it made or undid."""

    @classmethod
    def of(cls, plan: Plan, contents: Contents) -> "Outcome":
        named = [contents.images[n].biopsy for n in plan.image_ids.values() if n in contents.images]
        touched = contents.touched_biopsies | {*named, *plan.biopsy_ids.values()}
        scans = scans_of(contents, with_patients_other_biopsies(contents, touched))
        moved = contents.statements.earlier.items()
        restated = {
            row.biopsy for n, old in moved for row in (old, contents.statements.get(n)) if row
        }
        return cls(plan, True, scans, touched, set(contents.images.earlier), restated)

    def scan_of(self, entry: Entry) -> Scan | None:
        """The scan that an added image, or an added biopsy's rows, became part of."""
        if source := entry.source or entry.outline or next(iter(entry.targets), None):
            return self._by_id.get(self.plan.image_ids.get(source))
        first = entry.cores[0]
        key = Path(first.table), first.patient, first.series_uid or first.biopsy_label
        biopsy_id = self.plan.biopsy_ids.get(key)
        return next((s for s in self.scans if s.biopsy_id == biopsy_id and s.entry.cores), None)

    @cached_property
    def _by_id(self) -> dict[int | None, Scan]:
        return {scan.id: scan for scan in self.scans}


class Study:
    """A study as one reader sees it. With no `reader`, each image has its final reading."""

    def __init__(self, path: Path, reader: str | None = None) -> None:
        self.path, self.reader = path.resolve(), reader
        self._folder, self._has_existed = self.path.parent, False

    def as_reader(self, reader: str | None) -> "Study":
        view = Study(self.path, reader)
        view._has_existed = self._has_existed
        return view

    @classmethod
    def default(cls) -> "Study":
        """Return the user's own study, where files opened without a study keep their edits."""
        return cls(platformdirs.user_data_path("trusviewer", appauthor=False) / "default.trus")

    @classmethod
    def create(cls, path: Path) -> "Study":
        if path.exists():
            raise TrusError(f"{path}: it exists; a study is never overwritten")
        with transaction((study := cls(path)).path, write=True, create=True):
            study._has_existed = True
        return study

    def summary(self) -> dict[str, Any]:
        """Return the format version, and counts of patients, images, biopsies and cores."""
        known = self.scans()
        images = [scan for scan in known if scan.entry.source]
        cores = {
            (scan.biopsy_key, core.key)
            for scan in known
            for core in (scan.entry.core, *scan.entry.cores)
            if core and not scan.superseded
        }
        return {
            "format_version": format_version(self.path),
            "patients": len(
                {scan.entry.patient or scan.id for scan in known if not scan.superseded}
            ),
            "images": len(images),
            "missing": sum(scan.missing for scan in images),
            "biopsies": len({key for key, _ in cores}),
            "cores": len(cores),
            "review": {
                state.value: sum(scan.review is state for scan in images) for state in Review
            },
        }

    def check(self) -> None:
        """Refuse a study file that this release cannot open."""
        with transaction(self.path):
            self._has_existed = True

    def check_whole(self) -> None:
        """Refuse a file that has gone, or any page of which is damaged."""
        if self._has_existed or self.path.is_file():
            self.scans()
            with transaction(self.path) as db:
                if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                    raise TrusError("the study is damaged")

    def contents(self) -> Contents:
        with transaction(self.path) as db:
            return self._contents(db)

    def _contents(self, db: sqlite3.Connection) -> Contents:
        return Contents.load(db, self._folder, self.reader)

    def scans(self) -> list[Scan]:
        with transaction(self.path) as db:
            return scans_of(self._contents(db))

    def statements(self, biopsy_key: str) -> Log:
        with transaction(self.path) as db:
            known = biopsy_key.isdigit()
            return statements.select(db, int(biopsy_key), self.reader) if known else ()

    def whole_log(self, biopsy_key: str) -> Log:
        """Every reader's statements about a biopsy."""
        with transaction(self.path) as db:
            return statements.select_all(db, int(biopsy_key)) if biopsy_key.isdigit() else ()

    def state(self, biopsy_key: str, seen: Log | None, new: Sequence[Statement]) -> Log:
        """Append readers' statements to a biopsy, and return its log as this reader sees it."""
        with transaction(self.path, write=True) as db:
            if not biopsy_key.isdigit():
                raise TrusError("the study could not take this case, or has set its image aside")
            signed = [said for said in new if said.topic is Topic.SIGNED and said.value]
            for said in signed if seen is not None else ():  # With no `seen`, they are a copy's.
                if not any(map(said.repeats, statements.select_all(db, int(biopsy_key)))):
                    scans = scans_of(self._contents(db), [int(biopsy_key)])
                    signatures.check_is_current(str(said.value), [s for s in scans if s.biopsy_id])
            return statements.append(db, int(biopsy_key), self.reader, seen, new)

    def readers(self) -> dict[str, renaming.Tally]:
        if not self._exists():
            return {}
        with transaction(self.path) as db:
            return renaming.tallies(db)

    def unnamed_work(self, authors: Collection[str]) -> renaming.Work:
        if not self._exists():
            return renaming.Work([], [])
        with transaction(self.path) as db:
            return renaming.unnamed_work(db, authors)

    def rename_reader(
        self, old: str, new: str, authors: Collection[str] | None = None
    ) -> renaming.Work:
        """Give one reader's work to another. Of unnamed work, `authors` limits it to theirs."""
        with transaction(self.path, write=True) as db:
            return renaming.rename(db, old, new, authors)

    def changed_scans(self) -> set[int]:
        """Return the ids of scans with an edit or a calibration, which may outdate a result."""
        with transaction(self.path) as db:
            return records.changed_images(db)

    def latest_results(self) -> dict[int, dict[str, tuple[str, Stamp]]]:
        """By scan and task, the digest of the latest result's model, and the file's stamp."""
        with transaction(self.path) as db:
            return records.latest_results(db)

    def change(
        self,
        make: Callable[[Contents], Plan],
        author: str = "",
        agreed: Callable[[Plan], bool] = lambda plan: True,
        undoable: bool = True,
    ) -> Outcome:
        """Try a change in memory, and write it if its plan is settled and `agreed`.

        No lock is held while it is planned, which may read images. If another window writes
        meanwhile, it is planned again. This creates the study, unless that has vanished: a new
        one would give out the same ids.
        """
        for _ in range(_ATTEMPTS):
            is_new = not (self._has_existed or self._exists())
            contents = Contents(self._folder) if is_new else self.contents()
            self._has_existed = not is_new
            with about(self.path), refusing_damage(write=False):
                plan = make(contents)
                if not (plan.is_settled and agreed(plan)):
                    return Outcome(plan)
                contents.tidy()
                outcome = Outcome.of(plan, contents)
            if not (contents.changed or contents.identified):
                return outcome
            with transaction(self.path, write=True, create=is_new) as db:
                if version_of(db) != contents.version:
                    continue
                if undoable and contents.changed:
                    outcome.imports = {imports.record(db, contents, plan, author): False}
                contents.save(db)
            self._has_existed = True
            return outcome
        raise TrusError(f"{self.path}: another window keeps changing the study; try again")

    def _exists(self) -> bool:
        """Whether the study file exists. An empty one, left by a failed first write, does not."""
        with about(self.path):
            return self.path.exists() and self.path.stat().st_size > 0

    def add(self, entries: Sequence[Entry]) -> list[Scan]:
        """Add entries that have been joined already, and return each one's scan."""
        outcome = self.change(lambda contents: plan_entries(contents, entries))
        scans = [scan for entry in entries if (scan := outcome.scan_of(entry))]
        if len(scans) < len(entries):
            raise TrusError(next(iter(outcome.plan.refusals), "the study could not take them all"))
        return scans

    def link_outline(self, scan: Scan, outline: Source) -> None:
        """Remember which file holds an image's outline: for a named reader alone, else for all."""
        if self.reader:
            with transaction(self.path, write=True) as db:
                contents = self._contents(db)
                if row := contents.images.get(scan.id):
                    mask = OwnMask.of(outline, contents.entry_of(row).outline, self._folder)
                    own_masks.save(db, row.id, self.reader, mask)
            return

        def link(contents: Contents) -> Plan:
            if row := contents.images.get(scan.id):
                entry = replace(contents.entry_of(row), outline=outline)
                contents.images.update(row.id, links=links.links_of(entry, self._folder))
            return Plan("Link an outline")

        self.change(link, undoable=False)

    def own_masks(self, scan_id: int) -> dict[str, Source]:
        """By reader, the mask file that they have loaded for an image."""
        with transaction(self.path) as db:
            masks = own_masks.select(db)[scan_id]
        return {reader: mask.source(self._folder) for reader, mask in masks.items()}

    def remove(self, scan_id: int, seen: Record) -> Outcome:
        """Forget a case and its annotations, unless they have changed since `seen` was read."""

        def remove(contents: Contents) -> Plan:
            moving.remove_case(contents, scan_id, seen.all_revisions)
            return Plan("Remove a case")

        return self.change(remove, undoable=False)

    def imports(self) -> list[Import]:
        with transaction(self.path) as db:
            return imports.select(db)

    def undo(self, import_id: int) -> Outcome:
        with transaction(self.path, write=True) as db:
            plan = imports.undo(db, contents := self._contents(db), import_id)
            contents.tidy()
            contents.save(db)
            return replace(Outcome.of(plan, contents), imports={import_id: True})

    def since(self, seen: States | None, listed: set[int]) -> Outcome:
        """Return what the imports other than those `seen` did, with the `listed` scans as they are.

        With None for `seen`, only the outcome's `imports` are read.
        """
        if not self._exists():
            return Outcome(Plan(""))
        with transaction(self.path) as db:
            new = dict(sorted(imports.states(db).items() - (seen or {}).items()))
            if seen is None or not new:
                return Outcome(Plan(""), imports=new)
            contents = self._contents(db)
            titles, biopsies = zip(*(imports.effects(db, contents, n) for n in new), strict=True)
            touched = set[int]().union(*biopsies)
            shown = {contents.images[n].biopsy for n in listed if n in contents.images}
            scans = scans_of(contents, shown | with_patients_other_biopsies(contents, touched))
        return Outcome(Plan("; ".join(titles)), True, scans, touched, listed, touched, new)

    def record(self, scan_id: int) -> Record:
        with transaction(self.path) as db:
            return records.select(db, scan_id, self.reader)

    def note_image(self, scan_id: int, record: Record) -> None:
        with transaction(self.path, write=True) as db:
            records.note_image(db, scan_id, record)

    def note_review(self, scan_id: int, record: Record) -> None:
        with transaction(self.path, write=True) as db:
            records.note_review(db, scan_id, record)

    def save(self, scan_id: int, seen: Record, history: History) -> Record:
        """Store a scan's history, unless the stored one has changed since `seen` was read."""
        with transaction(self.path, write=True) as db:
            records.save(db, scan_id, seen, history)
        return replace(seen, history=history, revision=seen.revision + 1)

    def save_result(self, scan_id: int, result: Result) -> None:
        with transaction(self.path, write=True) as db:
            records.save_result(db, scan_id, result)

    @classmethod
    def rebuilt(cls, path: Path, known: Sequence[Scan], logs: Mapping[int, Log]) -> "Study":
        """Create a study that holds these scans, under their old ids, and these statements."""
        with transaction((study := cls.create(path)).path, write=True) as db:
            enter_scans(contents := Contents(study._folder), known, logs)
            contents.save(db)
        return study

    def copy_to(self, path: Path) -> "Study":
        """Copy the study to a new file whose links lead to the same images and tables."""
        copy = Study(path, self.reader)
        if copy.path.exists():
            raise TrusError(f"{path}: it exists; a study is never overwritten")
        with replacing(copy.path) as scratch:
            if self.path.is_file():
                with transaction(self.path) as db, closing(connect(scratch, create=True)) as target:
                    db.backup(target)
            with transaction(scratch, write=True, create=True) as db:
                contents = self._contents(db)
                for image in contents.images:
                    contents.images.update(
                        image.id, links=links.links_of(contents.entry_of(image), copy._folder)
                    )
                    for reader, mask in contents.facts[image.id].masks.items():
                        own_masks.save(db, image.id, reader, mask.moved(self._folder, copy._folder))
                for table in contents.tables:
                    if place := contents.table_path(table.id):
                        contents.tables.update(table.id, place=links.place_of(place, copy._folder))
                contents.save(db)
        return copy
