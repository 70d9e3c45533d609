"""The cohort on show, its rules and thresholds. Call from the GUI thread only."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from trusviewer.child import here
from trusviewer.domain.progress import Progress
from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cohort import Rules, found_in
from trusviewer.evaluation.core_assessment import CoreAssessment, CoreSample, Resampled
from trusviewer.evaluation.core_cohort import CoreCohort
from trusviewer.evaluation.core_scoring import score_cores
from trusviewer.evaluation.embedding import Embedding, embed
from trusviewer.evaluation.gland_assessment import GlandAssessment
from trusviewer.evaluation.gland_scoring import score_glands
from trusviewer.evaluation.predictors import Predictor
from trusviewer.evaluation.tags import read_tags
from trusviewer.session.analysis.scenes import Scenes
from trusviewer.session.analysis.selection import Selection
from trusviewer.session.session import Session
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Lane, Task


class Analysis:
    changed = Signal()
    problems = Signal(list)

    def __init__(self, session: Session) -> None:
        self.session = session
        self.folder: Path | None = None
        self.predictors: list[Predictor] = []
        """Empty until a cohort's kind has chosen the model in use."""
        self.rules = Rules()
        self.assessment: Assessment | None = None
        self.failure = ""
        self.embedding: Embedding | str = ""
        """Or why there is none."""
        self.selection = Selection(session.tasks, self.changed.emit, self.complain)
        self.scenes = Scenes(session, self.changed.emit)
        self._tasks: dict[str, Task] = {}

    def complain(self, message: str) -> None:
        self.problems.emit([message])

    def busy(self, job: str = "run") -> bool:
        return job in self._tasks and self._tasks[job].active

    def cancel(self) -> None:
        if self.busy():
            self._tasks["run"].cancel()
            self.failure = "Cancelled. What was scored is kept, so Analyse goes on from there"
            self.changed.emit()

    def analyse(self, folder: Path | None, predictors: Sequence[Predictor] | None = None) -> None:
        """Without `predictors`, the models chosen stay if they suit the cohort."""
        self._forget()
        kept = [each for each in self.predictors if each.model or not self.folder]
        self.folder, self.predictors = folder, list(kept if predictors is None else predictors)
        if folder is not None:
            chosen, settings = list(self.predictors), self.session.settings
            run = partial(_run, folder, chosen, predictors is None, settings, self.rules)
            # Only a model needs torch, and a large cohort is slow to send between processes.
            only_files = predictors and not any(each.model for each in predictors)
            work = partial(here if only_files else self.session.models.child.call, run)
            start = self.session.tasks.start
            self._tasks["run"] = start(Lane.MODEL, "Analysing", work, self._take, self._fail)
        self.changed.emit()

    def _forget(self) -> None:
        """An old result must never stand under a new cohort's or model's name."""
        for task in self._tasks.values():
            task.cancel()
        self.assessment, self.failure, self.embedding = None, "", ""
        self.rules = replace(self.rules, scope=None, include_trained=False)
        self.selection.begin({})
        self.scenes.clear()

    def _fail(self, message: str) -> None:
        self.failure = message
        self.changed.emit()

    def _take(self, answer: tuple[Assessment, dict[str, str]]) -> None:
        assessment, tags = answer
        self.predictors, self.rules = list(assessment.cohort.predictors), assessment.rules
        self.selection.begin(tags)
        if lines := assessment.cohort.problems + assessment.cohort.remarks:
            self.problems.emit(lines)
        self._show(assessment)

    def set_rules(self, **changes: Any) -> None:
        self.rules, old = replace(self.rules, **changes), self.assessment
        if isinstance(old, CoreAssessment):
            self._show(CoreAssessment(CoreSample(old.cohort, self.rules), old.thresholds))
        elif isinstance(old, GlandAssessment):
            self._show(GlandAssessment(old.cohort, self.rules))

    def set_threshold(self, which: int, value: float) -> None:
        if isinstance(old := self.assessment, CoreAssessment):
            thresholds = (*old.thresholds[:which], value, *old.thresholds[which + 1 :])
            self._show(CoreAssessment(old.sample, thresholds, old.resampled))

    def _show(self, assessment: Assessment) -> None:
        old, self.assessment = self.assessment, assessment
        if isinstance(assessment, CoreAssessment) and not (old and old.sample is assessment.sample):
            if self.busy("intervals"):
                self._tasks["intervals"].cancel()
            self._tasks["intervals"] = self.session.tasks.start(
                Lane.SHAPE, "", assessment.sample.resampled, self._resampled, self.complain
            )
        self.selection.follow(assessment)

    def _resampled(self, resampled: Resampled) -> None:
        if isinstance(old := self.assessment, CoreAssessment):
            self._show(CoreAssessment(old.sample, old.thresholds, resampled))

    def map_features(self) -> None:
        cohort = self.assessment.cohort if self.assessment else None
        if isinstance(cohort, CoreCohort) and not (self.embedding or self.busy("embedding")):

            def done(embedding: Embedding | str) -> None:
                self.embedding = embedding
                self.changed.emit()

            self._tasks["embedding"] = self.session.tasks.start(
                Lane.EXPORT, "Mapping features", lambda _: embed(cohort), done, done
            )


def _run(
    folder: Path,
    predictors: list[Predictor],
    if_suited: bool,
    settings: Settings,
    rules: Rules,
    progress: Progress,
) -> tuple[Assessment, dict[str, str]]:
    found = found_in(folder)
    framed, listed = (any(getattr(e, name) for e in found.entries) for name in ("core", "cores"))
    of_cores = framed or (listed and not any(entry.outline for entry in found.entries))
    suited = [each for each in predictors if each.scores_cores == of_cores or not if_suited]
    in_use = settings.core_model if of_cores else settings.gland_model
    # A run that is still training may have a new card since it was chosen.
    suited = [Predictor.of_model(each.path) if each.model else each for each in suited]
    suited = suited or [Predictor.of_model(in_use)]
    assessment: Assessment
    if suited[0].scores_cores:
        cohort = score_cores(folder, suited, settings.device, progress, found)
        thresholds = tuple(each.threshold for each in suited)
        assessment = CoreAssessment(CoreSample(cohort, rules), thresholds)
    else:
        assessment = GlandAssessment(
            score_glands(folder, suited, settings.device, progress, found), rules
        )
    _ = assessment.columns  # Their text is sorted here, and not on the GUI thread.
    keys = (each.key for each in assessment.cohort.subjects)
    return assessment, read_tags(keys, assessment.cohort.problems)
