"""Runs the models over a whole study. Each result is stored, so a new run goes on from there."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from psygnal import Signal

from trusviewer.child import Caller, here
from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.formats.digest import stamp_of
from trusviewer.formats.rf.trial import TRIAL_NAME
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.registry import TASKS, tasks_for
from trusviewer.session.editing.autosaver import Autosaver
from trusviewer.session.prediction import running
from trusviewer.session.prediction.models import Models
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist
from trusviewer.study.records import Result
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

_NAMED = 20
Answers = list[running.Answer | running.Refusal]


@dataclass
class BatchPlan:
    """The images of a study that wait for a model. Its methods read files: use a worker thread."""

    study: Study
    settings: Settings
    digests: dict[str, str]
    """The digest of the model in use, by the name of its task."""
    waiting: list[Scan]
    total: int
    ran: int = 0
    refused: dict[str, list[str]] = field(default_factory=dict)
    """The names of the images that were refused, by the reason."""

    @classmethod
    def of(cls, study: Study, settings: Settings) -> "BatchPlan":
        digests = {
            name: Model.find(settings.model_for(task)).digest for name, task in TASKS.items()
        }
        latest = study.latest_results()

        def answered(scan: Scan) -> bool:
            """Judge without reading the image, whose type its stored results' tasks tell."""
            results = latest.get(scan.id or 0, {})
            types = {task.image_type for name, task in TASKS.items() if name in results}
            due = [name for name, task in TASKS.items() if task.image_type in types]
            with suppress(OSError):
                if due and (source := scan.entry.source):
                    stamp = stamp_of(source)
                    return all(results.get(name) == (digests[name], stamp) for name in due)
            return False

        images = [scan for scan in study.scans() if scan.entry.source and not scan.superseded]
        changed, card = study.changed_scans(), Model.find(settings.core_model).card
        # Only reading a stored map tells which PSA and age it was given.
        asks = isinstance(card, HeatmapCard) and card.sizes.covariates
        waiting = [scan for scan in images if scan.id in changed or asks or not answered(scan)]
        return cls(study, settings, digests, waiting, len(images))

    def answers(self, scan: Scan, progress: Progress, call: Caller[Any] = here) -> Answers:
        """Run each task that accepts the image, and whose result is missing or out of date."""
        case = read_case(self.study, scan, note=True)
        record = case.saving.record
        current = {
            name
            for name, result in record.results.items()
            if (result.image_digest, result.model_digest) == (record.digest, self.digests.get(name))
        }
        tasks = [
            task
            for task in (tasks_for(case.image) if case.image and case.has_image else ())
            if task.name not in current or (task.uses_needle and case.results.score_is_old)
            if running.suits(task, case.image, self.settings)
        ]
        request = running.PredictionRequest(
            self.study, scan, running.input_of(case), self.settings, call, tasks=tasks
        )
        return running.run(request, progress) if tasks else []

    def count(self, scan: Scan, answers: Answers) -> list[Result]:
        """Count an image's answers and refusals, and return the results to store."""
        path = f"{scan.entry.source.path}: " if scan.entry.source else ""
        # A trial's file name may end with the grade, which a blinded reader must not see.
        trial = TRIAL_NAME.fullmatch(scan.entry.name)
        name = trial["core"] if trial else scan.entry.name
        for refusal in (each for each in answers if isinstance(each, running.Refusal)):
            why = refusal.message.removeprefix(path)
            self.refused.setdefault(why, []).append(name)
        results = [each.stored for each in answers if isinstance(each, running.Answer)]
        if results:
            self.ran += 1
        return results

    def run(self, progress: Progress) -> None:
        """Run the models on every waiting image, with no window."""
        for number, scan in enumerate(self.waiting):
            progress(number / len(self.waiting))
            try:
                answers = self.answers(scan, unwatched)
            except TrusError as error:
                answers = [running.Refusal(str(error))]
            for result in self.count(scan, answers):
                assert scan.id is not None
                self.study.save_result(scan.id, result)

    @property
    def problems(self) -> list[str]:
        return [
            f"No result for {count_of(len(names), 'image')}: {why} "
            f"({', '.join(names[:_NAMED])}{' and others' if names[_NAMED:] else ''})"
            for why, names in self.refused.items()
        ]


class Batch:
    """Runs an image at a time, giving way to any run that the user asks for. GUI thread only."""

    finished = Signal(str)
    problems = Signal(list)

    def __init__(
        self, worklist: Worklist, tasks: Tasks, autosaver: Autosaver, models: Models
    ) -> None:
        self._worklist, self._tasks, self._autosaver = worklist, tasks, autosaver
        self._models = models
        models.started.connect(self._give_way)
        self._plan: BatchPlan | None = None
        self._task: Task | None = None

    @property
    def active(self) -> bool:
        return self._task is not None

    def start(self, settings: Settings) -> None:
        study, saved = self._worklist.study, self._tasks.mark(WorkerQueue.SAVE)

        def work(_: Progress) -> BatchPlan:
            saved()
            return BatchPlan.of(study, settings)

        def planned(plan: BatchPlan) -> None:
            self._plan = plan
            self._next()

        def failed(message: str) -> None:
            self.stop()
            self.problems.emit([message])

        self.stop()
        self._task = self._tasks.start(
            WorkerQueue.SURVEY, "Looking for results", work, planned, failed
        )

    def stop(self) -> None:
        task, self._task, self._plan = self._task, None, None
        if task:
            task.cancel()

    def _give_way(self) -> None:
        """Go to the back of the model's queue. The image under way is done again later."""
        if self._task and self._plan:
            self._task.cancel()
            self._next()

    def _next(self) -> None:
        plan = self._plan
        assert plan is not None
        if not plan.waiting:
            self.stop()
            self.finished.emit(f"The models ran on {plan.ran} of {plan.total} images")
            if plan.refused:
                self.problems.emit(plan.problems)
            return
        current, biopsy = self._worklist.current, self._worklist.biopsy
        first = [case.scan.id for case in (current, *(biopsy.cases if biopsy else ())) if case]
        near = [scan for scan in plan.waiting if scan.id in first]
        scan = min(near, key=lambda scan: first.index(scan.id), default=plan.waiting[0])
        saved = self._tasks.mark(WorkerQueue.SAVE)

        def work(progress: Progress) -> Answers:
            saved()
            return plan.answers(scan, progress, self._models.child.call)

        label = f"Study: image {plan.total - len(plan.waiting) + 1} of {plan.total}"
        ended = partial(self._ended, plan, scan)
        self._task = self._tasks.start(WorkerQueue.MODEL, label, work, ended, ended)

    def _ended(self, plan: BatchPlan, scan: Scan, ending: Answers | str) -> None:
        self._task = None
        plan.waiting = [each for each in plan.waiting if each is not scan]
        answers: Answers = [running.Refusal(ending)] if isinstance(ending, str) else ending
        results = plan.count(scan, answers)
        if case := next((case for case in self._worklist.cases if case.scan.id == scan.id), None):
            if results and not case.loaded:  # Its row must say so, though no outline is kept.
                held = case.saving.record.results | {each.task: each for each in results}
                case.saving.record = replace(case.saving.record, results=held)
            self._models.deliver(case, answers, plan.settings, asked_for=False)
            if results:
                self._models.follow_needle(case)
        else:
            for result in results:
                self._autosaver.save_result(scan.id, result)
        self._next()
