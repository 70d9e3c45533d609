"""Moves the open image, its biopsy or all of its patient's biopsies to another patient."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QRadioButton, QVBoxLayout, QWidget

from trusviewer.gui.widgets.controls import Choice, button, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.case import Case
from trusviewer.session.loading import changes
from trusviewer.session.session import Session
from trusviewer.study import moving, wording
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Plan
from trusviewer.study.study import Study


class MoveDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, case: Case, contents: Contents) -> None:
        super().__init__(parent)
        self.setWindowTitle("Move to another patient")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._contents, self._image = (
            session,
            contents,
            contents.images[case.scan.id or 0],
        )
        self._is_frame, self._owner = case.volume is None, contents.patient_of(self._image.biopsy)
        self.image = QRadioButton("This image alone")
        self.biopsy = QRadioButton("This biopsy, with its cores, images and entries")
        self.everything = QRadioButton(
            "All of this patient, to merge two patients or correct an id"
        )
        self.image.setEnabled(bool(case.entry.source or case.entry.outline))
        self.biopsy.setEnabled(bool(contents.listed_cores(self._image.biopsy)))
        self.everything.setEnabled(bool(self._owner.id))
        (self.image if self.image.isEnabled() else self.biopsy).setChecked(True)
        self.patient, self.into, self.core = (Choice(characters=30) for _ in range(3))
        self.patient.setEditable(True)
        self.patient.setCompleter(None)  # type: ignore[arg-type]  # It would turn 00 into 007.
        self.patient.addItems(sorted(each.name for each in contents.patients))
        self.patient.setEditText("")
        self.outcome, self.move_button = Text(role="warning"), button("Move", self._move)
        self.move_button.setProperty("role", "primary")
        self._form = QFormLayout()
        for label, choice in (
            ("To patient", self.patient),
            ("Biopsy", self.into),
            ("Core", self.core),
        ):
            self._form.addRow(label, choice)
        shown = (
            case.title if self.image.isEnabled() else wording.biopsy(contents, self._image.biopsy)
        )
        column = QVBoxLayout(self)
        column.addWidget(Text(f"Patient {self._owner.name or 'unknown'}: {shown}", "title"))
        for kind in (self.image, self.biopsy, self.everything):
            column.addWidget(kind)
            kind.toggled.connect(self._offer_biopsies)
        column.addLayout(self._form)
        column.addWidget(self.outcome, 1)
        column.addLayout(line_of(None, button("Cancel", self.reject), self.move_button))
        self.patient.editTextChanged.connect(self._offer_biopsies)
        self.into.currentIndexChanged.connect(self._offer_cores)
        self.resize(520, 300)
        self._offer_biopsies()
        self.patient.setFocus()

    @property
    def _name(self) -> str:
        return self.patient.currentText().strip()

    def _offer_biopsies(self) -> None:
        contents, name = self._contents, self._name
        patient = moving.find_patient(contents, name) if name else None
        self._biopsies = [
            each.id for each in contents.numbered_biopsies(patient.id if patient else None)
        ]
        names = [
            f"Biopsy {n} {wording.label(contents, each)}"
            for n, each in enumerate(self._biopsies, 1)
        ]
        self.into.offer(["None: a case by itself", *names], 1 if len(names) == 1 else 0)
        self._form.setRowVisible(self.into, self.image.isChecked())
        self._offer_cores()
        self.move_button.setEnabled(bool(name) or self.image.isChecked())
        if not name:
            self.outcome.setText(
                "With no patient, the image stands by itself." if self.image.isChecked() else ""
            )
        else:
            self.outcome.setText(
                "" if patient else f"{name} is not in this study, and will be a new patient."
            )

    def _offer_cores(self) -> None:
        index = self.into.currentIndex()
        self._into = self._biopsies[index - 1] if 0 < index <= len(self._biopsies) else None
        self._cores = self._contents.listed_cores(self._into) if self._into else []
        self.core.offer(["None", *(f"{core.name} {core.site}" for core in self._cores)], 0)
        self._form.setRowVisible(
            self.core, self.image.isChecked() and self._is_frame and bool(self._cores)
        )

    def _move(self) -> None:
        name, image, into, owner = self._name, self._image, self._into, self._owner
        core = (
            self._cores[self.core.currentIndex() - 1].key if self.core.currentIndex() > 0 else None
        )
        one_image, everything = self.image.isChecked(), self.everything.isChecked()

        def make(contents: Contents) -> Plan:
            if one_image:
                return moving.plan_image_move(contents, image.id, name, into, core)
            biopsies = (
                [each.id for each in contents.biopsies.of(owner.id)]
                if everything
                else [image.biopsy]
            )
            return moving.plan_biopsy_move(contents, biopsies, name)

        changes.change(self._session, make)
        self.accept()


def ask_where_to(parent: QWidget, session: Session) -> None:
    case = session.current

    def show(contents: Contents) -> None:
        if case and case.scan.id in contents.images:
            MoveDialog(parent, session, case, contents).open()
        else:
            session.report_error("The study does not hold this case")

    changes.read_study(session, Study.contents, show)
