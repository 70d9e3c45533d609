"""The window's questions to the user."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from trusviewer import __version__
from trusviewer.domain.errors import TrusError
from trusviewer.formats.sources import Source
from trusviewer.gui.calibrate_dialog import CalibrateDialog, DrawnLine
from trusviewer.session import outlines

if TYPE_CHECKING:
    from trusviewer.gui.window import Window

_ABOUT = f"""TRUS Viewer {__version__}
Research software. It is not a medical device, and is not for diagnosis or treatment.

Wheel or arrows: slice or frame
Left drag: window and level; in 3D, turn
Middle drag, or Shift + left drag: pan
Right drag, or Ctrl + wheel: zoom
Click, or Shift + move: crosshair
Double-click: maximise a pane

The menus show every key."""


def open_files(window: "Window") -> None:
    if names := QFileDialog.getOpenFileNames(window, "Open")[0]:
        window.open([Path(name) for name in names])


def open_folder(window: "Window") -> None:
    if name := QFileDialog.getExistingDirectory(window, "Open a folder"):
        window.open([Path(name)])


def open_outline(window: "Window") -> None:
    case = window.session.current
    if case and (name := QFileDialog.getOpenFileName(window, "Open a mask or surface")[0]):
        outlines.attach(window.session, case, Source(Path(name)))


def save_outline(window: "Window") -> None:
    if case := window.session.current:
        folder = case.entry.source.path.parent if case.entry.source else Path()
        kinds = "Masks (*.nii.gz *.nii *.nrrd *.mha)"
        start = str(folder / f"{case.entry.name}_mask.nii.gz")
        if name := QFileDialog.getSaveFileName(window, "Save the outline", start, kinds)[0]:
            outlines.save(window.session, case, Path(name))


def choose_model(window: "Window") -> None:
    if name := QFileDialog.getExistingDirectory(window, "Choose a run folder or a model folder"):
        try:
            window.session.use_model(Path(name))
        except TrusError as error:
            window.session.complain(str(error))


def calibrate(window: "Window") -> None:
    case = window.session.current
    if case is None or case.loaded is None or case.loaded.image is None:
        return
    line = None
    if case.frame and (ruler := window.frame_view.panes[0].ruler):
        line = DrawnLine(math.dist(*ruler), dict(enumerate(case.frame.step)))
    for pane in window.volume_view.panes if case.volume else ():
        if pane.ruler:
            steps = case.loaded.image.grid.step_xyz
            line = DrawnLine(
                math.dist(*pane.ruler), {a: steps[a] for a in (pane.plane.across, pane.plane.down)}
            )
    dialog = CalibrateDialog(
        window, window.session, case, case.loaded.image, line if line and line.length else None
    )
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def may_close(window: "Window") -> bool:
    count = sum(case.unsaved for case in window.session.cases)
    buttons = QMessageBox.StandardButton
    question = f"{count} accepted outline(s) have not been saved. Close anyway?"
    return not count or buttons.Discard == QMessageBox.question(
        window, "Unsaved outlines", question, buttons.Discard | buttons.Cancel, buttons.Cancel
    )


def about(window: "Window") -> None:
    QMessageBox.about(window, "TRUS Viewer", _ABOUT)
