"""Chooses an RF frame's quantitative map, and says what it rests on or why there is none."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from trusviewer.gui.widgets.controls import Choice, button_for, fill_column, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.rf.qus.parameters import Parameter
from trusviewer.session.case import Case
from trusviewer.session.session import Session

_CHOICES = (None, *Parameter)


class QuantitativeBox(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.parameter = Choice(characters=8)
        self.parameter.addItems([each.full_name if each else "None" for each in _CHOICES])
        self.parameter.activated.connect(
            lambda index: setattr(session.display, "parameter", _CHOICES[index])
        )
        self.phantom = button_for("Phantom…", actions["phantom"])
        self.refusal, self.figures, self.basis = Text(role="warning"), Text(), Text(role="quiet")
        choice = line_of(self.parameter, self.phantom, stretch=self.parameter)
        heading = Text("Quantitative map", "heading")
        fill_column(self, heading, choice, self.refusal, self.figures, self.basis, spacing=4)

    def show_case(self, case: Case | None) -> None:
        maps, parameter = self._session.quantitative, self._session.display.parameter
        self.setVisible(bool(case and case.frame and case.frame.is_rf))
        self.parameter.setCurrentIndex(_CHOICES.index(parameter))
        self.refusal.say(maps.refusal)
        figures = basis = ""
        if case and parameter and (shown := case.view.quantitative):
            found, path = shown.map, maps.setup.phantom_path
            figures = f"Median {found.text(found.median)}; {found.blank_share:.0%} blank"
            phantom = f" Phantom: {path.name}." if path and parameter.needs_phantom else ""
            basis = f"{found.basis}{phantom}"
        self.figures.say(figures)
        self.basis.say(basis)
