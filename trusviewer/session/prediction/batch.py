"""Runs the models over a whole study. Each result is stored, so a new run goes on from there."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from trusviewer.child import Caller, here
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.formats.digest import file_digest, stamp_of
from trusviewer.inference.card import WEIGHTS_FILE
from trusviewer.inference.model import Model
from trusviewer.session.prediction import running
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Task, WorkerQueue
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

if TYPE_CHECKING:
    from trusviewer.session.session import Session


@dataclass
class Plan:
    """Its methods read files: call them on a worker thread."""

    study: Study
    settings: Settings
    digests: frozenset[str]
    waiting: list[Scan]
    total: int
    ran: int = 0
    refused: Counter[str] = field(default_factory=Counter)
    """How many images for each reason."""

    @classmethod
    def of(cls, study: Study, settings: Settings) -> "Plan":
        models = map(Model.find, (settings.gland_model, settings.core_model))
        digests = frozenset(file_digest(model.folder / WEIGHTS_FILE) for model in models)
        results = study.latest_results()

        def answered(scan: Scan) -> bool:
            """Without reading the image. `answer` looks at those that have been edited."""
            digest, stamp = results.get(scan.id or 0, ("", None))
            with suppress(OSError):
                source = scan.entry.source
                return bool(digest in digests and source and stamp == stamp_of(source))
            return False

        images = [scan for scan in study.scans() if scan.entry.source and not scan.superseded]
        changed = study.changed_scans()
        waiting = [scan for scan in images if scan.id in changed or not answered(scan)]
        return cls(study, settings, digests, waiting, len(images))

    def answer(
        self, scan: Scan, progress: Progress, call: Caller[Any] = here
    ) -> running.Answer | None:
        """None for an image whose result is up to date, or that no model reads."""
        case = read_case(self.study, scan, note=True)
        result = case.saving.record.result
        current = result and result.model_digest in self.digests and not case.results.score_is_old
        if current and (case.results.scored or case.results.outline):
            return None
        if not (case.has_image and (case.volume or (case.frame and case.frame.is_rf))):
            return None
        request = running.Request(self.study, scan, running.subject_of(case), self.settings, call)
        return running.run(request, progress)

    def refuse(self, scan: Scan, message: str) -> None:
        source = scan.entry.source
        self.refused[message.removeprefix(f"{source.path}: " if source else "")] += 1

    def run(self, progress: Progress) -> None:
        """All of it, with no window."""
        for number, scan in enumerate(self.waiting):
            progress(number / len(self.waiting))
            try:
                answer = self.answer(scan, unwatched)
            except TrusError as error:
                self.refuse(scan, str(error))
                continue
            if answer and scan.id:
                self.study.save_result(scan.id, answer.stored)
                self.ran += 1

    @property
    def problems(self) -> list[str]:
        return [f"{count} image(s) have no result: {why}" for why, count in self.refused.items()]


class Batch:
    """One image at a time, giving way to any run that the user asks for. GUI thread only."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._plan: Plan | None = None
        self._task: Task | None = None

    @property
    def active(self) -> bool:
        return self._task is not None

    def start(self) -> None:
        session = self._session
        study, settings, saved = (
            session.study,
            session.settings,
            session.tasks.mark(WorkerQueue.SAVE),
        )

        def work(_: Progress) -> Plan:
            saved()
            return Plan.of(study, settings)

        def planned(plan: Plan) -> None:
            self._plan = plan
            self._next()

        def failed(message: str) -> None:
            self.stop()
            session.report_error(message)

        self.stop()
        self._task = session.tasks.start(
            WorkerQueue.SURVEY, "Looking for results", work, planned, failed
        )

    def stop(self) -> None:
        task, self._task, self._plan = self._task, None, None
        if task:
            task.cancel()

    def give_way(self) -> None:
        """Go to the back of the model's queue. The image under way is done again later."""
        if self._task and self._plan:
            self._task.cancel()
            self._next()

    def _next(self) -> None:
        session, plan = self._session, self._plan
        assert plan is not None
        if not plan.waiting:
            self.stop()
            session.noted.emit(f"The models ran on {plan.ran} of {plan.total} images")
            if plan.refused:
                session.problems.emit(plan.problems)
            return
        biopsy = session.reader.biopsy
        first = [
            case.scan.id for case in (session.current, *(biopsy.cases if biopsy else ())) if case
        ]
        near = [scan for scan in plan.waiting if scan.id in first]
        scan = min(near, key=lambda scan: first.index(scan.id), default=plan.waiting[0])
        saved = session.tasks.mark(WorkerQueue.SAVE)

        def work(progress: Progress) -> running.Answer | None:
            saved()
            return plan.answer(scan, progress, session.models.child.call)

        label = f"Study: image {plan.total - len(plan.waiting) + 1} of {plan.total}"
        ended = partial(self._ended, plan, scan)
        self._task = session.tasks.start(WorkerQueue.MODEL, label, work, ended, ended)

    def _ended(self, plan: Plan, scan: Scan, answer: running.Answer | str | None) -> None:
        session, self._task = self._session, None
        plan.waiting = [each for each in plan.waiting if each is not scan]
        case = next((case for case in session.cases if case.scan.id == scan.id), None)
        if isinstance(answer, str):
            plan.refuse(scan, answer)
            if case:
                session.models.refuse(case, answer)
        elif answer:
            plan.ran += 1
            if case:
                if not case.loaded:  # An outline is not kept in memory, but its row must say so.
                    case.saving.record = replace(case.saving.record, result=answer.stored)
                session.models.deliver(case, answer, plan.settings, asked_for=False)
                session.models.follow_needle(case)
            else:
                session.autosaver.save_result(scan.id, answer.stored)
        self._next()
