"""Asks for the reader's name, and whether the work done under no name is theirs."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.domain.readers import CONSENSUS, EVERYONE, checked_name
from trusviewer.gui.widgets.controls import button, fill_column, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.editing import reviewing
from trusviewer.session.loading.changes import read_study
from trusviewer.session.readers import actions
from trusviewer.session.session import Session
from trusviewer.session.wording import sentence
from trusviewer.study.renaming import Work
from trusviewer.study.study import Study

_WHY = (
    "Outlines, needles, PRI-MUS scores and sign-offs are kept under this name. Each reader sees "
    "only their own, until they ask to compare."
)


class NameDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        known: list[str],
        unnamed: Work,
        question: str,
        then: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Reader")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._known, self._then = session, known, then
        self.name = QComboBox(editable=True)
        self.name.addItems(known)
        self.name.setCompleter(None)  # type: ignore[arg-type]  # Ann must not become Anna.
        self.name.setEditText(session.settings.author)
        counts = (
            (len(unnamed.image_ids), "image", "images"),
            (len(unnamed.statement_ids), "entry", "entries"),
        )
        work = " and ".join(count_of(*each) for each in counts if each[0])
        self.claim = QCheckBox(f"The work done here under no name is mine: {work}")
        self.claim.setChecked(bool(unnamed) and not session.settings.author)
        self.problem = Text(role="warning")
        self.ok, cancel = button("OK", self._take), button("Cancel", self.reject)
        self.ok.setDefault(True)
        parts = Text(question, "strong"), Text(_WHY, "quiet"), self.name, self.claim, self.problem
        fill_column(self, *parts, line_of(None, self.ok, cancel), margins=(12, 12, 12, 12))
        self.claim.setVisible(bool(unnamed))
        self.setMinimumWidth(460)
        self.name.setFocus()

    def _take(self) -> None:
        try:
            name = checked_name(self.name.currentText(), self._known)
        except TrusError as error:
            self.problem.say(sentence(str(error)))
            return
        self.accept()
        actions.name_reader(self._session, name, self.claim.isChecked(), self._then)


def ask_name(
    window: QWidget,
    session: Session,
    question: str = "Who is reading?",
    then: Callable[[], object] = lambda: None,
) -> None:
    authors = actions.own_authors(session)

    def read(study: Study) -> tuple[list[str], Work]:
        known = [name for name in study.readers() if name not in (EVERYONE, CONSENSUS)]
        return known, study.unnamed_work(authors)

    read_study(
        session, read, lambda found: NameDialog(window, session, *found, question, then).open()
    )


def with_name(window: QWidget, session: Session, question: str, then: Callable[[], object]) -> None:
    """Do something that goes on record under a person's name, asking for that name if need be."""
    if session.settings.author:
        then()
    else:
        ask_name(window, session, question, then)


def sign_off(window: QWidget, session: Session) -> None:
    """Giving a name opens the case again. It is signed only if it then shows the same work."""
    session.finish_edits()
    if session.reader.take_refusals():
        session.report_error(
            "A sign-off was stopped by an entry that was refused. Check the values before signing"
        )
        return
    if (biopsy := session.worklist.biopsy) is None:
        return
    shown = biopsy.key, [case.last_edit for case in biopsy.cases]

    def sign() -> None:
        now = session.worklist.biopsy
        if now and not now.hidden and (now.key, [case.last_edit for case in now.cases]) == shown:
            reviewing.sign_off(session)
        else:
            session.report_error(
                f"Not signed off: {session.settings.author}'s own reading is on show now. Check "
                "it, and sign off again"
            )

    whose = f"patient {biopsy.patient}" if biopsy.patient else biopsy.main.title
    with_name(window, session, f"Who is signing off {whose}?", sign)


def adjudicate(window: QWidget, session: Session) -> None:
    on = not session.adjudicating
    with_name(window, session, "Who is adjudicating?", lambda: actions.adjudicate(session, on))
