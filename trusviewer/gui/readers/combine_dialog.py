"""Shows what combining another study with this one would do, and asks about its conflicts."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLabel, QLineEdit, QScrollArea, QWidget

from trusviewer.domain.plurals import count_of
from trusviewer.gui.widgets.controls import (
    Choice,
    button,
    fill_column,
    line_of,
    resize_within_screen,
)
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.wording import sentence
from trusviewer.study.combining.combination import Combination, Conflict
from trusviewer.study.combining.combine import Combiner

_SHOWN_CONFLICTS = 40
_SAFE = "The other study is only read, and a copy of this one is kept as it is now."


class CombineDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, other: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Combine studies")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._combiner = session, Combiner(session.study, other)
        self._answers: dict[str, str] = {}
        self.summary, self.problem = Text(), Text(role="warning")
        self.reader = QLineEdit(placeholderText="Leave it unnamed")
        self.reader.editingFinished.connect(self._renamed)
        self.choices: list[Choice] = []
        self._questions = QScrollArea(widgetResizable=True)
        self._questions.setFrameShape(QScrollArea.Shape.NoFrame)
        self.for_all = button("Answer the rest alike", self._answer_all)
        self.combine = button("Combine", partial(self._run, dry_run=False))
        cancel = button("Cancel", self.reject)
        for each in (self.for_all, self.combine, cancel):
            each.setAutoDefault(False)
        fill_column(
            self,
            Text(f"Bring {other.name} into {session.study.path.name}", "strong"),
            Text(_SAFE, "quiet"),
            line_of(QLabel("Its unnamed work was done by"), self.reader),
            self.summary,
            self.problem,
            self._questions,
            line_of(self.for_all, None, self.combine, cancel),
            margins=(12, 12, 12, 12),
            stretch=self._questions,
        )
        resize_within_screen(self, 720, 480)
        self._run(dry_run=True)
        self.finished.connect(lambda _: self._task.cancel())

    def _renamed(self) -> None:
        if self.reader.isModified():
            self.reader.setModified(False)
            self._run(dry_run=True)

    def _run(self, dry_run: bool) -> None:
        """Queue it behind the saves, so that it sees every edit and no edit comes between."""
        work = partial(self._combiner.run, dict(self._answers), self.reader.text() or None, dry_run)
        self.setEnabled(False)
        self._session.finish_edits()
        self._task = self._session.tasks.start(
            WorkerQueue.SAVE, "Matching the images", work, self._show, self._failed
        )
        self._writing = not dry_run

    def reject(self) -> None:
        if not (self._writing and self._task.active):
            super().reject()

    def _failed(self, message: str) -> None:
        self.setEnabled(True)
        self.combine.setEnabled(False)
        self.problem.say(sentence(message))

    def _show(self, plan: Combination) -> None:
        if plan.backup:
            self._finish(plan, plan.backup)
            return
        self.setEnabled(True)
        nothing = "This study holds all of it already."
        self.summary.setText("\n".join(plan.changes + plan.notes) or nothing)
        waiting = len(plan.unsettled)
        self.problem.say(f"{count_of(waiting, 'conflict')} to settle first" if waiting else "")
        self.combine.setEnabled(bool(plan.changes) and not waiting)
        self.for_all.setVisible(len(plan.conflicts) > 1)
        self.for_all.setEnabled(bool(waiting) and any(self._answers))
        many = len(plan.conflicts) > _SHOWN_CONFLICTS
        self._list((plan.unsettled if many else plan.conflicts)[:_SHOWN_CONFLICTS])

    def _list(self, conflicts: list[Conflict]) -> None:
        parts: list[QWidget] = []
        self.choices, place = [], self._questions.verticalScrollBar().value()
        for conflict in conflicts:
            self.choices.append(choice := Choice(30))
            answers = list(conflict.answers)
            choice.setPlaceholderText("Choose")
            given = answers.index(conflict.given) if conflict.given else -1
            choice.offer([sentence(each) for each in conflict.answers.values()], given)
            choice.activated.connect(partial(self._answer, conflict))
            blinded = self._session.settings.blinded and conflict.shows_pathology
            hidden = f"{conflict.subject}: the entries differ. Blinded reading hides them."
            parts += [Text(hidden if blinded else conflict.text), choice]
        gap = QWidget()
        self._questions.setWidget(fill_column(QWidget(), *parts, gap, spacing=4, stretch=gap))
        self._questions.verticalScrollBar().setValue(place)

    def _answer(self, conflict: Conflict, index: int) -> None:
        self._answers.pop(conflict.subject, None)  # The latest answer comes last.
        self._answers[conflict.subject] = list(conflict.answers)[index]
        self._run(dry_run=True)

    def _answer_all(self) -> None:
        if given := [answer for subject, answer in self._answers.items() if subject]:
            self._answers[""] = given[-1]
            self._run(dry_run=True)

    def _finish(self, plan: Combination, backup: Path) -> None:
        session = self._session
        self.accept()

        def list_all() -> None:
            FileOpener(session).open([session.study.path], tell)

        def tell() -> None:
            session.noted.emit(f"Combined. The study as it was is in {backup.name}")

        session.show_as(session.study.reader or "", list_all)
        if plan.notes:
            session.problems.emit(plan.notes)


def combine(window: QWidget, session: Session) -> None:
    if session.autosaver.failed:
        session.report_error("Some edits are not saved. Save or discard them first")
    elif name := QFileDialog.getOpenFileName(window, "The study to bring in", "", "Study (*.trus)")[
        0
    ]:
        CombineDialog(window, session, Path(name)).open()
