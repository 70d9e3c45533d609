"""Naming the window's reader, and adjudicating. Call from the GUI thread only."""

import getpass
from collections.abc import Callable, Sequence
from functools import cache

from trusviewer.domain.readers import CONSENSUS, EVERYONE, title
from trusviewer.domain.statements import WHOLE
from trusviewer.session.case import Case
from trusviewer.session.editing import outlines
from trusviewer.session.loading.changes import read_study
from trusviewer.session.readers.consensus import copy_into, entries_taken, label_of_taking
from trusviewer.session.session import Session
from trusviewer.study import readings


def own_authors(session: Session) -> set[str]:
    """The names under which this user's unnamed work may have been recorded.

    Release 0.4 and earlier recorded the login name.
    """
    return {session.settings.author_name, title(EVERYONE), _login_name()}


@cache
def _login_name() -> str:
    """The login name. It is cached, because a directory service makes it a network lookup."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user who has no name.
        return "unknown"


def name_reader(
    session: Session, name: str, claim: bool, then: Callable[[], object] = lambda: None
) -> None:
    """Show and record work under a name. With `claim`, this user's unnamed work moves to it."""
    authors = own_authors(session) | {name}

    if claim and not session.autosaver.failed:  # It is queued before the cases are read again.
        read_study(
            session, lambda study: study.rename_reader(EVERYONE, name, authors), lambda _: None
        )
    if session.show_as(name, then):
        session.change_settings(author=name)


def other_readers(session: Session, case: Case) -> int:
    """How many readings of a case are hidden from the window's reader."""
    shown = readings.shown_to(session.study.reader, case.scan.readings)
    hidden = {each.reader for each in case.scan.readings if each.counts and each is not shown}
    rivals = {name for each in case.scan.readings for name in each.rivals}
    return len(hidden | (rivals - {session.study.reader}))


def adjudicate(session: Session, on: bool, scan_ids: Sequence[int | None] = ()) -> None:
    """Edit the consensus, or the reader's own work again. Paging follows any `scan_ids`."""

    def go_on() -> None:
        current = session.current
        if scan_ids:
            walk(session, scan_ids)
        elif on and not (current and current.scan.unsettled):
            if upcoming := session.worklist.next_unreviewed():
                session.select(upcoming)
            else:
                session.noted.emit("No listed image waits for an adjudicator")

    if on == session.adjudicating:
        go_on()
    elif session.show_as(CONSENSUS if on else session.settings.author, go_on):
        session.settings_changed.emit()


def walk(session: Session, scan_ids: Sequence[int | None]) -> None:
    """Open the first of these cases with its other readings, and page through them in order."""
    by_id = {case.scan.id: case for case in session.cases}
    if cases := [by_id[n] for n in dict.fromkeys(scan_ids) if n in by_id]:
        session.select(cases[0])
        session.worklist.walk = cases
        session.comparison.turn(True)


def take(session: Session, case: Case, number: int) -> None:
    """Make the consensus one of the other readings, counted from 0, with its reader's scores."""
    other = (case.view.other_readings or ())[number]
    session.finish_edits()
    before = case.last_edit
    if other.stored and case.annotations:
        copy_into(session.editor.begin(case, label_of_taking(other.reader)), other.annotations)
        session.editor.finish(keep_review=True)
        if other.mask_file and other.mask_file != case.entry.outline:
            outlines.attach(session, case, other.mask_file)
    if biopsy := case.biopsy:
        entries = entries_taken(other, biopsy.said.log, case.entry.core is None)
        keys = {WHOLE, *biopsy.cores, *(key for key, _ in other.cores)}  # Others are withdrawn.
        taken = {of: value for of, value in entries.items() if of[0] in keys}
        edited = case.last_edit != before
        reversing = session.reader.say(biopsy, taken, new_step=not edited)
        if edited:
            session.undo.join_to_last_edit(case, reversing)
