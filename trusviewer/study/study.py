"""A study file. Every method is one transaction, and may be called from any thread."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import platformdirs

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import History
from trusviewer.domain.statements import Statement
from trusviewer.domain.volume import Review
from trusviewer.formats.atomic import replacing
from trusviewer.formats.digest import Stamp
from trusviewer.formats.sources import Entry, Source
from trusviewer.study import adding, biopsies, records, scans
from trusviewer.study.records import Record, Result
from trusviewer.study.scans import Scan
from trusviewer.study.schema import connect, transaction


class Study:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._folder, self._has_existed = self.path.parent, False

    @classmethod
    def default(cls) -> "Study":
        """Where loose files go, so that their edits are always kept."""
        return cls(platformdirs.user_data_path("trusviewer", appauthor=False) / "default.trus")

    @classmethod
    def create(cls, path: Path) -> "Study":
        if path.exists():
            raise TrusError(f"{path}: it exists; a study is never overwritten")
        (study := cls(path)).add([])
        return study

    def summary(self) -> dict[str, Any]:
        """Counts only."""
        known = self.scans()
        with transaction(self.path) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
        images = [scan for scan in known if scan.entry.source]
        cores = {
            (scan.biopsy_key, core.core_id): core
            for scan in known
            for core in (scan.entry.core, *scan.entry.cores)
            if core and not scan.superseded
        }
        return {
            "format_version": version,
            "patients": len({scan.entry.patient or scan.id for scan in known}),
            "images": len(images),
            "missing": sum(scan.missing for scan in images),
            "biopsies": len({key for key, _ in cores}),
            "cores": len(cores),
            "review": {
                state.value: sum(scan.review is state for scan in images) for state in Review
            },
        }

    def check(self) -> None:
        """Refuse a file that this release cannot open."""
        with transaction(self.path):
            self._has_existed = True

    def check_whole(self) -> None:
        """Refuse a file that has gone, or any page of which is damaged."""
        if self._has_existed or self.path.is_file():
            self.scans()
            with transaction(self.path) as db:
                if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                    raise TrusError("the study is damaged")

    def scans(self) -> list[Scan]:
        with transaction(self.path) as db:
            return scans.as_read(db, scans.select(db, self._folder))

    def companions(self, known: Sequence[Scan]) -> list[Scan]:
        """The rest of these patients' biopsies, without which figures would be wrong."""
        with transaction(self.path) as db:
            return scans.as_read(db, scans.of_same_patients(db, self._folder, known))

    def statements(self, key: str) -> biopsies.Log:
        with transaction(self.path) as db:
            return biopsies.logs(db, [key]).get(key, ())

    def state(self, key: str, seen: biopsies.Log | None, new: Sequence[Statement]) -> biopsies.Log:
        """Add to a biopsy's statements, and return them all."""
        with transaction(self.path, write=True) as db:
            return biopsies.append(db, key, seen, new)

    def changed_scans(self) -> set[int]:
        """Those with an edit or a calibration, either of which may outdate a result."""
        with transaction(self.path) as db:
            rows = db.execute("SELECT id FROM scans WHERE revision OR choices IS NOT NULL")
            return {scan_id for (scan_id,) in rows}

    def latest_results(self) -> dict[int, tuple[str, Stamp]]:
        """For each scan with a result for its image: the model's digest, and the file's stamp."""
        with transaction(self.path) as db:
            return records.latest_results(db)

    def add(self, entries: Sequence[Entry]) -> list[Scan]:
        """Creates the study, unless it has vanished: a new one would give out the same ids."""
        with transaction(self.path, write=True, create=not self._has_existed) as db:
            added = adding.add(db, self._folder, entries, only_relink=False)
        self._has_existed = True
        return added

    def link_outline(self, scan: Scan, outline: Source) -> None:
        """Remember which file holds an image's outline."""
        self.add([replace(scan.entry, outline=outline)])

    def relink(self, entries: Sequence[Entry]) -> list[Scan]:
        """Point missing images at those of these entries that have their content."""
        with transaction(self.path, write=True) as db:
            lost = {scan.id for scan in scans.select(db, self._folder) if scan.missing}
            return [
                s for s in adding.add(db, self._folder, entries, only_relink=True) if s.id in lost
            ]

    def supersede(self, scan: Scan) -> Scan:
        """Set a scan and its annotations aside, and return a new one for its file as it is."""
        with transaction(self.path, write=True) as db:
            scans.store(db, self._folder, replace(scan, superseded=True))
            return adding.add(db, self._folder, [scan.entry], only_relink=False)[0]

    def remove(self, scan_id: int, seen: Record) -> None:
        """Forget an image and its annotations, unless they have changed since `seen` was read."""
        with transaction(self.path, write=True) as db:
            for scan in scans.select(db, self._folder, "scans.id = ?", scan_id):
                if not scans.companions(db, self._folder, [scan]):
                    db.execute("DELETE FROM statements WHERE biopsy = ?", [scan.biopsy_key])
            records.remove(db, scan_id, seen)

    def record(self, scan_id: int) -> Record:
        with transaction(self.path) as db:
            return records.select(db, scan_id)

    def note_image(self, scan_id: int, record: Record) -> None:
        with transaction(self.path, write=True) as db:
            records.note_image(db, scan_id, record)

    def save(self, scan_id: int, seen: Record, history: History) -> Record:
        """Make the stored history this one, unless it has changed since `seen` was read."""
        with transaction(self.path, write=True) as db:
            records.save(db, scan_id, seen, history)
        return replace(seen, history=history, revision=seen.revision + 1)

    def save_result(self, scan_id: int, result: Result) -> None:
        with transaction(self.path, write=True) as db:
            records.save_result(db, scan_id, result)

    @classmethod
    def rebuilt(cls, path: Path, known: Sequence[Scan], logs: dict[str, biopsies.Log]) -> "Study":
        """A new file with these scans, under their old ids, and these statements."""
        with transaction((study := cls.create(path)).path, write=True) as db:
            for scan in known:
                scans.store(db, study._folder, scan)
            for key, log in logs.items():
                biopsies.append(db, key, None, log)
        return study

    def copy_to(self, path: Path) -> "Study":
        """A new file whose links lead to the same images. This one is only read."""
        copy = Study(path)
        if copy.path.exists():
            raise TrusError(f"{path}: it exists; a study is never overwritten")
        with replacing(copy.path) as scratch:
            known = []
            if self.path.is_file():
                with transaction(self.path) as db, closing(connect(scratch, create=True)) as target:
                    known = scans.select(db, self._folder)
                    db.backup(target)
            with transaction(scratch, write=True, create=True) as db:
                for scan in known:
                    scans.store(db, copy._folder, scan)
        return copy
