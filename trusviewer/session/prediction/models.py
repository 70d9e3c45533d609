"""Starts model runs and delivers their answers. Call from the GUI thread only."""

from collections.abc import Callable, Sequence
from functools import partial

from psygnal import Signal

from trusviewer.inference.tasks.base import AnyTask
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.inference.tasks.registry import TASKS, tasks_for
from trusviewer.session.case import Case, Change
from trusviewer.session.editing.autosaver import Autosaver
from trusviewer.session.loading.images import Outline, rescaled
from trusviewer.session.prediction import running
from trusviewer.session.prediction.process import model_process
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist


def outlining_of(case: Case, settings: Settings) -> object:
    """A key that changes whenever outlining the case again could give another answer."""
    task = GLAND if case.volume else FRAME
    return case.image and case.image.grid, settings.model_for(task), settings.device


def _found_no_gland(answer: running.Answer | running.Refusal) -> bool:
    """Whether the answer is an outline of a frame or a cine that is empty."""
    if isinstance(answer, running.Refusal) or answer.stored.task != FRAME.name:
        return False
    return isinstance(answer.shown, Outline) and not answer.shown.frame_patches


class Models:
    started = Signal()
    """A run that the user is waiting for has been queued."""
    refused = Signal(Case, str)
    """A run that the user asked for gave no result, or not all of them, for this reason."""

    def __init__(
        self,
        worklist: Worklist,
        tasks: Tasks,
        autosaver: Autosaver,
        settings: Callable[[], Settings],
    ) -> None:
        self._worklist, self._tasks, self._autosaver = worklist, tasks, autosaver
        self._settings = settings
        self._used = "", ""
        self.child = model_process()
        """Torch runs there, since importing it holds up every other thread. Model thread only."""

    @property
    def device(self) -> str:
        """The device that the setting last led to, or else the setting."""
        setting = self._settings().device
        return self._used[1] if self._used[0] == setting else setting

    def run(self, case: Case, or_roi_scale: bool = False, tasks: Sequence[AnyTask] = ()) -> None:
        """Run these tasks, or all that accept the image, in place of any run that is under way."""
        self._start(case, or_roi_scale, tasks, unasked=False, tells=True)
        self.started.emit()

    def outline_unasked(self, case: Case) -> Task:
        """Outline a loaded case. The task has no label, and its outline goes after a file's."""
        return self._start(case, False, [GLAND if case.volume else FRAME], unasked=True)

    def _start(
        self,
        case: Case,
        or_roi_scale: bool,
        tasks: Sequence[AnyTask],
        unasked: bool,
        tells: bool = False,
    ) -> Task:
        case.results.outlining_tried = outlining_of(case, self._settings())
        if case.results.running:
            case.results.running.cancel()
        request = running.PredictionRequest(
            self._worklist.study,
            case.scan,
            running.input_of(case),
            self._settings(),
            self.child.call,
            or_roi_scale,
            tasks,
            lambda outline: self._tasks.post(partial(show_so_far, outline)),
            case.clinical,
        )

        def show_so_far(outline: Outline) -> None:
            if case.results.running is run and run.active and case.image:
                case.results.outline_so_far = rescaled(outline, case.image)
                case.notify_changed(Change.RESULTS)

        def deliver(answers: Sequence[running.Answer | running.Refusal]) -> None:
            # An outline that only comes along with a score does not go before the file's.
            asked_for = not unasked and (bool(tasks) or len(answers) == 1)
            self.deliver(case, answers, request.settings, asked_for)
            refusals = [each for each in answers if isinstance(each, running.Refusal)]
            if tells and refusals:
                self.refused.emit(case, refusals[0].message)
            elif tells and all(map(_found_no_gland, answers)):
                self.refused.emit(case, "the model found no prostate")

        def fail(message: str) -> None:
            (self._refuse_outline if list(tasks) == [FRAME] else self.refuse)(case, message)
            if tells:
                self.refused.emit(case, message)

        suited = tasks or (case.image and tasks_for(case.image))
        verb = suited[0].verb if suited and len(suited) == 1 else "Running on"
        case.results.outline_so_far, case.results.unasked = None, unasked
        case.results.scoring = not tasks or any(task.uses_needle for task in tasks)
        run = case.results.running = self._tasks.start(
            WorkerQueue.MODEL,
            "" if unasked else f"{verb} {case.title}",
            partial(running.run, request),
            deliver,
            fail,
        )
        case.notify_changed(Change.STATE)
        return run

    def deliver(
        self,
        case: Case,
        answers: Sequence[running.Answer | running.Refusal],
        settings: Settings,
        asked_for: bool = True,
    ) -> None:
        """An outline goes before a file's only if it was `asked_for` on this very case."""
        for answer in answers:
            if isinstance(answer, running.Refusal):
                if answer.task == FRAME.name:
                    self._refuse_outline(case, answer.message)
                elif answer.task == CORE.name and case.is_sweep:
                    case.results.sweep_refusal = answer.message
                    case.notify_changed(Change.STATE)
                else:
                    self.refuse(case, answer.message, answer.other_model)
                continue
            self._used = settings.device, answer.device
            if case.loaded and case.saving.record.digest != answer.stored.image_digest:
                self.refuse(case, "the file changed while the model was running")
                return
            if answer.stored.task == FRAME.name:
                case.results.outline_refusal = ""
            else:
                case.results.refusal = ""
            if isinstance(shown := answer.shown, Outline):
                case.results.outline = rescaled(shown, case.image) if case.image else None
                case.results.outline_first, case.results.outline_so_far = asked_for, None
            elif shown:
                case.results.take_score(shown)
            self._autosaver.save_result(case.scan.id, answer.stored)
            case.notify_changed(Change.RESULTS)

    def refuse(self, case: Case, message: str, other_model: str = "") -> None:
        case.results.refusal, case.results.other_model = message, other_model
        case.notify_changed(Change.STATE)

    def _refuse_outline(self, case: Case, message: str) -> None:
        case.results.outline_refusal = message
        case.notify_changed(Change.STATE)

    def follow_needle(self, case: Case) -> None:
        """Score again where there was a score, or one is on its way, for another needle."""
        case.check_score()
        scored, is_old = case.results.scored, case.results.score_is_old
        on_show = scored and scored.score.time_index == case.view.time_index
        if case.frame and ((case.busy and case.results.scoring) or (on_show and is_old)):
            tasks = [] if case.busy else [task for task in TASKS.values() if task.uses_needle]
            self._start(case, bool(scored and scored.score.card.roi_scale), tasks, unasked=False)
            self.started.emit()
        elif scored and not is_old:
            case.results.refusal = ""

    def run_on_patient(self) -> None:
        """Run the models on each of the current patient's images that has no result."""
        current = self._worklist.current
        cases = self._worklist.patient_cases(current) if current else []
        for case in sorted(cases, key=lambda case: case is not current):
            results = case.results
            if results.scored or results.mapped or (case.frame and case.frame.is_rf):
                answered = bool(results.scored or results.mapped) and not results.score_is_old
            else:
                answered = bool(results.outline)
            if case.entry.source and not (answered or case.busy):
                self.run(case)

    def cancel(self) -> None:
        """Stop the runs that the user can see. The next case's goes on."""
        current = self._worklist.current
        for case in self._worklist.cases:
            if case.results.running and (case.busy or (case.running and case is current)):
                case.results.running.cancel()
                grown, case.results.outline_so_far = case.results.outline_so_far, None
                case.notify_changed(Change.RESULTS if grown else Change.STATE)
