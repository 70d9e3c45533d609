"""Asks which file of labels to load, or where to export them."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.formats.sources import Source
from trusviewer.gui.dialogs.file_dialogs import ask_to_write
from trusviewer.session.editing import outlines
from trusviewer.session.exporting.label_export import write_labels
from trusviewer.session.labels import commands
from trusviewer.session.labels.regions import drawn_shapes, regions_of
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import markup

_WITH_IDENTITY = (
    "3D Slicer segmentation with the names as typed (*.seg.nrrd)",
    "DICOM SEG that names the patient, for the hospital's archive (*.dcm)",
)
_KINDS = ("3D Slicer segmentation (*.seg.nrrd)", "DICOM SEG (*.dcm)", *_WITH_IDENTITY)


def load_labels(window: QWidget, session: Session) -> None:
    case = session.current
    if case and (name := QFileDialog.getOpenFileName(window, "Open lesions or other labels")[0]):
        commands.load(session, case, Source(Path(name)))


def export_labels(window: QWidget, session: Session) -> None:
    """Write the labels with the gland's outline on show."""
    session.finish_edits()
    if not ((case := session.current) and (loaded := case.loaded) and (image := case.image)):
        return
    name, history = f"{case.scan.export_name}_labels", case.annotations and case.annotations.history
    if not (chosen := ask_to_write(window, session, "Export the labels", name, _KINDS)):
        return
    (path, kind), source = chosen, case.entry.source
    try:
        gland = outlines.whole_outline(case)
    except TrusError as error:
        session.report_error(str(error))
        return

    def work(_: object) -> None:
        annotations = markup.annotations_of(image, history) if history else None
        shapes = drawn_shapes(annotations, image.grid) if annotations else {}
        regions = regions_of(loaded.labels, annotations, shapes)
        write_labels(path, image, source, gland, regions, kind in _WITH_IDENTITY)

    wrote = lambda _: session.noted.emit(f"Wrote {path}")  # noqa: E731
    session.tasks.start(WorkerQueue.SAVE, "Exporting", work, wrote)
