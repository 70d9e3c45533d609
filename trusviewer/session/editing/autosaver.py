"""Commits each edit to the study as it is made. Call from the GUI thread only."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.statements import Log
from trusviewer.formats.discovery.search import search
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing.copying import carry_on_in_copy
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.planning.addition import plan_relinking
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.records import Record, Result
from trusviewer.study.study import Outcome

if TYPE_CHECKING:
    from trusviewer.session.session import Session

T = TypeVar("T")


class Autosaver:
    changed = Signal()

    def __init__(self, session: "Session") -> None:
        self._session = session
        self.failed: dict[Case | Biopsy, str] = {}
        """The cases and biopsies whose edits are on screen only, and why."""
        self.pending = 0
        self._removed: set[Case | Biopsy] = set()

    def in_background(self, work: Callable[[], object]) -> None:
        self._session.tasks.start(
            WorkerQueue.SAVE, "", lambda _: work(), lambda _: None, self._session.report_error
        )

    def save(self, case: Case) -> None:
        """A save writes all that the study lacks, so one that succeeds mends any that failed."""
        if case.annotations is None:
            return
        study, scan_id, history = self._session.study, case.scan.id, case.annotations.history

        def work() -> None:
            if scan_id is None:
                raise TrusError(f"{study.path}: the study could not take this image")
            case.saving.record = study.save(scan_id, case.saving.record, history)

        self._commit(case, work, lambda _: setattr(case.saving, "history", history))

    def save_statements(self, biopsy: Biopsy, displace: bool = False) -> None:
        study, key, new = self._session.study, biopsy.key, biopsy.unsaved
        seen, entered = None if displace else biopsy.stored, biopsy.main.scan.id is not None

        def work() -> Log:
            if not entered:
                raise TrusError(f"{study.path}: the study could not take this case")
            return study.state(key, seen, new)

        self._commit(biopsy, work, partial(self._take_log, biopsy))

    def _take_log(self, biopsy: Biopsy, log: Log) -> None:
        shown, biopsy.stored = biopsy.said.log, log
        biopsy.unsaved = tuple(each for each in biopsy.unsaved if each not in log)
        if shown != (*log, *biopsy.unsaved):  # Another window has added to it.
            biopsy.refresh()
            self._session.reader.changed.emit(biopsy)

    def _commit(
        self, owner: Case | Biopsy, work: Callable[[], T], kept: Callable[[T], None]
    ) -> None:
        def ended(message: str) -> None:
            self.pending -= 1
            if message and owner not in self._removed:  # It was edited while being removed.
                self.failed[owner] = message
            else:
                self.failed.pop(owner, None)
            self.changed.emit()

        def done(answer: T) -> None:
            kept(answer)
            ended("")

        self.pending += 1
        self._session.tasks.start(WorkerQueue.SAVE, "", lambda _: work(), done, ended)
        self.changed.emit()

    def retry(self) -> None:
        for owner in list(self.failed):
            if isinstance(owner, Case):
                self.save(owner)
            else:
                self.save_statements(owner)

    def discard(self) -> None:
        """Drop the edits that could not be saved, and show what the study holds."""
        session, study = self._session, self._session.study
        for owner in list(self.failed):
            del self.failed[owner]
            if isinstance(owner, Case):
                owner.unload()
                session.load(owner)
                owner.notify_changed()
                continue
            owner.unsaved, session.reader.undoable, session.reader.redoable = (), [], []
            self._take_log(owner, owner.stored)
            session.tasks.start(
                WorkerQueue.SAVE,
                "",
                partial(lambda key, _: study.statements(key), owner.key),
                partial(self._take_log, owner),
                session.report_error,
            )
        self.changed.emit()

    def save_result(self, scan_id: int | None, result: Result) -> None:
        if scan_id is not None:
            study = self._session.study
            self.in_background(lambda: study.save_result(scan_id, result))

    def save_as(self, path: Path) -> None:
        carry_on_in_copy(self._session, path)

    def remove(self, case: Case, agreed: Callable[[int], bool]) -> None:
        """Take a case out of the study, if losing that many edits is `agreed`. Its file stays."""
        session, study, scan_id = self._session, self._session.study, case.scan.id

        def ask(record: Record) -> None:
            def work(_: object) -> Outcome | None:
                return study.remove(scan_id, record) if scan_id else None

            last = case.biopsy and case.biopsy.cases == [case]
            said = case.biopsy.said.log if case.biopsy and last else ()
            if agreed(len(record.history.edits) + len(said)):
                session.tasks.start(WorkerQueue.SAVE, "", work, removed, session.report_error)

        def removed(outcome: Outcome | None) -> None:
            self._removed.add(case)
            if case.biopsy and case.biopsy.cases == [case]:
                self._removed.add(case.biopsy)
            self.failed = {key: why for key, why in self.failed.items() if key not in self._removed}
            self.changed.emit()
            session.drop([case])
            if outcome and session.study is study:
                session.follow(outcome)

        session.editor.finish()
        session.tasks.start(
            WorkerQueue.SAVE,
            "",
            lambda _: study.record(scan_id) if scan_id else Record(),
            ask,
            session.report_error,
        )

    def relink(self, folder: Path) -> None:
        session, study = self._session, self._session.study

        def work(_: object) -> Outcome:
            entries, identities = search([folder]).entries, ImageIdentities()
            return study.change(lambda contents: plan_relinking(contents, entries, identities))

        def done(outcome: Outcome) -> None:
            if session.study is study:
                for case in session.follow(outcome):
                    case.notify_changed()
            session.report_error(
                f"{len(outcome.plan.image_ids)} missing image(s) were found in {folder}"
            )

        session.tasks.start(
            WorkerQueue.LOAD, "Looking for missing images", work, done, session.report_error
        )
