"""Shows the imports and calibrations of a command or another window. GUI thread only."""

from pathlib import Path

from trusviewer.formats import choices
from trusviewer.session.case import Case
from trusviewer.session.editing import reloading
from trusviewer.session.loading.images import Loaded
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.imports import States
from trusviewer.study.study import Outcome


class OutsideChanges:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._path: Path | None = None
        self._seen: States | None = None
        """The imports that the worklist reflects. None until they have been read."""
        session.worklist.selected.connect(self._study_may_differ)
        session.followed.connect(self._followed)

    def _study_may_differ(self) -> None:
        if self._session.study.path != self._path:
            self.look()

    def _followed(self, outcome: Outcome) -> None:
        if self._seen is not None:
            self._seen = self._seen | outcome.imports

    def look(self) -> None:
        """Show what was added, moved or undone since the last look."""
        session, study = self._session, self._session.study
        if study.path != self._path:
            self._path, self._seen = study.path, None
        seen, listed = self._seen, {case.scan.id for case in session.cases if case.scan.id}

        def done(outcome: Outcome) -> None:
            if session.study is not study:
                return
            if self._seen is None:
                self._seen = outcome.imports
            elif not outcome.imports.items() <= self._seen.items():
                cases = session.follow(outcome)
                if cases and session.current is None:
                    session.select(cases[0])
                session.noted.emit(f"Changed outside this window: {outcome.plan.title}")

        # A study that cannot be read is reported by whatever needs it next.
        session.tasks.start(
            WorkerQueue.SAVE, "", lambda _: study.since(seen, listed), done, lambda _: None
        )
        for case in session.cases:
            if case.loaded and case.loaded.has_image:
                self._look_at_calibration(case, case.loaded)

    def _look_at_calibration(self, case: Case, loaded: Loaded) -> None:
        session, source, stored = self._session, case.entry.source, loaded.stored
        assert source is not None
        assert stored is not None

        def done(chosen: choices.UserCalibration | None) -> None:
            is_open = case.loaded is loaded and case not in session.autosaver.failed
            if is_open and chosen and chosen != (loaded.chosen or choices.UserCalibration()):
                reloading.reload_with(session, case, chosen)
                session.noted.emit(f"Calibrated outside this window: {case.title}")

        session.tasks.start(
            WorkerQueue.SAVE, "", lambda _: choices.recall(source, stored), done, lambda _: None
        )
