"""Starts model runs and delivers their answers. Call from the GUI thread only."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from trusviewer.domain.needle import PaintedNeedle
from trusviewer.inference.card import GlandCard, Model
from trusviewer.session import running
from trusviewer.session.case import Case
from trusviewer.session.results import ScoredFrame
from trusviewer.session.tasks import Lane

if TYPE_CHECKING:
    from trusviewer.session.session import Session


class Models:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._used = "", ""

    @property
    def device(self) -> str:
        """The device that the setting last led to, or else the setting."""
        setting = self._session.settings.device
        return self._used[1] if self._used[0] == setting else setting

    def use(self, name_or_folder: str | Path, remember: bool = True) -> None:
        """Its card says whether it is for volumes or for cores."""
        model = Model.find(name_or_folder)
        key = "gland_model" if isinstance(model.card, GlandCard) else "core_model"
        self._session.change_settings(remember, **{key: str(model.folder)})

    def run(self, case: Case) -> None:
        """Segment a volume, or score a frame, in place of any run of it that is under way."""
        session, subject = self._session, None
        if case.running:
            case.running.cancel()
        if case.loaded and case.stored.digest:
            needle = case.needle
            needle = (
                PaintedNeedle(needle.inside.copy()) if isinstance(needle, PaintedNeedle) else needle
            )
            subject = running.Subject(case.loaded, case.stored.digest, case.time_index, needle)
        request = running.Request(session.study, case.scan, subject, session.settings)

        def failed(message: str) -> None:
            case.refusal = message
            case.announce()

        def done(answer: running.Answer) -> None:
            self._used = request.settings.device, answer.device
            if case.loaded and case.stored.digest != answer.stored.image_digest:
                failed("the file changed while the model was running")
                return
            if isinstance(answer.shown, ScoredFrame):
                case.scored, case.score_is_old = answer.shown, False
            else:
                case.model_outline, case.model_first = answer.shown if case.loaded else None, True
            case.refusal = ""
            session.keeper.save_result(case, answer.stored)
            case.announce()

        verb = "Segmenting" if case.volume else "Classifying" if case.frame else "Running on"
        work = partial(running.run, request)
        case.running = session.tasks.start(Lane.MODEL, f"{verb} {case.title}", work, done, failed)
        case.announce()

    def follow_needle(self, case: Case) -> None:
        """Score again where there was a score, or one is on its way, for another needle."""
        case.check_score()
        if case.frame and (case.busy or (case.own_score and case.score_is_old)):
            self.run(case)
        elif not case.score_is_old and case.scored:
            case.refusal = ""

    def run_on_patient(self) -> None:
        """Run the models on each of the current patient's images that has no result."""
        current = self._session.current
        cases = self._session.patient_cases(current) if current else []
        for case in sorted(cases, key=lambda case: case is not current):
            answered = case.model_outline or (case.scored and not case.score_is_old)
            if case.entry.source and not (answered or case.busy):
                self.run(case)

    def cancel(self) -> None:
        for case in self._session.cases:
            if case.running and case.busy:
                case.running.cancel()
                case.announce()
