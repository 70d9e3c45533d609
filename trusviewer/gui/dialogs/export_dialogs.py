"""Asks where an outline, needles or the study should go, and starts writing them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.gui.dialogs.file_dialogs import MASKS, ask_to_write
from trusviewer.session.editing import outlines
from trusviewer.session.exporting import annotation_export
from trusviewer.session.exporting.study_export import StudyExport
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import markup
from trusviewer.study.study import Study

if TYPE_CHECKING:
    from trusviewer.session.exporting.export_preview import LayoutGroup

_WITH_IDENTITY = "DICOM SEG that names the patient, for the hospital's archive (*.dcm)"
_OUTLINES = (*MASKS, "3D Slicer segmentation (*.seg.nrrd)")
_DICOM = ("DICOM SEG (*.dcm)", _WITH_IDENTITY)
_SURFACES = ("STL surface (*.stl)", "PLY surface (*.ply)")
_NEEDLES = ("3D Slicer markups (*.mrk.json)", "Table (*.csv)")


def _export(session: Session, path: Path, work: Callable[[], object]) -> None:

    def done(_: object) -> None:
        session.noted.emit(f"Wrote {path}")

    session.tasks.start(WorkerQueue.SAVE, "Exporting", lambda _: work(), done)


def export_outline(window: QWidget, session: Session) -> None:
    case = session.current
    if case is None or case.outline is None:
        return
    kinds = _OUTLINES + _DICOM + (_SURFACES if case.volume else ())
    if chosen := ask_to_write(
        window, session, "Export the outline", f"{case.scan.export_name}_mask", kinds
    ):
        (path, kind), source = chosen, case.entry.source
        try:
            mask = outlines.to_export(case, path)
        except TrusError as error:
            session.report_error(str(error))
            return
        _export(
            session,
            path,
            lambda: annotation_export.write_outline(path, mask, source, kind == _WITH_IDENTITY),
        )


def export_needles(window: QWidget, session: Session) -> None:
    case = session.current
    if case is None or case.annotations is None or (image := case.image) is None:
        return
    kinds = _NEEDLES + MASKS if case.frame else _NEEDLES
    entry, history, time = case.entry, case.annotations.history, case.view.time_index
    if chosen := ask_to_write(
        window, session, "Export the needles", f"{case.scan.export_name}_needles", kinds
    ):
        path = chosen[0]
        _export(
            session,
            path,
            lambda: annotation_export.write_needles(
                path, entry, image, markup.annotations_of(image, history), time
            ),
        )


def preview_export(window: QWidget, session: Session) -> None:
    _find_layouts(session, lambda groups: _show_layouts(window, session, groups, None))


def export_study(window: QWidget, session: Session) -> None:
    """Layouts that would be blanked or held back are shown first, unless they are approved."""
    if not (name := QFileDialog.getExistingDirectory(window, "Choose an empty folder")):
        return
    study = session.study

    def found(groups: list["LayoutGroup"]) -> None:
        write = partial(_write_study, session, study, Path(name))
        if any(group.state in ("held back", "automatic") for group in groups):
            _show_layouts(window, session, groups, write)
        else:
            write()

    _find_layouts(session, found)


def _find_layouts(session: Session, then: Callable[[list["LayoutGroup"]], None]) -> None:
    study, saved = session.study, session.tasks.mark(WorkerQueue.SAVE)

    def work(progress: Progress) -> list["LayoutGroup"]:
        from trusviewer.session.exporting.export_preview import layouts_of

        saved()
        return layouts_of(study, progress)

    def done(groups: list["LayoutGroup"]) -> None:
        if session.study.path == study.path:
            then(groups)
        else:
            session.report_error("Another study was opened meanwhile, so nothing was exported")

    session.tasks.start(WorkerQueue.EXPORT, "Finding the scan areas", work, done)


def _show_layouts(
    window: QWidget,
    session: Session,
    groups: list["LayoutGroup"],
    export: Callable[[], None] | None,
) -> None:
    from trusviewer.gui.dialogs.export_preview import ExportPreview

    if not groups:
        session.noted.emit("This study has no picture that could show a scanner's text")
        return
    dialog = ExportPreview(window, session, groups, exporting=export is not None)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if export:
        dialog.accepted.connect(export)
    dialog.open()


def _write_study(session: Session, study: Study, folder: Path) -> None:
    job, saved = StudyExport(study, folder), session.tasks.mark(WorkerQueue.SAVE)

    def work(progress: Progress) -> StudyExport:
        saved()
        return job.run(progress)

    def done(_: StudyExport) -> None:
        held = f"; held back {len(job.held_back)}" if job.held_back else ""
        session.noted.emit(
            f"Wrote {len(job.cases)} images and {job.masks} accepted outlines to {folder}{held}"
        )
        if job.left_out:
            session.problems.emit(job.left_out)

    session.tasks.start(WorkerQueue.EXPORT, "Exporting the study", work, done)
