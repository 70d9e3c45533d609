"""Starts model runs and delivers their answers. Call from the GUI thread only."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from trusviewer.child import WorkerProcess
from trusviewer.domain.progress import Progress
from trusviewer.inference.model import Model
from trusviewer.session.case import Case
from trusviewer.session.loading.images import rescaled
from trusviewer.session.prediction import running
from trusviewer.session.prediction.batch import Batch
from trusviewer.session.prediction.results import ScoredFrame
from trusviewer.session.settings import Settings, model_setting
from trusviewer.session.tasks import WorkerQueue

if TYPE_CHECKING:
    from trusviewer.session.session import Session


class Models:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._used = "", ""
        self.batch = Batch(session)
        self.child = WorkerProcess("the model's process stopped, perhaps for lack of memory")
        """Torch runs there, since importing it holds up every other thread. `Lane.MODEL` only."""

    @property
    def device(self) -> str:
        """The device that the setting last led to, or else the setting."""
        setting = self._session.settings.device
        return self._used[1] if self._used[0] == setting else setting

    def use(self, name_or_folder: str | Path, remember: bool = True) -> Model:
        model = Model.find(name_or_folder)
        self._session.change_settings(remember, **model_setting(model.folder))
        return model

    def run(self, case: Case, or_roi_scale: bool = False) -> None:
        """Segment a volume, or score a frame, in place of any run of it that is under way."""
        session = self._session
        if case.results.running:
            case.results.running.cancel()
        request = running.Request(
            session.study,
            case.scan,
            running.subject_of(case),
            session.settings,
            self.child.call,
            or_roi_scale,
        )

        def work(progress: Progress) -> running.Answer | running.OtherModelError:
            try:
                return running.run(request, progress)
            except running.OtherModelError as refusal:
                return refusal

        def done(answer: running.Answer | running.OtherModelError) -> None:
            if isinstance(answer, running.Answer):
                self.deliver(case, answer, request.settings)
            else:
                self.refuse(case, str(answer), answer.model_name)

        verb = "Segmenting" if case.volume else "Classifying" if case.frame else "Running on"
        case.results.running = session.tasks.start(
            WorkerQueue.MODEL,
            f"{verb} {case.title}",
            work,
            done,
            partial(self.refuse, case),
        )
        self.batch.give_way()
        case.notify_changed()

    def deliver(
        self, case: Case, answer: running.Answer, settings: Settings, asked_for: bool = True
    ) -> None:
        """An outline goes before a file's only if it was `asked_for` on this very case."""
        self._used = settings.device, answer.device
        if case.loaded and case.saving.record.digest != answer.stored.image_digest:
            self.refuse(case, "the file changed while the model was running")
            return
        if isinstance(answer.shown, ScoredFrame):
            case.results.scored, case.results.score_is_old = answer.shown, False
        else:
            shown = answer.shown
            case.results.outline = rescaled(shown, case.image) if case.image else None
            case.results.outline_first = asked_for
        case.results.refusal = ""
        self._session.autosaver.save_result(case.scan.id, answer.stored)
        case.notify_changed()

    def refuse(self, case: Case, message: str, other_model: str = "") -> None:
        case.results.refusal, case.results.other_model = message, other_model
        case.notify_changed()

    def follow_needle(self, case: Case) -> None:
        """Score again where there was a score, or one is on its way, for another needle."""
        case.check_score()
        on_show = (
            case.results.scored and case.results.scored.score.time_index == case.view.time_index
        )
        if case.frame and (case.busy or (on_show and case.results.score_is_old)):
            self.run(
                case,
                or_roi_scale=bool(case.results.scored and case.results.scored.score.card.roi_scale),
            )
        elif not case.results.score_is_old and case.results.scored:
            case.results.refusal = ""

    def run_on_patient(self) -> None:
        """Run the models on each of the current patient's images that has no result."""
        current = self._session.current
        cases = self._session.patient_cases(current) if current else []
        for case in sorted(cases, key=lambda case: case is not current):
            answered = case.results.outline or (
                case.results.scored and not case.results.score_is_old
            )
            if case.entry.source and not (answered or case.busy):
                self.run(case)

    def cancel(self) -> None:
        self.batch.stop()
        for case in self._session.cases:
            if case.results.running and case.busy:
                case.results.running.cancel()
                case.notify_changed()
