"""Sends the listed cases to the Review workspace. Call from the GUI thread only."""

from collections.abc import Callable
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.session.analysis.state import Analysis
from trusviewer.session.analysis.study_cohort import StudyCohort
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.scans import Scan, scans_of, with_patients_other_biopsies


def to_review(analysis: Analysis, then: Callable[[], object]) -> None:
    """A folder's cases join the open study. Paging there follows the table's order."""
    session, selection, study = analysis.session, analysis.selection, analysis.session.study
    assert analysis.assessment is not None
    subjects, source = analysis.assessment.cohort.subjects, analysis.source
    rows = [row for row in selection.rows.tolist() if subjects[row].entry.source]
    if not rows:
        analysis.report_error("None of the listed cases has an image to annotate")
        return
    if isinstance(source, StudyCohort) and source.study.path != study.path:
        analysis.report_error(f"Open {source.study.path} in Review to annotate its cases")
        return
    first = rows.index(selection.current) if selection.current in rows else 0
    entries, scan_ids = [subjects[row].entry for row in rows], analysis.scan_ids

    if isinstance(source, Path):
        walk = [entry.source for entry in entries if entry.source]

        def opened() -> None:
            if session.worklist.walk and first < len(session.worklist.walk):
                session.select(session.worklist.walk[first])
            then()

        FileOpener(session).open([source], opened, walk=walk)
        return

    def work(_: object) -> tuple[list[int | None], list[Scan]]:
        contents, ids = study.contents(), [scan_ids[entry] for entry in entries]
        images = [image for n in ids if (image := contents.images.get(n))]
        if len(images) < len(ids):
            raise TrusError("the study has lost some of these cases; analyse it again")
        biopsy_ids = with_patients_other_biopsies(contents, (image.biopsy for image in images))
        return ids, scans_of(contents, biopsy_ids)

    def done(found: tuple[list[int | None], list[Scan]]) -> None:
        if session.study is study:
            by_id = {case.scan.id: case for case in session.enter(found[1])}
            cases = [by_id[n] for n in found[0]]
            session.select(cases[first])
            session.worklist.walk = cases
            then()

    session.tasks.start(WorkerQueue.LOAD, "Opening", work, done, analysis.report_error)
