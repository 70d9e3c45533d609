"""Sends the listed cases to the Review workspace. Call from the GUI thread only."""

from collections.abc import Callable

from trusviewer.domain.errors import TrusError
from trusviewer.session.analysis.state import Analysis
from trusviewer.session.analysis.study_cohort import StudyCohort
from trusviewer.session.tasks import Lane
from trusviewer.study.scans import Scan


def to_review(analysis: Analysis, then: Callable[[], object]) -> None:
    """A folder's cases join the open study. Paging there follows the table's order."""
    session, selection, study = analysis.session, analysis.selection, analysis.session.study
    assert analysis.assessment is not None
    subjects, source = analysis.assessment.cohort.subjects, analysis.source
    rows = [row for row in selection.rows.tolist() if subjects[row].entry.source]
    if not rows:
        analysis.complain("None of the listed cases has an image to annotate")
        return
    if isinstance(source, StudyCohort) and source.study.path != study.path:
        analysis.complain(f"Open {source.study.path} in Review to annotate its cases")
        return
    first = rows.index(selection.current) if selection.current in rows else 0
    entries, scan_ids = [subjects[row].entry for row in rows], analysis.scan_ids

    def work(_: object) -> tuple[list[Scan], list[Scan]]:
        if isinstance(source, StudyCohort):
            stored = {scan.id: scan for scan in study.scans()}
            if any(scan_ids[entry] not in stored for entry in entries):
                raise TrusError("the study has lost some of these cases; analyse it again")
            scans = [stored[scan_ids[entry]] for entry in entries]
        else:
            scans = study.add(entries)
        return scans, study.companions(scans)

    def done(added: tuple[list[Scan], list[Scan]]) -> None:
        if session.study is study:
            cases = session.enter([*added[0], *added[1]])[: len(rows)]
            session.select(cases[first])
            session.walk = cases
            then()

    session.tasks.start(Lane.LOAD, "Opening", work, done, analysis.complain)
