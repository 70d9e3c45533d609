"""A study file. Every method is one transaction, and may be called from any thread."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import History
from trusviewer.domain.statements import Statement
from trusviewer.domain.volume import Review
from trusviewer.formats.atomic import replacing
from trusviewer.formats.choices import Choices
from trusviewer.formats.digest import Stamp
from trusviewer.formats.sources import Entry
from trusviewer.study import adding, biopsies, edits, scans
from trusviewer.study.markup import review_of
from trusviewer.study.scans import Scan
from trusviewer.study.schema import connect, transaction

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


class Study:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._folder = self.path.parent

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
            pass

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
            rows = db.execute(
                "SELECT scan, model_digest, changed_ns, bytes FROM results JOIN scans ON "
                "scans.id = scan AND digest = image_digest "
                "WHERE results.id IN (SELECT max(id) FROM results GROUP BY scan)"
            )
            return {scan: (model, (changed, size)) for scan, model, changed, size in rows}

    def add(self, entries: Sequence[Entry]) -> list[Scan]:
        """Creates the study if there is none."""
        with transaction(self.path, write=True, create=True) as db:
            return adding.add(db, self._folder, entries, only_relink=False)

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
            for table in ("edits", "cores", "results"):
                db.execute(f"DELETE FROM {table} WHERE scan = ?", [scan_id])
            if not db.execute(
                "DELETE FROM scans WHERE id = ? AND revision = ?", [scan_id, seen.revision]
            ).rowcount:
                raise TrusError(_CONFLICT)
            db.execute("DELETE FROM patients WHERE id NOT IN (SELECT patient FROM scans)")

    def record(self, scan_id: int) -> Record:
        with transaction(self.path) as db:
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

    def note_image(self, scan_id: int, record: Record) -> None:
        with transaction(self.path, write=True) as db:
            _note_image(db, scan_id, record)

    def save(self, scan_id: int, seen: Record, history: History) -> Record:
        """Make the stored history this one, unless it has changed since `seen` was read."""
        with transaction(self.path, write=True) as db:
            changed = db.execute(
                "UPDATE scans SET revision = revision + 1, position = ?, review = ? "
                "WHERE id = ? AND revision = ?",
                [history.position, review_of(history), scan_id, seen.revision],
            )
            if not changed.rowcount:
                raise TrusError(_CONFLICT)
            _note_image(db, scan_id, seen)  # Edits are never stored without the image's identity.
            pairs = enumerate(zip(seen.history.edits, history.edits, strict=False))
            shorter = min(len(seen.history.edits), len(history.edits))
            kept = next((number for number, (old, new) in pairs if old is not new), shorter)
            db.execute("DELETE FROM edits WHERE scan = ? AND number >= ?", [scan_id, kept])
            for number, edit in enumerate(history.edits[kept:], kept):
                edits.insert(db, scan_id, number, edit)
        return replace(seen, history=history, revision=seen.revision + 1)

    def save_result(self, scan_id: int, result: Result) -> None:
        made = datetime.now(UTC).isoformat(timespec="seconds")
        with transaction(self.path, write=True) as db:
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


def _note_image(db: sqlite3.Connection, scan_id: int, record: Record) -> None:
    choices = record.choices.model_dump_json() if record.choices else None
    db.execute(
        "UPDATE scans SET (digest, changed_ns, bytes, choices) = (?, ?, ?, coalesce(?, choices)) "
        "WHERE id = ?",
        [record.digest, *(record.stamp or (None, None)), choices, scan_id],
    )
