"""Commits each edit to the study as it is made. Call from the GUI thread only."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.statements import Log, Topic
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review.entry_names import entry_names
from trusviewer.session.tasks import Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist
from trusviewer.study.readings import Reading
from trusviewer.study.records import Result
from trusviewer.study.signatures import SignOffError
from trusviewer.study.stored_readings import stored_readings

T = TypeVar("T")


def _unsaved_edits(case: Case) -> str:
    saved = case.saving.record.history
    now = case.annotations.history if case.annotations else saved
    made, kept = now.edits[: now.position], saved.edits[: saved.position]
    labels = [edit.label for edit in made if edit not in kept]
    labels += [f"Undo {edit.label}" for edit in kept if edit not in made]
    return ", ".join(dict.fromkeys(labels)) or "its edits"


class Autosaver:
    changed = Signal()
    """A save has begun or ended."""
    statements_changed = Signal(object)
    """A biopsy has been given statements that were not entered in this window."""
    sign_off_refused = Signal(object, str)
    """The study has refused this biopsy's sign-off, for this reason. It is no longer shown."""

    def __init__(self, worklist: Worklist, tasks: Tasks) -> None:
        self._worklist, self._tasks = worklist, tasks
        self.failed: dict[Case | Biopsy[Case], str] = {}
        """The cases and biopsies whose edits are on screen only, and why."""
        self.pending = 0
        self._removed: set[Case | Biopsy[Case]] = set()

    def in_background(self, work: Callable[[], object]) -> None:
        self._tasks.start(WorkerQueue.SAVE, "", lambda _: work())

    def save(self, case: Case) -> None:
        """A save writes all that the study lacks, so one that succeeds mends any that failed."""
        if case.annotations is None:
            return
        study, scan_id, saving = self._worklist.study, case.scan.id, case.saving
        record, writer, history = saving.record, saving.writer, case.annotations.history

        def work() -> int:
            if scan_id is None:
                raise TrusError(f"{study.path}: the study could not take this image")
            return writer.write(study, scan_id, record, history)

        def saved(revision: int) -> None:
            saving.record = replace(saving.record, revision=revision, history=history)
            if scan_id is not None and saving.record.others:
                self._list_readings(case, study.path, scan_id)

        self._commit(case, work, saved)

    def _list_readings(self, case: Case, study_path: Path, scan_id: int) -> None:
        """Where others have read an image, an edit may start or end its wait for adjudication."""

        def listed(found: tuple[Reading, ...]) -> None:
            case.scan = replace(case.scan, readings=found)

        self._tasks.start(
            WorkerQueue.SAVE, "", lambda _: stored_readings(study_path, scan_id), listed
        )

    def save_statements(self, biopsy: Biopsy[Case], displace: bool = False) -> None:
        study, key, new = self._worklist.study, biopsy.key, biopsy.unsaved
        seen, entered = None if displace else biopsy.stored, biopsy.main.scan.id is not None
        signed = {said for said in new if said.topic is Topic.SIGNED}

        def work() -> tuple[Log, str]:
            if not entered:
                raise TrusError(f"{study.path}: the study could not take this case")
            try:
                return study.state(key, seen, new), ""
            except SignOffError as error:
                return study.state(key, seen, [s for s in new if s not in signed]), str(error)

        def saved(answer: tuple[Log, str]) -> None:
            log, refusal = answer
            refused = signed.intersection(biopsy.unsaved).difference(log) if refusal else set()
            biopsy.unsaved = tuple(each for each in biopsy.unsaved if each not in refused)
            self._take_log(biopsy, log)
            if refused:
                self.sign_off_refused.emit(biopsy, refusal)

        self._commit(biopsy, work, saved)

    def _take_log(self, biopsy: Biopsy[Case], log: Log) -> None:
        shown, biopsy.stored = biopsy.said.log, log
        biopsy.unsaved = tuple(each for each in biopsy.unsaved if each not in log)
        if shown != (*log, *biopsy.unsaved):  # It differs from what this window entered.
            biopsy.refresh()
            self.statements_changed.emit(biopsy)

    def _commit(
        self, owner: Case | Biopsy[Case], work: Callable[[], T], kept: Callable[[T], None]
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
        self._tasks.start(WorkerQueue.SAVE, "", lambda _: work(), done, ended)
        self.changed.emit()

    def retry(self) -> None:
        for owner in list(self.failed):
            if isinstance(owner, Case):
                self.save(owner)
            else:
                self.save_statements(owner)

    def unsaved_work(self) -> list[str]:
        """A line for each case that could not be saved, which names what `discard` would drop."""
        lines = []
        for owner in self.failed:
            if isinstance(owner, Case):
                lines.append(f"{owner.title}: {_unsaved_edits(owner)}")
            else:
                subjects = [(said.core_key, said.topic) for said in owner.unsaved]
                names = entry_names(owner, subjects, most=20)
                lines.append(f"{owner.patient or owner.main.title}: {names}")
        return lines

    def discard(self) -> list[Case]:
        """Drop what could not be saved, and return the cases that must be loaded again."""
        owners, self.failed = list(self.failed), {}
        for owner in owners:
            if isinstance(owner, Case):
                owner.unload()
                continue
            owner.unsaved = ()
            self._take_log(owner, owner.stored)
            work = partial(
                lambda study, key, _: study.statements(key), self._worklist.study, owner.key
            )
            self._tasks.start(WorkerQueue.SAVE, "", work, partial(self._take_log, owner))
        self.changed.emit()
        return [owner for owner in owners if isinstance(owner, Case)]

    def forget(self, case: Case) -> None:
        """The case has been removed from the study, so a failure to save it loses nothing."""
        self._removed.add(case)
        if case.biopsy and case.biopsy.cases == [case]:
            self._removed.add(case.biopsy)
        self.failed = {key: why for key, why in self.failed.items() if key not in self._removed}
        self.changed.emit()

    def save_result(self, scan_id: int | None, result: Result) -> None:
        if scan_id is not None:
            study = self._worklist.study
            self.in_background(lambda: study.save_result(scan_id, result))
