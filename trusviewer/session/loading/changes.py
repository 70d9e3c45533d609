"""Moves, removes and relinks cases, and undoes imports. Call from the GUI thread only."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import Progress
from trusviewer.formats.discovery.search import search
from trusviewer.session.case import Case, Change
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Plan
from trusviewer.study.planning.addition import plan_relinking
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.records import Record
from trusviewer.study.study import Outcome, Study

T = TypeVar("T")


def read_study(session: Session, read: Callable[[Study], T], done: Callable[[T], None]) -> None:
    """Call `read` once every edit so far is saved. Its answer is dropped if the study is left."""
    study = session.study

    def work(_: Progress) -> T:
        return read(study)

    def delivered(answer: T) -> None:
        if session.study is study:
            done(answer)

    session.finish_edits()
    session.tasks.start(WorkerQueue.SAVE, "", work, delivered)


def change(session: Session, make: Callable[[Contents], Plan]) -> None:
    author = session.settings.author_name
    _write(session, lambda study: study.change(make, author), "{}. File > Past imports can undo it")


def undo_import(session: Session, import_id: int) -> None:
    _write(session, lambda study: study.undo(import_id), "Undone: {}")


def _write(session: Session, write: Callable[[Study], Outcome], message: str) -> None:
    def done(outcome: Outcome) -> None:
        session.follow(outcome)
        session.noted.emit(message.format(outcome.plan.title))

    if session.autosaver.failed:
        session.report_error("Some edits are not saved. Save or discard them first")
    else:
        read_study(session, write, done)


def remove(session: Session, case: Case, agreed: Callable[[int], bool]) -> None:
    """Take a case out of the study, if losing that many edits is `agreed`. Its file stays."""
    scan_id = case.scan.id

    def ask(record: Record) -> None:
        study, biopsy = session.study, case.biopsy
        said = biopsy.said.log if biopsy and biopsy.cases == [case] else ()

        def work(_: Progress) -> Outcome | None:
            return study.remove(scan_id, record) if scan_id else None

        def removed(outcome: Outcome | None) -> None:
            session.autosaver.forget(case)
            session.drop([case])
            if outcome and session.study is study:
                session.follow(outcome)

        own = len(record.history.edits) if record.revision else 0
        if agreed(own + sum(each.position for each in record.others) + len(said)):
            session.tasks.start(WorkerQueue.SAVE, "", work, removed)

    read_study(session, lambda study: study.record(scan_id) if scan_id else Record(), ask)


def relink(session: Session, folder: Path) -> None:
    study = session.study

    def work(_: Progress) -> Outcome:
        entries, identities = search([folder]).entries, ImageIdentities()
        return study.change(lambda contents: plan_relinking(contents, entries, identities))

    def done(outcome: Outcome) -> None:
        if session.study is study:
            for case in session.follow(outcome):
                case.notify_changed(Change.STATE)
        session.report_error(
            f"Found {count_of(len(outcome.plan.image_ids), 'missing image')} in {folder}"
        )

    session.tasks.start(WorkerQueue.LOAD, "Looking for missing images", work, done)
