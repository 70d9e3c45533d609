"""An addition that waits for the user's answers or agreement. Call from the GUI thread only."""

from collections.abc import Callable, Iterable
from copy import deepcopy

from psygnal import Signal

from trusviewer.domain.progress import Progress
from trusviewer.session.loading.opening import Read
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.study.plan import Answers, Ask, Plan
from trusviewer.study.study import Outcome, Study


class PendingAddition:
    changed = Signal()
    """Emitted when the plan, the error or `busy` changes."""
    finished = Signal()

    def __init__(
        self,
        tasks: Tasks,
        study: Study,
        read: Read,
        plan: Plan,
        author: str,
        added: Callable[[Outcome], None],
    ) -> None:
        self._tasks, self._study, self._read = tasks, study, read
        self._author, self._added = author, added
        self.plan, self.answers, self.error = plan, Answers(), ""
        self._task: Task | None = None
        self.committing = False

    @property
    def busy(self) -> bool:
        return self._task is not None and self._task.active

    def answer(self, kind: Ask, subjects: Iterable[str], answer: str) -> None:
        """Answer some questions of one kind, and plan again. An empty answer withdraws one."""
        self.answers.given |= {(kind, subject): answer for subject in subjects}
        self.replan()

    def replan(self) -> None:
        """Plan the addition again after `answers` has changed. Nothing is written."""
        if not self.committing:
            self._run(agreed=lambda plan: False)

    def commit(self) -> None:
        """Write the addition, unless the study has changed so that its effects would differ."""
        shown, self.committing = self.plan.changes, True
        self._run(agreed=lambda plan: plan.changes == shown)

    def _run(self, agreed: Callable[[Plan], bool]) -> None:
        answers = deepcopy(self.answers)

        def work(_: Progress) -> Outcome:
            make = lambda contents: self._read.plan(contents, answers)  # noqa: E731
            return self._study.change(make, self._author, agreed)

        def done(outcome: Outcome) -> None:
            self.plan, self.committing = outcome.plan, False
            if outcome.applied:
                self.finished.emit()
                self._added(outcome)
            else:
                self.changed.emit()

        def failed(message: str) -> None:
            self.error, self.committing = message, False
            self.changed.emit()

        if self._task:
            self._task.cancel()
        self.error, self._task = "", self._tasks.start(WorkerQueue.SAVE, "", work, done, failed)
        self.changed.emit()
