"""The window's questions to the user."""

import math
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from trusviewer.domain.plurals import count_of
from trusviewer.formats.sources import Source
from trusviewer.gui.dialogs.calibrate_dialog import CalibrateDialog, DrawnLine
from trusviewer.gui.shell.image_views import ImageViews
from trusviewer.session.editing import needles, outlines
from trusviewer.session.editing.copying import carry_on_in_copy
from trusviewer.session.loading import changes
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.loading.pending import PendingAddition
from trusviewer.session.session import Session
from trusviewer.study.study import Study

MASKS = ("NIfTI mask (*.nii.gz)", "NRRD mask (*.nrrd)")
_STUDY = ("Study (*.trus)",)
_MOST_LINES = 10


def ask_to_write(
    window: QWidget, session: Session, title: str, name: str, kinds: tuple[str, ...]
) -> tuple[Path, str] | None:
    """Ask where to write, and add the chosen kind's ending. The study's own files are refused."""
    typed, kind = QFileDialog.getSaveFileName(window, title, name, ";;".join(kinds))
    if not typed:
        return None
    endings = {each: each.rpartition("*")[2].rstrip(")") for each in kinds}
    others = (".nii", ".mha", ".png") if any(kind in MASKS for kind in kinds) else ()
    known = typed.lower().endswith((*endings.values(), *others))
    path = Path(typed if known else typed + endings.get(kind, endings[kinds[0]]))
    if path.exists():
        entries = [case.entry for case in session.cases]
        sources = (
            source
            for entry in entries
            for source in (entry.source, entry.outline, *entry.targets)
            if source
        )
        in_use = {file.resolve() for source in sources for file in source.files}
        if not known or path.resolve() in in_use | {session.study.path}:
            why = "it belongs to the study, and is never written to" if known else "it exists"
            session.report_error(f"{path}: {why}")
            return None
    return path, kind


def open_files(window: QWidget, open_paths: Callable[[list[Path]], None]) -> None:
    if names := QFileDialog.getOpenFileNames(window, "Open")[0]:
        open_paths([Path(name) for name in names])


def preview_files(window: QWidget, session: Session) -> None:
    if names := QFileDialog.getOpenFileNames(window, "Preview files before adding them")[0]:
        FileOpener(session).open([Path(name) for name in names], preview=True)


def show_plan(window: QWidget, session: Session, pending: PendingAddition) -> None:
    from trusviewer.gui.dialogs.plan_dialog import PlanDialog

    PlanDialog(window, pending, session.settings.blinded).open()


def imports(window: QWidget, session: Session) -> None:
    from trusviewer.gui.dialogs.imports_dialog import show_imports

    show_imports(window, session)


def move_case(window: QWidget, session: Session) -> None:
    from trusviewer.gui.dialogs.move_dialog import ask_where_to

    ask_where_to(window, session)


def open_folder(window: QWidget, open_paths: Callable[[list[Path]], None]) -> None:
    if name := QFileDialog.getExistingDirectory(window, "Open a folder"):
        open_paths([Path(name)])


def open_outline(window: QWidget, session: Session) -> None:
    case = session.current
    if case and (name := QFileDialog.getOpenFileName(window, "Open a mask or surface")[0]):
        outlines.attach(session, case, Source(Path(name)))


def open_needle_mask(window: QWidget, session: Session) -> None:
    case = session.current
    if case and (name := QFileDialog.getOpenFileName(window, "Open a needle mask")[0]):
        needles.load_mask(session, case, Source(Path(name)))


def new_study(window: QWidget, session: Session) -> None:
    if chosen := ask_to_write(window, session, "New study", "study", _STUDY):
        FileOpener(session).open(lambda _: [Study.create(chosen[0]).path])


def save_study_as(window: QWidget, session: Session) -> None:
    if chosen := ask_to_write(window, session, "Save the study as", "study", _STUDY):
        carry_on_in_copy(session, chosen[0])


def remove_case(window: QWidget, session: Session) -> None:
    def agreed(edits: int) -> bool:
        work = count_of(edits, "edit")
        question = f"Remove this case and its {work} from the study? Its image file stays."
        return _discards(window, "Remove the case", question)

    if case := session.current:
        changes.remove(session, case, agreed)


def relink(window: QWidget, session: Session) -> None:
    if name := QFileDialog.getExistingDirectory(window, "Where are the images now?"):
        changes.relink(session, Path(name))


def models(window: QWidget, session: Session) -> None:
    from trusviewer.gui.dialogs.models_dialog import ModelsDialog  # It brings the HTTP client.

    ModelsDialog(window, session).open()


def calibrate(window: QWidget, session: Session, views: ImageViews) -> None:
    case = session.current
    if case is None or case.image is None:
        return
    line = None
    for pane in [*views.shown.panes, views.shown.active_pane] if not case.sweep else ():
        for start, end in (map(pane.canvas.point, each.ends_xyz) for each in pane.rulers()):
            plane = pane.canvas.plane
            steps = dict(zip((plane.across, plane.down), pane.canvas.step, strict=True))
            line = DrawnLine(math.dist(start, end), steps) if start != end else line
    if case.sweep:  # Its pixel size is the native frames', so a line counts only on one of those.
        native = views.volume.native.pane
        for start, end in (each.ends_xyz for each in native.rulers()):
            length = math.dist(native.canvas.point(start), native.canvas.point(end))
            line = (
                DrawnLine(length, dict(enumerate(case.sweep.geometry.spacing_mm)))
                if length
                else line
            )
    dialog = CalibrateDialog(
        window, session, case, case.sweep.cine if case.sweep else case.image, line
    )
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def may_lose_edits(window: QWidget, session: Session) -> bool:
    cases = count_of(len(session.autosaver.failed), "case")
    question = f"The edits to {cases} could not be saved. Discard them?\n"
    lines = session.autosaver.unsaved_work()
    listed = [*lines[:_MOST_LINES], *(["…"] if lines[_MOST_LINES:] else [])]
    return _discards(window, "Unsaved edits", "\n".join([question, *listed]))


def _discards(window: QWidget, title: str, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    answer = QMessageBox.question(
        window, title, question, buttons.Discard | buttons.Cancel, buttons.Cancel
    )
    return answer == buttons.Discard
