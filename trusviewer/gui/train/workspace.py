"""The Train workspace: a new job on the left, and the queue and the chosen job on the right."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QMessageBox,
    QSplitter,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from trusviewer.gui.train.job_view import JobView
from trusviewer.gui.train.new_job import NewJob
from trusviewer.gui.train.next_steps import AnalysisRequest, NextSteps
from trusviewer.gui.widgets.controls import button
from trusviewer.gui.widgets.theme import Text
from trusviewer.jobs import process
from trusviewer.jobs.history import State
from trusviewer.jobs.run import RunFolder
from trusviewer.session.session import Session
from trusviewer.session.training import training_runs
from trusviewer.session.training.job_watch import JobStatus
from trusviewer.session.training.jobs import Jobs
from trusviewer.session.wording import sentence


class TrainWorkspace(QSplitter):
    def __init__(
        self,
        session: Session,
        show_review: Callable[[], object],
        analyse: Callable[[AnalysisRequest], None],
    ) -> None:
        super().__init__(childrenCollapsible=False)
        self.jobs = Jobs(session)
        self._chosen: RunFolder | None = None
        self.new_job, self.next_steps = NewJob(session), NextSteps(session, show_review, analyse)
        self.view, self.problem = JobView(self.next_steps), Text(role="warning")
        self.queue = QTreeWidget()
        self.queue.setRootIsDecorated(False)
        self.queue.setHeaderLabels(["Job", "Recipe", "State"])
        self.queue.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.queue.setFixedHeight(104)
        self.stop = button("Stop", lambda: self._do("", process.stop))
        self.resume = button("Resume", lambda: self._do("Resuming", training_runs.resume))
        self.remove = button("Remove…", self._ask_to_remove)
        self._empty = Text("Jobs appear here. They go on when the window is closed.", "welcome")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._lay_out()

        for refused in (self.jobs.refused, self.next_steps.refused):
            refused.connect(lambda why: self.problem.say(sentence(why)))
        self.jobs.changed.connect(self._refresh)
        self.new_job.started.connect(lambda run: self.jobs.look(lambda: self._choose(run)))
        self.queue.currentItemChanged.connect(
            lambda item: self._choose(self.jobs.listed[self.queue.indexOfTopLevelItem(item)].run)
        )
        self._clock = QTimer(self, interval=500)
        self._clock.timeout.connect(self._look_again)
        self.problem.say("")
        self._refresh()

    def _lay_out(self) -> None:
        right, top, buttons = QWidget(), QHBoxLayout(), QVBoxLayout()
        for each in (self.stop, self.resume, self.remove):
            buttons.addWidget(each)
        buttons.addStretch()
        top.addWidget(self.queue, 1)
        top.addLayout(buttons)
        column = QVBoxLayout(right)
        column.addLayout(top)
        column.addWidget(self.problem)
        column.addWidget(self._empty, 1)
        column.addWidget(self.view, 1)
        self.addWidget(self.new_job)
        self.addWidget(right)
        self.setStretchFactor(1, 1)
        self.setSizes([350, 1010])

    @property
    def job(self) -> JobStatus | None:
        """The chosen job, or else the newest."""
        listed = self.jobs.listed
        return next((job for job in listed if job.run == self._chosen), next(iter(listed), None))

    def showEvent(self, event: QShowEvent) -> None:
        self.jobs.look()
        self._clock.start()

    def _look_again(self) -> None:
        if not self.isVisible():
            self._clock.stop()
        elif not self.jobs.busy:
            self.jobs.look()

    def _choose(self, run: RunFolder) -> None:
        self._chosen = run
        self.problem.say("")
        self._refresh()

    def _refresh(self) -> None:
        job, listed = self.job, self.jobs.listed
        self._chosen = job.run if job else None
        with QSignalBlocker(self.queue):
            while self.queue.topLevelItemCount() > len(listed):
                self.queue.takeTopLevelItem(0)
            for row, each in enumerate(listed):
                item = self.queue.topLevelItem(row) or QTreeWidgetItem(self.queue)
                for column, text in enumerate(_cells(each)):
                    item.setText(column, text)
                if each is job and item is not self.queue.currentItem():
                    self.queue.setCurrentItem(item)
        state = job.state if job else None
        self.stop.setEnabled(bool(state and state.active))
        self.resume.setEnabled(state in (State.STOPPED, State.INTERRUPTED, State.FAILED))
        self.remove.setEnabled(bool(state and not state.active))
        self._empty.setVisible(job is None)
        self.view.setVisible(job is not None)
        if job:
            self.view.show_job(job)
            self.next_steps.show_job(job, self.jobs.rivals(job))

    def _do(self, label: str, action: Callable[[RunFolder], None]) -> None:
        self.problem.say("")
        if self.job:
            self.jobs.do(label, action, self.job)

    def _ask_to_remove(self) -> None:
        if (job := self.job) is None:
            return
        name, ours = job.run.path.name, training_runs.is_ours(job.run)
        if ours:
            copy = " and its copy of the study's images" if job.has_copy else ""
            question = f"Delete {name}, with its model{copy}? This cannot be undone."
        else:
            question = f"Take {name} and its model off the lists? Its folder stays as it is."
        box = QMessageBox(QMessageBox.Icon.Question, "Remove the job", question, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        answers = {"Delete the job" if ours else "Take it off": lambda: self.jobs.remove(job)}
        if job.has_copy:
            answers["Delete only the copy"] = lambda: self.jobs.do(
                "Deleting the copy", training_runs.remove_copy, job
            )
        for words, answer in answers.items():
            box.addButton(words, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(answer)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        box.open()


def _cells(job: JobStatus) -> tuple[str, str, str]:
    done = "" if job.fraction is None else f", {job.fraction:.0%}"
    recipe = job.request.recipe if job.request else "unreadable"
    return job.run.path.name, recipe, job.state.capitalize() + done
