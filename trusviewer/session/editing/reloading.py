"""Opens a case anew on the grid that the user's choices give it. Call from the GUI thread only."""

from dataclasses import replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import History
from trusviewer.formats import choices
from trusviewer.session.case import Case, Change
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue

_NOT_SAVED = "its edits are not saved. Save or discard them first"


def check_saved(session: Session, case: Case) -> None:
    session.finish_edits()
    if case in session.autosaver.failed:
        raise TrusError(_NOT_SAVED)


def forget_undone_edits(session: Session, case: Case) -> None:
    """Drop what could be redone, because it would not fit the image as it is about to be."""
    if case.annotations and (history := case.annotations.history).undone:
        case.annotations.history = History(history.edits[: history.position], history.position)
        session.undo.clear()
        session.autosaver.save(case)


def reload_with(session: Session, case: Case, chosen: choices.UserCalibration) -> None:
    """Store the choices and then load the case afresh, which carries its work to the new grid."""
    assert case.loaded is not None
    source, stored, study, scan_id = (
        case.entry.source,
        case.loaded.stored,
        session.study,
        case.scan.id,
    )
    record = replace(case.saving.record, choices=chosen)
    assert source is not None
    assert stored is not None

    def store(_: object) -> None:
        choices.remember(source, stored, chosen)
        if scan_id is not None:
            study.note_image(scan_id, record)

    def reload(_: object) -> None:
        session.editor.finish()
        if case in session.autosaver.failed:
            session.report_error(f"{case.title} changes when it is next opened: {_NOT_SAVED}")
        elif case.unsaved and session.autosaver.pending:  # It has been edited meanwhile.
            session.tasks.start(WorkerQueue.SAVE, "", lambda _: None, reload)
        elif case in session.cases:
            session.batch.stop()  # An outline that is on its way would lie on the old grid.
            if case.results.running:
                case.results.running.cancel()
            case.unload()
            session.editor.remesh(case)
            case.view.crosshair_xyz = case.view.levels = None
            session.display.playing = False
            session.cache.load(case, afresh=True)
            case.notify_changed(Change.ALL)

    session.tasks.start(WorkerQueue.SAVE, "", store, reload)
