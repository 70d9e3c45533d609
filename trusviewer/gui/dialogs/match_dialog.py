"""Asks which of a table's cores each needle is that was drawn before the table came."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QWidget

from trusviewer.gui.widgets.controls import (
    Choice,
    button,
    fill_column,
    line_of,
    resize_within_screen,
    scrolling,
)
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.case import Case
from trusviewer.session.editing import matching
from trusviewer.session.session import Session

_OTHER_ANSWERS = ("Decide later", "A core that the table lacks")
_EXPLANATION = (
    "These were drawn before the table listed its cores, and are not counted until you say which "
    "is which. A matched core takes the needle and your entries."
)


class MatchDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, case: Case) -> None:
        super().__init__(parent)
        self.setWindowTitle("Match the drawn cores")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        assert case.biopsy is not None
        self._session, self._case = session, case
        drawn, listed = case.biopsy.said.unmatched(), matching.free_cores(case)
        self._keys = [core.key for core in listed]
        numbers = {key: number for number, key in enumerate(case.biopsy.cores, 1)}
        rows = [f"Core {numbers[core.key]}  {core.site_in_words}".strip() for core in listed]
        by_site = matching.matches_by_site(drawn, listed)
        form = QFormLayout(page := QWidget())
        self.choices: dict[str, Choice] = {}
        for core in drawn:
            choice = self.choices[core.key] = Choice(characters=28)
            choice.addItems([*_OTHER_ANSWERS, *rows])
            if core.key in by_site:
                choice.setCurrentIndex(len(_OTHER_ANSWERS) + self._keys.index(by_site[core.key]))
            name = QLabel(f"{core.key}  {core.site_in_words}".strip())
            name.setTextFormat(Qt.TextFormat.PlainText)
            form.addRow(name, choice)
        self.in_order = button("They were drawn in the table's order", self._take_in_order)
        self.in_order.setEnabled(len(drawn) == len(listed))
        self.confirm, self.problem = button("Match", self._match), Text(role="warning")
        self.confirm.setProperty("role", "primary")
        self.confirm.setDefault(True)
        ending = line_of(self.in_order, None, button("Cancel", self.reject), self.confirm)
        table = scrolling(page)
        parts = Text(_EXPLANATION), table, self.problem, ending
        fill_column(self, *parts, margins=(12, 10, 12, 10), stretch=table)
        resize_within_screen(self, 560, 150 + 36 * len(drawn))

    def _take_in_order(self) -> None:
        for index, choice in enumerate(self.choices.values(), len(_OTHER_ANSWERS)):
            choice.setCurrentIndex(index)

    def _match(self) -> None:
        answers = [None, None, *self._keys]
        chosen = {key: choice.currentIndex() for key, choice in self.choices.items()}
        matches = {key: answers[index] for key, index in chosen.items() if index}
        taken = list(filter(None, matches.values()))
        if len(set(taken)) < len(taken):
            self.problem.say("Two needles cannot be one core")
            return
        if matching.can_match(self._case):
            matching.match(self._session, self._case, matches)
        self.accept()


def match_drawn_cores(parent: QWidget, session: Session) -> None:
    if case := session.worklist.current:
        MatchDialog(parent, session, case).open()
