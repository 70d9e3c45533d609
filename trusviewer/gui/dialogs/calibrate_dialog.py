"""Asks for a pixel size: typed, or from the true length of a line drawn with the ruler."""

from dataclasses import dataclass

from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM, Frame
from trusviewer.domain.volume import Volume
from trusviewer.formats.choices import parse_spacing
from trusviewer.formats.images.slices import could_be_slices
from trusviewer.gui.widgets.theme import Text
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.editing import calibration
from trusviewer.session.session import Session
from trusviewer.session.view.planes import planes_for


@dataclass(frozen=True)
class DrawnLine:
    length: float
    """The line's length, in the units that the pane draws in."""
    steps: dict[int, float]
    """A pixel's drawn size along each of the two file axes in the line's plane."""


class CalibrateDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        case: Case,
        image: Volume | Frame,
        line: DrawnLine | None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Calibrate")
        self.setMinimumWidth(400)
        self._session, self._case, self._image, self._line = session, case, image, line
        if isinstance(image, Volume):
            planes = sorted(planes_for(image.orientation), key=lambda plane: plane.normal)
            names = [f"{plane.title}: between slices, mm" for plane in planes]
        else:
            names = ["Pixel width, mm", "Pixel height, mm"][:: -1 if image.depth_first else 1]
        form = QFormLayout(self)
        form.addRow(Text(wording.geometry(image), "quiet"))
        self.fields = [QLineEdit() for _ in names]
        for axis, (name, field) in enumerate(zip(names, self.fields, strict=True)):
            field.setText(f"{image.grid.spacing_mm[axis]:.7g}" if image.grid.spacing_mm else "")
            form.addRow(name, field)
        self.slices = QCheckBox("Its frames are parallel slices: open it as a volume")
        self.slice_step = QLineEdit()
        if isinstance(image, Frame) and could_be_slices(image) and not case.sweep:
            if image.slice_grid:
                self.slice_step.setText(f"{image.slice_grid.step_xyz[2]:.7g}")
            self.slice_step.setEnabled(False)
            self.slices.toggled.connect(self.slice_step.setEnabled)
            form.addRow(self.slices)
            form.addRow("Between slices, mm", self.slice_step)

        self.length = QLineEdit()
        self.length.textEdited.connect(self._fill_from_line)
        if (
            isinstance(image, Frame) and image.is_rf
        ):  # Its two scales are unrelated, so no line fixes both.
            self.standard = QPushButton(
                "Use the micro-ultrasound frame: 46.08 mm by 28 mm", autoDefault=False
            )
            self.standard.clicked.connect(self._fill_standard)
            form.addRow(self.standard)
        elif line:
            form.addRow("Or the ruler's true length, mm", self.length)
        else:
            form.addRow(
                Text("Or draw a known length with the ruler (M), and come back here.", "quiet")
            )
        self.error = Text(role="warning")
        form.addRow(self.error)

        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self._apply)
        self.buttons.rejected.connect(self.reject)
        if case.loaded and case.loaded.chosen and case.loaded.chosen.spacing_mm:
            self.buttons.addButton(
                "Use the file's", QDialogButtonBox.ButtonRole.ResetRole
            ).clicked.connect(self._forget)
        form.addRow(self.buttons)

    def _fill_from_line(self, text: str) -> None:
        try:
            (true_mm,) = parse_spacing(text.replace(",", "."))
        except (TrusError, ValueError):
            return
        for axis, step in self._line.steps.items() if self._line else ():
            self.fields[axis].setText(f"{step * true_mm / self._line.length:.5g}")  # type: ignore[union-attr]

    def _fill_standard(self) -> None:
        assert isinstance(self._image, Frame)
        sides = zip(MICRO_SPACING_MM, MICRO_SHAPE[::-1], self._image.shape[::-1], strict=True)
        spacing = [step * standard / count for step, standard, count in sides]
        for field, step in zip(
            self.fields, spacing[:: -1 if self._image.depth_first else 1], strict=True
        ):
            field.setText(f"{step:.7g}")

    def _apply(self) -> None:
        fields = [*self.fields, self.slice_step] if self.slices.isChecked() else self.fields
        self._set([field.text().replace(",", ".").strip() for field in fields])

    def _forget(self) -> None:
        self._set([])

    def _set(self, texts: list[str]) -> None:
        """Apply the pixel size. With no sizes given, the file's own apply again."""
        try:
            if not all(texts):
                raise TrusError("each box needs a size")
            spacing_mm = parse_spacing(",".join(texts)) if texts else None
            stored = self._case.loaded and self._case.loaded.stored
            if spacing_mm and self._case.sweep and isinstance(stored, Volume):
                spacing_mm += stored.grid.step_xyz[2:]  # A stack needs three, and uses two.
            calibration.set_spacing(self._session, self._case, spacing_mm)
        except TrusError as error:
            self.error.say(wording.sentence(str(error)))
        else:
            self.accept()
