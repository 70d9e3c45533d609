"""Asks how a cine's or a stack's frames lie in 3D, and for the probe's radius."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QRadioButton,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.formats.choices import UserCalibration
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.formats.sweeps.site_radius import site_radius_mm
from trusviewer.gui.widgets.controls import Choice, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.editing import calibration
from trusviewer.session.session import Session

_EDGES = {None: "Not stated: taken as the bottom", False: "The bottom", True: "The top"}
_RADIUS_MATTERS = (
    "The radius runs from the probe's axis to its face. Published values for the ExactVu probe are "
    "12.5 and 15 mm, which give gland volumes nearly a tenth apart."
)


class SweepDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, case: Case) -> None:
        super().__init__(parent)
        assert case.loaded is not None
        self.setWindowTitle("Sweep")
        self.setMinimumWidth(440)
        self._session, self._case, stored = session, case, case.loaded.stored
        self._chosen = (case.loaded.chosen or UserCalibration()).sweep
        self._file_is_fan = isinstance(stored, Frame) and stored.is_fan
        self.as_file = QRadioButton(
            "A fan, at the angles in its file" if self._file_is_fan else "Not a sweep"
        )
        self.header = QRadioButton("A fan: the positions in its header are degrees")
        self.fan = QRadioButton("A fan, in equal steps")
        self.stepper = QRadioButton("A stepper's parallel series")
        self.first, self.last = (QLineEdit(placeholderText=each) for each in ("First", "Last"))
        self.step, self.radius = QLineEdit(), QLineEdit()
        self.probe_edge = Choice()
        self.probe_edge.addItems(list(_EDGES.values()))
        self.for_all = QCheckBox("Use this radius for every sweep that has no work on it yet")
        self.error = Text(role="warning")
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self._apply)
        self.buttons.rejected.connect(self.reject)

        form = QFormLayout(self)
        for widget in (Text("Its frames are:", "strong"), self.as_file, self.header, self.fan):
            form.addRow(widget)
        form.addRow("First and last angle, degrees", row_of(self.first, self.last))
        form.addRow(self.stepper)
        form.addRow("Between frames, mm", self.step)
        form.addRow(Text("The probe of a fan", "heading"))
        form.addRow("Where it is in each frame", self.probe_edge)
        form.addRow("Radius, mm", self.radius)
        for part in (Text(_RADIUS_MATTERS, "quiet"), self.for_all, self.error):
            form.addRow(part)
        form.addRow(self.buttons)
        has_positions = isinstance(stored, Frame) and bool(stored.positions)
        in_header = has_positions or self._chosen.angles_deg == "header"
        form.setRowVisible(self.header, in_header and not self._file_is_fan)
        self._fill()
        for button in (self.as_file, self.header, self.fan, self.stepper):
            button.toggled.connect(self._enable)
        self._enable()

    def _fill(self) -> None:
        chosen, sweep = self._chosen, self._case.sweep
        self.as_file.setChecked(True)
        if isinstance(chosen.angles_deg, tuple):
            self.fan.setChecked(True)
            for field, angle in zip((self.first, self.last), chosen.angles_deg, strict=True):
                field.setText(f"{angle:.10g}")
        elif chosen.step_mm:
            self.stepper.setChecked(True)
            self.step.setText(f"{chosen.step_mm:.10g}")
        elif chosen.declared and not self._file_is_fan:
            self.header.setChecked(True)
        radius = sweep.geometry.probe_radius_mm if sweep else chosen.probe_radius_mm
        self.radius.setText(f"{site_radius_mm() if radius is None else radius:.10g}")
        self.probe_edge.setCurrentText(_EDGES[chosen.probe_at_top])

    @property
    def _is_fan(self) -> bool:
        return self._file_is_fan if self.as_file.isChecked() else not self.stepper.isChecked()

    def _enable(self) -> None:
        for field in (self.first, self.last):
            field.setEnabled(self.fan.isChecked())
        self.step.setEnabled(self.stepper.isChecked())
        for widget in (self.radius, self.for_all, self.probe_edge):
            widget.setEnabled(self._is_fan)

    def _choices(self) -> SweepChoices:
        chosen = SweepChoices(angles_deg=None, step_mm=None)
        if self.fan.isChecked():
            angles = _number(self.first, "first angle"), _number(self.last, "last angle")
            chosen = SweepChoices(angles_deg=angles)
        elif self.header.isChecked():
            chosen = SweepChoices(angles_deg="header")
        elif self.stepper.isChecked():
            chosen = SweepChoices(step_mm=_number(self.step, "distance between frames"))
        if not self._is_fan:
            return chosen
        radius, at_top = (
            _number(self.radius, "radius"),
            list(_EDGES)[self.probe_edge.currentIndex()],
        )
        return chosen.model_copy(update={"probe_radius_mm": radius, "probe_at_top": at_top})

    def _apply(self) -> None:
        try:
            for_all = self._is_fan and self.for_all.isChecked()
            calibration.set_sweep(self._session, self._case, self._choices(), for_all)
        except TrusError as error:
            self.error.say(wording.sentence(str(error)))
        else:
            self.accept()


def _number(field: QLineEdit, name: str) -> float:
    if not field.text().strip():
        raise TrusError(f"enter the {name}")
    try:
        return float(field.text().replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError as error:
        raise TrusError(f"the {name} must be a number") from error


def ask_about_sweep(window: QWidget, session: Session) -> None:
    if (case := session.current) is None:
        return
    try:
        dialog = SweepDialog(window, session, case)
    except TrusError as error:
        session.report_error(str(error))
        return
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
