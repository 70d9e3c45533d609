"""The model's confidence in its outline, the way to its doubts, and its offer of planes."""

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
        self.confidence, self.meaning = Text(role="strong"), Text(role="quiet")
        self.overlay = button_for("Uncertainty", actions["uncertainty"])
        self.overlay.setCheckable(True)
        self.step = button_for("Next doubtful slice", actions["doubtful"])
        fill_column(self, self.confidence, self.meaning, row_of(self.overlay, self.step), spacing=2)

    def show_case(self, case: Case | None) -> None:
        self.confidence.say(uncertainty.confidence(case) if case else "")
        self.setVisible(bool(self.confidence.text()))
        if case and self.confidence.text():
            edited = uncertainty.edited(case)
            self.confidence.set_role("quiet" if edited else "strong")
            self.meaning.say("" if edited else uncertainty.CONFIDENCE_MEANS)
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
