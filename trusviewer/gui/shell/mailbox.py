"""Carries calls from worker threads to the GUI thread."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal

from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue


class Mailbox(QObject):
    posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def _call(self, call: Callable[[], None]) -> None:
        call()


def finish_saving(session: Session) -> None:
    """Wait until every edit so far has been saved or has failed to be."""
    session.finish_edits()
    session.tasks.mark(WorkerQueue.SAVE)()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)  # The saves' answers.
