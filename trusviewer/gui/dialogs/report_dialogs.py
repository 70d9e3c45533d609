"""Saves a report and opens it to print; saves a spreadsheet, or a picture of a pane."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QLoggingCategory, QPoint, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QPainter
from PySide6.QtWidgets import QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Volume
from trusviewer.formats.atomic import replacing
from trusviewer.gui.dialogs.file_dialogs import ask_to_write
from trusviewer.gui.shell.mailbox import finish_saving
from trusviewer.gui.viewer.figure_view import NeedlePane
from trusviewer.gui.viewer.pane import Pane
from trusviewer.gui.viewer.view3d import View3D
from trusviewer.session.editing import outlines
from trusviewer.session.review import summary
from trusviewer.session.review.reporting import Report
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue

_NAMING = "Workbook that names the patient, with dates, notes and readers (*.xlsx)"
_SPREADSHEETS = ("Workbook (*.xlsx)", "Table (*.csv)", _NAMING)
_WHOLE_SCREEN = "Picture with the scanner's text, which may name the patient (*.png)"
_PICTURES = ("Picture (*.png)", _WHOLE_SCREEN)
_PNG_WIDTH, _DOTS_A_METRE = 1500, round(300 / 0.0254)


def save_report(window: QWidget, session: Session) -> None:
    if biopsy := session.reader.biopsy:
        name = f"{biopsy.lead.main.scan.export_name}_report"
        _save(
            window,
            session,
            "Save the report",
            name,
            ("PDF report (*.pdf)", *_SPREADSHEETS),
            [each.key for each in biopsy.examination],
        )


def export_worklist(window: QWidget, session: Session) -> None:
    keys = [case.scan.biopsy_key for case in session.worklist.order or ()]
    _save(window, session, "Export the listed cases' findings", "findings", _SPREADSHEETS, keys)


def _save(
    window: QWidget,
    session: Session,
    title: str,
    name: str,
    kinds: tuple[str, ...],
    keys: list[str],
) -> None:
    """A report is made from the saved study, so what is on screen is saved first."""
    wanted = dict.fromkeys(keys)
    in_memory = [
        each for each in session.worklist.biopsies if each.key in wanted and each.main.loaded
    ]
    for biopsy in in_memory:
        outlines.pin(session, biopsy.main)
    finish_saving(session)
    if session.autosaver.failed or any(key.startswith("unsaved") for key in wanted):
        session.report_error("A report is of what the study holds; save the study elsewhere first")
        return
    if any(biopsy.hidden for biopsy in session.worklist.biopsies if biopsy.key in wanted):
        session.report_error(
            "That would show what is hidden: score each core, or end blinded reading"
        )
        return
    if not (chosen := ask_to_write(window, session, title, name, kinds)):
        return
    (path, kind), study, probe_at_top = chosen, session.study, session.display.probe_at_top

    blind_reader = session.blind_reader
    shown_ml = {each.key: summary.gland_of(each).planimetric_ml for each in in_memory}

    def work(progress: Progress) -> list[str]:
        report = Report(study, probe_at_top, shown_ml=shown_ml, blind_reader=blind_reader)
        report.write(path, report.with_keys(list(wanted)), kind == _NAMING, progress)
        return report.problems

    def done(problems: list[str]) -> None:
        session.noted.emit(f"Wrote {path}")
        if path.suffix.lower() == ".pdf" and not _opened(path):
            session.noted.emit(f"Wrote {path}. To print it, install a PDF reader")
        if problems:
            session.problems.emit(problems)

    session.tasks.start(WorkerQueue.EXPORT, "Writing the report", work, done)


def _opened(path: Path) -> bool:
    # Qt would log the path of a file that it cannot open, and that may name the patient.
    QLoggingCategory.setFilterRules("qt.qpa.services.warning=false")
    return QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def save_pane(window: QWidget, session: Session, pane: QWidget) -> None:
    """Save a pane as a PNG. Scanner text is blanked as in an export, unless the user keeps it."""
    if not pane.isVisible():
        session.report_error("That pane is not on show")
        return
    if not (chosen := ask_to_write(window, session, "Save the pane", "figure", _PICTURES)):
        return
    (path, kind), scale = chosen, max(_PNG_WIDTH / pane.width(), 1)
    image, time = _image_in(session, pane)

    def blank(_: Progress) -> Volume | Frame | None:
        from trusviewer.export.deidentify import for_figure

        if isinstance(image, Frame):
            return for_figure(replace(image, pixels=image.pixels[time][None]))
        return image and for_figure(image)

    def draw(blanked: Volume | Frame | None) -> None:
        if _image_in(session, pane)[0] is not image:
            session.report_error("The pane changed before it was saved; save it again")
        elif isinstance(pane, View3D):
            pane.draw_finely(scale, write, blanked if isinstance(blanked, Volume) else None)
        elif isinstance(pane, Pane | NeedlePane) and blanked and blanked is not image:
            write(pane.showing_copy(blanked))
        else:
            write()

    def write(showing_copy: AbstractContextManager[None] | None = None) -> None:
        # A typed name may be the patient's. This refreshes the panes, so the copy must come after.
        session.display.plain_names = kind != _WHOLE_SCREEN
        with showing_copy or nullcontext():
            picture = _enlarged(pane, scale)
        session.display.plain_names = False

        def work(_: Progress) -> None:
            with replacing(path) as scratch:
                if not picture.save(str(scratch), "PNG"):  # type: ignore[call-overload]
                    raise TrusError("the picture could not be written")

        wrote = lambda _: session.noted.emit(f"Wrote {path}")  # noqa: E731
        session.tasks.start(WorkerQueue.SAVE, "Saving the picture", work, wrote)

    if kind == _WHOLE_SCREEN or image is None or (isinstance(image, Frame) and image.is_rf):
        draw(image)
    else:
        session.tasks.start(WorkerQueue.SAVE, "Saving the picture", blank, draw)


def _image_in(session: Session, pane: QWidget) -> tuple[Volume | Frame | None, int]:
    """The image that a pane draws, if any, and its time."""
    if isinstance(pane, Pane):
        return pane.image_on_show()
    case = session.current if isinstance(pane, View3D | NeedlePane) else None
    return (case.image, case.view.time_index) if case else (None, 0)


def _enlarged(pane: QWidget, scale: float) -> QImage:
    """Paint the pane again at a larger scale, so that lines and letters are sharp in print."""
    picture = QImage(pane.size() * scale, QImage.Format.Format_RGB32)
    picture.setDevicePixelRatio(scale)
    picture.fill(0)
    with QPainter(picture) as painter:
        pane.render(painter, QPoint())
    picture.setDotsPerMeterX(_DOTS_A_METRE)
    picture.setDotsPerMeterY(_DOTS_A_METRE)
    return picture
