"""The Train workspace: a new job on the left, and the queue and the chosen job on the right."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QSplitter,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.gui.theme import Text
from trusviewer.gui.train.job_view import JobView
from trusviewer.gui.train.new_job import NewJob
from trusviewer.gui.workspaces import REVIEW
from trusviewer.inference.library import known_runs
from trusviewer.jobs import process
from trusviewer.jobs.history import History, State
from trusviewer.jobs.run import RunFolder
from trusviewer.session import training

if TYPE_CHECKING:
    from trusviewer.gui.window import Window


class _Job(QTreeWidgetItem):
    def __init__(self, run: RunFolder) -> None:
        try:
            recipe = run.request().recipe
        except TrusError:
            recipe = "unreadable"
        super().__init__([run.path.name, recipe, ""])
        self.history, self.state = History(run), State.INTERRUPTED

    def follow(self) -> bool:
        """Return whether anything has happened."""
        fresh, before, self.state = self.history.read(), self.state, self.history.state
        done = self.history.progress.get("fraction") if self.state is State.RUNNING else None
        self.setText(2, self.state.capitalize() + ("" if done is None else f", {done:.0%}"))
        return bool(fresh) or before is not self.state


class Workspace(QSplitter):
    def __init__(self, window: "Window") -> None:
        super().__init__(childrenCollapsible=False)
        self._window = window
        self._jobs: dict[Path, _Job] = {}
        self.new_job, self.view, self.problem = (
            NewJob(window.session),
            JobView(),
            Text(role="warning"),
        )
        self.queue = QTreeWidget()
        self.queue.setRootIsDecorated(False)
        self.queue.setHeaderLabels(["Job", "Recipe", "State"])
        self.queue.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.queue.setFixedHeight(130)
        self.stop, self.resume, self.use = map(QPushButton, ("Stop", "Resume", "Use this model"))
        self.use.setProperty("role", "primary")
        self._empty = Text("Jobs appear here. They go on when the window is closed.", "welcome")
        self._lay_out()

        self.stop.clicked.connect(lambda: self._do(process.stop))
        self.resume.clicked.connect(lambda: self._do(training.resume))
        self.use.clicked.connect(lambda: self._do(self._use))
        self.new_job.started.connect(self._started)
        self.queue.currentItemChanged.connect(self._show_job)
        self._clock = QTimer(self, interval=500)
        self._clock.timeout.connect(self._poll)
        self._show_job()

    def _lay_out(self) -> None:
        right, top, buttons = QWidget(), QHBoxLayout(), QVBoxLayout()
        for button in (self.stop, self.resume, self.use):
            buttons.addWidget(button)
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

    def use_data(self, folder: Path) -> None:
        """Make a folder the data of the next job."""
        self.new_job.folder.setText(str(folder))
        self.new_job.from_folder.setChecked(True)

    @property
    def job(self) -> _Job | None:
        item = self.queue.currentItem()
        return item if isinstance(item, _Job) else None

    def showEvent(self, event: QShowEvent) -> None:
        self._poll()
        self._clock.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _poll(self) -> None:
        paths = known_runs()
        for gone in self._jobs.keys() - set(paths):
            self.queue.takeTopLevelItem(self.queue.indexOfTopLevelItem(self._jobs.pop(gone)))
        for path in paths:
            if path not in self._jobs:
                self._jobs[path] = _Job(RunFolder(path))
                self.queue.insertTopLevelItem(0, self._jobs[path])
            job = self._jobs[path]
            if job.follow() and job is self.job:
                self._show_job()
        if paths and self.job is None:
            self.queue.setCurrentItem(self._jobs[paths[-1]])

    def _started(self, run: RunFolder) -> None:
        self._poll()
        self.queue.setCurrentItem(self._jobs[run.path.resolve()])

    def _show_job(self) -> None:
        state = self.job.state if self.job else None
        self.problem.say("")
        self.stop.setEnabled(bool(state and state.active))
        self.resume.setEnabled(state in (State.STOPPED, State.INTERRUPTED, State.FAILED))
        self.use.setEnabled(state is State.FINISHED)
        self._empty.setVisible(self.job is None)
        self.view.setVisible(self.job is not None)
        if self.job:
            self.view.show_run(self.job.history, self.job.state)

    def _do(self, action: Callable[[RunFolder], None]) -> None:
        if self.job:
            try:
                action(self.job.history.run)
                self.job.follow()
                self._show_job()
            except TrusError as error:
                self.problem.say(str(error))

    def _use(self, run: RunFolder) -> None:
        self._window.session.models.use(run.model)
        self._window.workspaces.open(REVIEW)
