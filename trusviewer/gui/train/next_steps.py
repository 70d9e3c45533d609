"""What a finished job leads to: its model in Review, its errors, or a comparison."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.evaluation.predictors import Predictor
from trusviewer.gui.widgets.controls import Choice, button, line_of
from trusviewer.jobs.history import State
from trusviewer.session.analysis.study_cohort import StudyCohort
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.training import training_runs
from trusviewer.session.training.job_watch import JobStatus

AnalysisRequest = tuple[Path | StudyCohort, list[Predictor]]


class NextSteps(QWidget):
    refused = Signal(str)

    def __init__(
        self,
        session: Session,
        show_review: Callable[[], object],
        analyse: Callable[[AnalysisRequest], None],
    ) -> None:
        super().__init__()
        self._session, self._show_review, self._show_analysis = session, show_review, analyse
        self._job: JobStatus | None = None
        self._rivals: list[str] = []
        self.use, self.rival = button("Use this model", self._use), Choice(30)
        self.errors = button("Find its errors", lambda: self._analyse([]))
        self.compare = button(
            "Compare it with", lambda: self._analyse([self._rivals[self.rival.currentIndex()]])
        )
        row = line_of(self.use, self.errors, self.compare, self.rival, None)
        row.setContentsMargins(0, 0, 0, 0)
        self.setLayout(row)

    def show_job(self, job: JobStatus, rivals: dict[str, str]) -> None:
        self.setVisible(job.state is State.FINISHED)
        if (job, list(rivals)) != (self._job, self._rivals):
            self._job, self._rivals = job, list(rivals)
            self.use.setText("Use it anyway" if job.warning else "Use this model")
            self.use.setProperty("role", "" if job.warning else "primary")
            self.use.style().polish(self.use)
            self.rival.offer(list(rivals.values()), 0)
            for widget in (self.compare, self.rival):
                widget.setVisible(bool(rivals))

    def _use(self) -> None:
        assert self._job is not None
        try:
            model = self._session.use_model(self._job.run.model)
        except TrusError as error:
            self.refused.emit(str(error))
            return
        self._show_review()
        self._session.noted.emit(f"{model.card.name} is in use. Ctrl+R runs it")

    def _analyse(self, rivals: list[str]) -> None:
        assert self._job is not None
        run, study = self._job.run, self._session.study

        def work(_: Progress) -> AnalysisRequest:
            # The job's own is B, so that B minus A is what it gained.
            models = [Predictor.of_model(each) for each in (*rivals, str(run.model))]
            return training_runs.cohort_of(run, study), models

        self._session.tasks.start(
            WorkerQueue.SURVEY, "", work, self._show_analysis, self.refused.emit
        )
