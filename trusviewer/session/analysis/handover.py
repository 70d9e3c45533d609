"""Sends the listed cases to the Review workspace. Call from the GUI thread only."""

from collections.abc import Callable

from trusviewer.session.analysis.state import Analysis
from trusviewer.session.tasks import Lane
from trusviewer.study.scans import Scan


def to_review(analysis: Analysis, then: Callable[[], object]) -> None:
    """They join the open study, and paging there follows the table's order."""
    session, selection, study = analysis.session, analysis.selection, analysis.session.study
    assert analysis.assessment is not None
    subjects = analysis.assessment.cohort.subjects
    rows = [row for row in selection.rows.tolist() if subjects[row].entry.source]
    if not rows:
        analysis.complain("None of the listed cases has an image to annotate")
        return
    first = rows.index(selection.current) if selection.current in rows else 0

    def work(_: object) -> tuple[list[Scan], list[Scan]]:
        scans = study.add([subjects[row].entry for row in rows])
        return scans, study.companions(scans)

    def done(added: tuple[list[Scan], list[Scan]]) -> None:
        if session.study is study:
            cases = session.enter([*added[0], *added[1]])[: len(rows)]
            session.select(cases[first])
            session.walk = cases
            then()

    session.tasks.start(Lane.LOAD, "Opening", work, done, analysis.complain)
