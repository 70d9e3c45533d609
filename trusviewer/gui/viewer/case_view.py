"""What the volume view and the frame view share: they follow one case."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from trusviewer.session.case import Case
from trusviewer.session.session import Session


class CaseView(QWidget):
    position_changed = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._case: Case | None = None

    def show_case(self, case: Case | None) -> None:
        if case is not self._case:
            if self._case:
                self._case.view.moved.disconnect(self._moved)
            self._case = case
            if case:
                case.view.moved.connect(self._moved)
        self._refresh()

    def _turn_upright(self) -> None:
        if self._case and self._case.view.turns:
            self._case.view.turns.clear()
            self._refresh()

    def _moved(self) -> None:
        self._refresh()

    def _refresh(self) -> None:
        raise NotImplementedError
