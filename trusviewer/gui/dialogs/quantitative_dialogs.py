"""Asks for the reference phantom and what is known of it; and saves the map on show."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.formats.value_maps import write_map
from trusviewer.gui.dialogs.file_dialogs import ask_to_write
from trusviewer.gui.widgets.controls import button, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.rf.qus.parameters import QusOptions
from trusviewer.session.quantitative.maps import Setup, without_option_names
from trusviewer.session.session import Session
from trusviewer.session.tasks import Task, WorkerQueue

_ABOUT = (
    "A uniform phantom, scanned as RF with the same probe, depth, focus and gain as the frames. "
    "The files do not record the gain, so it cannot be checked."
)
_FOR_SCATTERERS = {
    "attenuation_db_cm_mhz": ("Tissue's attenuation, dB/cm/MHz", ["not known"]),
    "phantom_attenuation_db_cm_mhz": ("Phantom's attenuation, dB/cm/MHz", ["not known"]),
    "phantom_diameter_um": ("Phantom's scatterer diameter, µm", ["not known; 0 is Rayleigh"]),
    "phantom_concentration_db": ("Phantom's concentration, dB re 1/mm³", ["not known"]),
}
_OPTIONAL = {
    "band_mhz": ("Band, MHz", ["lowest", "highest"]),
    "window_mm": ("Window's depth and width, mm", ["2", "3"]),
    "sampling_rate_mhz": ("Sampling rate, MHz", ["from the file"]),
    "sound_speed_m_s": ("Speed of sound, m/s", ["1540"]),
}
"""For each field of `QusOptions`: its label, and the hint in each of its boxes."""
_MAPS = ("NRRD map (*.nrrd)", "NIfTI map (*.nii.gz)", "MetaImage map (*.mha)")


class PhantomDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Reference phantom")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self._session, self._form = session, QFormLayout(self)
        self._reading: Task | None = None
        self.fields: dict[str, list[QLineEdit]] = {}
        setup = session.quantitative.setup
        self._form.addRow(Text(_ABOUT, "quiet"))
        self.phantom = self._file_row("Phantom's RF", setup.phantom_path)
        self._form.addRow(Text("For scatterer diameter and concentration", "heading"))
        self._number_rows(_FOR_SCATTERERS, setup.options)
        self.table = self._file_row("Or its table of backscatter", setup.table_path)
        self._form.addRow(Text("Optional", "heading"))
        self._number_rows(_OPTIONAL, setup.options)
        self.problem, kinds = Text(role="warning"), QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self._apply)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(self._stop_reading)
        self._form.addRow(self.problem)
        self._form.addRow(self.buttons)

    def _file_row(self, label: str, path: Path | None) -> QLineEdit:
        field = QLineEdit(str(path or ""))

        def browse() -> None:
            field.setText(QFileDialog.getOpenFileName(self, label)[0] or field.text())

        choose = button("Choose…", browse)
        choose.setAutoDefault(False)
        self._form.addRow(label, line_of(field, choose, stretch=field))
        return field

    def _number_rows(self, rows: dict[str, tuple[str, list[str]]], options: QusOptions) -> None:
        for name, (label, hints) in rows.items():
            boxes = self.fields[name] = [QLineEdit(placeholderText=hint) for hint in hints]
            if (value := getattr(options, name)) is not None:
                for box, number in zip(boxes, value if len(boxes) > 1 else [value], strict=True):
                    box.setText(f"{number:g}")
            self._form.addRow(label, line_of(*boxes))

    def _options(self) -> QusOptions:
        given: dict[str, Any] = {}
        for name, (label, _) in (_FOR_SCATTERERS | _OPTIONAL).items():
            texts = [box.text().strip().replace(",", ".") for box in self.fields[name]]
            if any(texts):
                try:
                    given[name] = tuple(map(float, texts)) if len(texts) > 1 else float(texts[0])
                except ValueError as error:
                    raise TrusError(f"{label}: each box needs a number") from error
        return QusOptions(**given)

    def _apply(self) -> None:
        try:
            options = self._options()
        except TrusError as error:
            self._refuse(str(error))
            return
        names = (field.text().strip() for field in (self.phantom, self.table))
        read = partial(Setup.read, options, *(Path(name) if name else None for name in names))
        self._stop_reading()
        self._reading = self._session.tasks.start(
            WorkerQueue.QUANTITATIVE,
            "Reading the phantom",
            lambda _: read(),
            self._use,
            self._refuse,
        )

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading.cancel()

    def _use(self, setup: Setup) -> None:
        self._session.quantitative.use(setup)
        self.accept()

    def _refuse(self, why: str) -> None:
        self.problem.say(without_option_names(why))


def choose_phantom(window: QWidget, session: Session) -> None:
    PhantomDialog(window, session).open()


def save_map(window: QWidget, session: Session) -> None:
    case, parameter = session.current, session.display.parameter
    if not (case and (frame := case.frame) and (shown := case.view.quantitative)):
        return
    name = f"{case.scan.export_name}-{parameter}.nrrd"
    if answer := ask_to_write(window, session, "Save the map", name, _MAPS):
        path, phantom = answer[0], session.quantitative.setup.phantom_path
        if phantom and path.resolve() == phantom.resolve():
            session.report_error(f"{path}: it is the phantom, and is never written to")
            return
        session.tasks.start(
            WorkerQueue.EXPORT,
            "Saving the map",
            lambda _: write_map(path, shown.map, frame),
            lambda _: session.noted.emit(f"Saved {path.name}"),
        )
