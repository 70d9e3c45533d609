"""The model's confidence in its outline, the way to its doubts, and its offer of planes."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QVBoxLayout, QWidget

from trusviewer.gui.widgets.controls import button_for, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.case import Case
from trusviewer.session.view import uncertainty
from trusviewer.session.view.display import Display


class AppraisalBox(QWidget):
    def __init__(self, display: Display, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._display = display
        self.confidence, self.meaning = Text(role="strong"), Text(role="quiet")
        self.overlay = button_for("Uncertainty", actions["uncertainty"])
        self.overlay.setCheckable(True)
        self.step = button_for("Next doubtful slice", actions["doubtful"])
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        for widget in (self.confidence, self.meaning, row_of(self.overlay, self.step)):
            column.addWidget(widget)

    def show_case(self, case: Case | None) -> None:
        self.confidence.say(uncertainty.confidence(case) if case else "")
        self.setVisible(bool(self.confidence.text()))
        if case and self.confidence.text():
            edited = uncertainty.edited(case)
            self.confidence.set_role("quiet" if edited else "strong")
            self.meaning.say("" if edited else uncertainty.CONFIDENCE_MEANS)
            self.overlay.setChecked(self._display.uncertainty)


class PlanesOffer(QWidget):
    """Shown for as long as the model knows more of how they lie than is shown."""

    def __init__(self, arrange: QAction) -> None:
        super().__init__()
        self.text, self.button = Text(), button_for("Arrange the planes that way", arrange)
        self.button.setToolTip("Base and apex, and left and right, will be shown as unknown")
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 2, 6, 6)
        column.addWidget(self.text)
        column.addWidget(self.button)
        self.hide()

    def show_case(self, case: Case | None) -> None:
        self.text.say(uncertainty.offer(case) if case else "")
        self.setVisible(bool(self.text.text()))
