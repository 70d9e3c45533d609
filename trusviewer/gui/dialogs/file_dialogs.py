"""The window's questions to the user."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from trusviewer.formats.sources import Source
from trusviewer.gui.dialogs.calibrate_dialog import CalibrateDialog, DrawnLine
from trusviewer.session.editing import needles, outlines
from trusviewer.session.loading.pending import PendingAddition
from trusviewer.study.study import Study

if TYPE_CHECKING:
    from trusviewer.gui.shell.window import Window

MASKS = ("NIfTI mask (*.nii.gz)", "NRRD mask (*.nrrd)")
_STUDY = ("Study (*.trus)",)


def ask_to_write(
    window: "Window", title: str, name: str, kinds: tuple[str, ...]
) -> tuple[Path, str] | None:
    """The chosen kind's ending is added if the name lacks it. No open file may be chosen."""
    typed, kind = QFileDialog.getSaveFileName(window, title, name, ";;".join(kinds))
    if not typed:
        return None
    endings = {each: each.rpartition("*")[2].rstrip(")") for each in kinds}
    others = (".nii", ".mha", ".png") * any(kind in MASKS for kind in kinds)
    known = typed.lower().endswith((*endings.values(), *others))
    path = Path(typed if known else typed + endings.get(kind, endings[kinds[0]]))
    if path.exists():
        entries = [case.entry for case in window.session.cases]
        sources = (
            source for entry in entries for source in (entry.source, entry.outline) if source
        )
        in_use = {file.resolve() for source in sources for file in source.files}
        if not known or path.resolve() in in_use | {window.session.study.path}:
            why = "it belongs to the study, and is never written to" if known else "it exists"
            window.session.report_error(f"{path}: {why}")
            return None
    return path, kind


def open_files(window: "Window") -> None:
    if names := QFileDialog.getOpenFileNames(window, "Open")[0]:
        window.open([Path(name) for name in names])


def preview_files(window: "Window") -> None:
    if names := QFileDialog.getOpenFileNames(window, "Preview adding")[0]:
        window.session.open([Path(name) for name in names], preview=True)


def show_plan(window: "Window", pending: PendingAddition) -> None:
    from trusviewer.gui.dialogs.plan_dialog import PlanDialog

    PlanDialog(window, pending, window.session.settings.blinded).open()


def imports(window: "Window") -> None:
    from trusviewer.gui.dialogs.imports_dialog import show_imports

    show_imports(window, window.session)


def move_case(window: "Window") -> None:
    from trusviewer.gui.dialogs.move_dialog import ask_where_to

    ask_where_to(window, window.session)


def open_folder(window: "Window") -> None:
    if name := QFileDialog.getExistingDirectory(window, "Open a folder"):
        window.open([Path(name)])


def open_outline(window: "Window") -> None:
    case = window.session.current
    if case and (name := QFileDialog.getOpenFileName(window, "Open a mask or surface")[0]):
        outlines.attach(window.session, case, Source(Path(name)))


def open_needle_mask(window: "Window") -> None:
    case = window.session.current
    if case and (name := QFileDialog.getOpenFileName(window, "Open a needle mask")[0]):
        needles.load_mask(window.session, case, Source(Path(name)))


def new_study(window: "Window") -> None:
    if chosen := ask_to_write(window, "New study", "study", _STUDY):
        window.session.open(lambda _: [Study.create(chosen[0]).path])


def save_study_as(window: "Window") -> None:
    if chosen := ask_to_write(window, "Save the study as", "study", _STUDY):
        window.session.autosaver.save_as(chosen[0])


def remove_case(window: "Window") -> None:
    def agreed(edits: int) -> bool:
        question = f"Remove this case and its {edits} edit(s) from the study? Its image file stays."
        return _discards(window, "Remove the case", question)

    if case := window.session.current:
        window.session.autosaver.remove(case, agreed)


def relink(window: "Window") -> None:
    if name := QFileDialog.getExistingDirectory(window, "Where are the images now?"):
        window.session.autosaver.relink(Path(name))


def models(window: "Window") -> None:
    from trusviewer.gui.dialogs.models_dialog import ModelsDialog  # It brings the HTTP client.

    ModelsDialog(window, window.session).open()


def author(window: "Window") -> None:
    old = window.session.settings.author_name
    name, agreed = QInputDialog.getText(
        window, "Author", "The name that is kept with each edit:", text=old
    )
    if agreed:
        window.session.change_settings(author=name.strip())


def calibrate(window: "Window") -> None:
    case = window.session.current
    if case is None or case.image is None:
        return
    line = None
    for pane in [*window.view.panes, window.view.active_pane]:
        for start, end, _ in pane.calipers():
            plane = pane.canvas.plane
            steps = dict(zip((plane.across, plane.down), pane.canvas.step, strict=True))
            line = DrawnLine(math.dist(start, end), steps) if start != end else line
    dialog = CalibrateDialog(window, window.session, case, case.image, line)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def may_lose_edits(window: "Window") -> bool:
    count = len(window.session.autosaver.failed)
    return _discards(
        window, "Unsaved edits", f"The edits to {count} case(s) could not be saved. Discard them?"
    )


def _discards(window: "Window", title: str, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    answer = QMessageBox.question(
        window, title, question, buttons.Discard | buttons.Cancel, buttons.Cancel
    )
    return answer == buttons.Discard
