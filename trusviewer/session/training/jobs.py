"""The list of training jobs, and what is done to one. Call from the GUI thread only."""

from collections.abc import Callable
from pathlib import Path

from psygnal import Signal

from trusviewer.domain.progress import Progress
from trusviewer.inference.model import DEFAULT_CORE_MODEL, DEFAULT_FRAME_MODEL, DEFAULT_GLAND_MODEL
from trusviewer.jobs.history import State
from trusviewer.jobs.recipes import recipes
from trusviewer.jobs.run import RunFolder
from trusviewer.session.session import Session
from trusviewer.session.settings import BUNDLED_MODELS
from trusviewer.session.tasks import Task, WorkerQueue
from trusviewer.session.training import training_runs
from trusviewer.session.training.job_watch import JobStatus, Watch

_BUNDLED_FOR = {"cores": DEFAULT_CORE_MODEL, "frames": DEFAULT_FRAME_MODEL}


class Jobs:
    """Reads and changes runs on one thread, so an old status never replaces a newer one."""

    changed = Signal()
    refused = Signal(str)

    def __init__(self, session: Session) -> None:
        self._session, self._watch = session, Watch()
        self.listed: list[JobStatus] = []
        """Newest first."""
        self._latest: Task | None = None

    @property
    def busy(self) -> bool:
        return bool(self._latest and self._latest.active)

    def look(self, then: Callable[[], object] = lambda: None) -> None:
        self._start("", lambda: None, then)

    def do(self, label: str, action: Callable[[RunFolder], None], job: JobStatus) -> None:
        self._start(label, lambda: action(job.run), lambda: None)

    def remove(self, job: JobStatus) -> None:
        """If its model was in use and is now gone, the bundled one takes its place."""

        def removed() -> None:
            for setting, bundled in BUNDLED_MODELS.items():
                in_use = Path(getattr(self._session.settings, setting)) == job.run.model
                if in_use and training_runs.is_ours(job.run):
                    self._session.change_settings(True, **{setting: bundled})

        self._start("Removing the job", lambda: training_runs.remove(job.run), removed)

    def _start(self, label: str, action: Callable[[], None], then: Callable[[], object]) -> None:
        def work(_: Progress) -> list[JobStatus]:
            action()
            return self._watch.look()

        def done(jobs: list[JobStatus]) -> None:
            if jobs != self.listed:
                self.listed = jobs
                self.changed.emit()
            then()

        self._latest = self._session.tasks.start(
            WorkerQueue.SURVEY, label, work, done, self.refused.emit
        )

    def rivals(self, job: JobStatus) -> dict[str, str]:
        """Models to compare a job's with, likeliest first: each one's name, by what finds it."""
        reads, teacher = _reads(job), job.request and job.request.settings.get("teacher")
        others = [each for each in self.listed if each is not job and _reads(each) == reads]
        bundled = _BUNDLED_FOR.get(reads or "", DEFAULT_GLAND_MODEL)
        rivals = {str(teacher): "the model it started from"} if teacher else {}
        for other in others:
            if other.state is State.FINISHED and other.signal == job.signal:
                rivals.setdefault(str(other.run.model), other.run.path.name)
        if job.signal != "bmode":  # The bundled classifier scores only RF.
            rivals.setdefault(bundled, f"{bundled} (bundled)")
        return rivals


def _reads(job: JobStatus) -> str | None:
    recipe = job.request and recipes().get(job.request.recipe)
    return recipe.reads if recipe else None
