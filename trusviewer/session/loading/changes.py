"""Moves, merges and undoes imports from the window. Call from the GUI thread only."""

from collections.abc import Callable
from typing import TypeVar

from trusviewer.domain.progress import Progress
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Plan
from trusviewer.study.study import Outcome, Study

T = TypeVar("T")


def read_study(session: Session, read: Callable[[Study], T], done: Callable[[T], None]) -> None:
    """After every edit so far has been saved. The answer is dropped if the study is left."""
    study = session.study

    def work(_: Progress) -> T:
        return read(study)

    def delivered(answer: T) -> None:
        if session.study is study:
            done(answer)

    session.editor.finish()
    session.reader.settle.emit()
    session.tasks.start(WorkerQueue.SAVE, "", work, delivered, session.report_error)


def change(session: Session, make: Callable[[Contents], Plan]) -> None:
    author = session.settings.author_name
    _write(session, lambda study: study.change(make, author), "{}. File > Imports can undo it")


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
