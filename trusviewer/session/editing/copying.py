"""Saving the study as another file, which also rescues unsaved edits. GUI thread only."""

from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.session.case import Case
from trusviewer.session.case_state import SaveState
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

_REBUILT = (
    "The new study has the worklist, its findings, and the edits of the images that were in "
    "memory; any others are in the old file only"
)


def carry_on_in_copy(session: Session, path: Path) -> None:
    """Carry on in a copy of the study that also holds the edits that are on screen."""
    study, autosaver = session.study, session.autosaver
    session.finish_edits()
    session.batch.stop()
    cases = list(session.cases)
    entries = {case: case.entry for case in cases}
    unsaved = {case for case in cases if case.unsaved or (case.biopsy and case.biopsy.unsaved)}
    known = [case.scan for case in cases if case.scan.id]
    ids = {case: case.scan.id for case in cases}
    logs = {n: each.stored for each in session.worklist.biopsies if (n := each.main.scan.biopsy_id)}

    def work() -> tuple[Study, dict[Case, Scan], str]:
        try:
            study.check_whole()
        except TrusError as error:
            copy = Study.rebuilt(path, known, logs).as_reader(study.reader)
            problem = f"{error}. {_REBUILT}"
        else:
            copy, problem = study.copy_to(path), ""
        # Another window may have removed a case that has work on it here.
        held = {scan.id for scan in copy.scans()}
        unentered = [c for c in cases if ids[c] not in held and (ids[c] is None or c in unsaved)]
        added = copy.add([entries[case] for case in unentered])
        return copy, dict(zip(unentered, added, strict=True)), problem

    def done(answer: tuple[Study, dict[Case, Scan], str]) -> None:
        session.worklist.study, entered, problem = answer
        if problem:
            session.report_error(problem)
        for biopsy in dict.fromkeys(case.biopsy for case in entered if case.biopsy):
            if all(case in entered for case in biopsy.cases):
                biopsy.key = entered[biopsy.main].biopsy_key
                biopsy.unsaved, biopsy.stored = (*biopsy.stored, *biopsy.unsaved), ()
        for case in cases:
            case.scan = entered.get(case, case.scan)
            if case.annotations and (case.unsaved or case.annotations.history.edits):
                # In the copy, what is on screen replaces what the old file held.
                case.saving = SaveState(case.saving.record, overwrite=True)
                autosaver.save(case)
        session.worklist.regroup(session.blind_reader)
        autosaver.failed = {
            key: why for key, why in autosaver.failed.items() if isinstance(key, Case)
        }
        for biopsy in session.worklist.biopsies:
            if biopsy.unsaved:
                autosaver.save_statements(biopsy, displace=True)

    session.tasks.start(WorkerQueue.SAVE, "Saving the study", lambda _: work(), done)
