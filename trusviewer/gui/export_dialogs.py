"""Asks where an outline, needles or the study should go, and starts writing them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from trusviewer.domain.progress import Progress
from trusviewer.gui.dialogs import MASKS, ask_to_write
from trusviewer.session import export
from trusviewer.session.study_export import StudyExport
from trusviewer.session.tasks import Lane
from trusviewer.study import markup

if TYPE_CHECKING:
    from trusviewer.gui.window import Window

_WITH_IDENTITY = "DICOM SEG that names the patient, for the hospital's archive (*.dcm)"
_OUTLINES = (*MASKS, "3D Slicer segmentation (*.seg.nrrd)", "DICOM SEG (*.dcm)", _WITH_IDENTITY)
_SURFACES = ("STL surface (*.stl)", "PLY surface (*.ply)")
_NEEDLES = ("3D Slicer markups (*.mrk.json)", "Table (*.csv)")


def _export(window: "Window", path: Path, work: Callable[[], None]) -> None:
    session = window.session

    def done(_: None) -> None:
        session.noted.emit(f"Wrote {path}")

    session.tasks.start(Lane.SAVE, "Exporting", lambda _: work(), done, session.complain)


def export_outline(window: "Window") -> None:
    case = window.session.current
    if case is None or (outline := case.outline) is None:
        return
    kinds = _OUTLINES + _SURFACES * bool(case.volume)
    if chosen := ask_to_write(window, "Export the outline", f"{case.scan.export_name}_mask", kinds):
        (path, kind), source = chosen, case.entry.source
        mask = replace(outline.mask, inside_zyx=outline.mask.inside_zyx.copy())
        _export(
            window, path, lambda: export.write_outline(path, mask, source, kind == _WITH_IDENTITY)
        )


def export_needles(window: "Window") -> None:
    case = window.session.current
    if case is None or case.annotations is None or (image := case.image) is None:
        return
    kinds = _NEEDLES + MASKS * bool(case.frame)
    entry, history, time = case.entry, case.annotations.history, case.time_index
    if chosen := ask_to_write(
        window, "Export the needles", f"{case.scan.export_name}_needles", kinds
    ):
        path = chosen[0]
        _export(
            window,
            path,
            lambda: export.write_needles(
                path, entry, image, markup.annotations_of(image, history), time
            ),
        )


def export_study(window: "Window") -> None:
    session = window.session
    if not (name := QFileDialog.getExistingDirectory(window, "Choose an empty folder")):
        return
    job, saved = StudyExport(session.study, Path(name)), session.tasks.mark(Lane.SAVE)

    def work(progress: Progress) -> StudyExport:
        saved()
        return job.run(progress)

    def done(_: StudyExport) -> None:
        session.noted.emit(
            f"Wrote {len(job.cases)} images and {job.masks} accepted outlines to {name}"
        )
        if job.problems:
            session.problems.emit(job.problems)

    session.tasks.start(Lane.EXPORT, "Exporting the study", work, done, session.complain)
