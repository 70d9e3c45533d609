"""The way to a model's doubts about its outline, and its offer of planes."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from trusviewer.gui.widgets.controls import button_for, fill_column, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.case import Case
from trusviewer.session.view import uncertainty
from trusviewer.session.view.display import Display


class UncertaintyBox(QWidget):
    def __init__(self, display: Display, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._display = display
        self.advice = Text(role="quiet")
        self.overlay = button_for("Uncertainty", actions["uncertainty"])
        self.overlay.setCheckable(True)
        self.step = button_for("Next doubtful slice", actions["doubtful"])
        fill_column(self, self.advice, row_of(self.overlay, self.step), spacing=2)

    def show_case(self, case: Case | None) -> None:
        self.advice.say(uncertainty.advice(case) if case else "")
        self.setVisible(bool(self.advice.text()))
        self.overlay.setChecked(self._display.uncertainty)


class PlanesOffer(QWidget):
    """Offers to arrange the planes as the model found them, while that is more than is known."""

    def __init__(self, arrange: QAction) -> None:
        super().__init__()
        self.text, self.button = Text(), button_for("Arrange the planes that way", arrange)
        self.button.setToolTip("Base and apex, and left and right, will be shown as unknown")
        fill_column(self, self.text, self.button, margins=(6, 2, 6, 6))
        self.hide()

    def show_case(self, case: Case | None) -> None:
        self.text.say(uncertainty.offer(case) if case else "")
        self.setVisible(bool(self.text.text()))
