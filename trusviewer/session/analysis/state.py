"""The cohort on show, its rules and thresholds. Call from the GUI thread only."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from trusviewer.child import here
from trusviewer.domain.progress import Progress
from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cohort import Rules, found_in, part_of
from trusviewer.evaluation.cores.assessment import CoreAssessment, CoreSample, Resampled
from trusviewer.evaluation.cores.cohort import CoreCohort
from trusviewer.evaluation.cores.embedding import Embedding, embed
from trusviewer.evaluation.cores.scoring import score_cores
from trusviewer.evaluation.frames.assessment import FrameAssessment
from trusviewer.evaluation.frames.reading import find_frames, holds_only_frames
from trusviewer.evaluation.frames.scoring import score_frames
from trusviewer.evaluation.glands.assessment import GlandAssessment
from trusviewer.evaluation.glands.scoring import score_glands
from trusviewer.evaluation.predictors import Predictor
from trusviewer.evaluation.tags import read_tags
from trusviewer.formats.discovery.search import Found
from trusviewer.formats.sources import Entry
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.session.analysis.scenes import Scenes
from trusviewer.session.analysis.selection import Selection
from trusviewer.session.analysis.study_cohort import StudyCohort
from trusviewer.session.session import Session
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Task, WorkerQueue

_Answer = tuple[Assessment, dict[str, str]]
"""With the cases' tags."""


class Analysis:
    changed = Signal()
    problems = Signal(list)

    def __init__(self, session: Session) -> None:
        self.session = session
        self.source: Path | StudyCohort | None = None
        self.scan_ids: dict[Entry, int | None] = {}
        """For a study: which of its images each case is."""
        self.predictors: list[Predictor] = []
        """The models or files to assess. Empty until the cohort's kind has chosen a model."""
        self.rules = Rules()
        self.assessment: Assessment | None = None
        self.failure = ""
        self.embedding: Embedding | str = ""
        """The map of the cores' features, or why there is none."""
        self.selection = Selection(session.tasks, self.changed.emit, self.report_error)
        self.scenes = Scenes(session, self.changed.emit)
        self._tasks: dict[str, Task] = {}

    def report_error(self, message: str) -> None:
        self.problems.emit([message])

    def busy(self, job: str = "run") -> bool:
        return job in self._tasks and self._tasks[job].active

    def cancel(self) -> None:
        if self.busy():
            self._tasks["run"].cancel()
            self.failure = "Cancelled. What was scored is kept, so Analyse goes on from there"
            self.changed.emit()

    def analyse(
        self, source: Path | StudyCohort | None, predictors: Sequence[Predictor] | None = None
    ) -> None:
        """Score a cohort. Without `predictors`, the models chosen stay if they suit it."""
        self._forget()
        kept = [each for each in self.predictors if each.model or not self.source]
        self.source, self.predictors = source, list(kept if predictors is None else predictors)
        if source is not None:
            work = self._work(source, if_suited=predictors is None)
            start = self.session.tasks.start
            self._tasks["run"] = start(WorkerQueue.MODEL, "Analysing", work, self._take, self._fail)
        self.changed.emit()

    def analyse_open_cases(self) -> None:
        session = self.session
        case = session.current
        on_volume, on_frame = (
            bool(case and case.volume),
            bool(case and case.frame and not case.entry.core),
        )
        ids = frozenset(case.scan.id for case in session.cases)
        self.analyse(StudyCohort(session.study, ids, on_volume, on_frame))

    @property
    def has_outlined_cores(self) -> bool:
        """Whether a frame model could be scored on the frames of the cores on show."""
        cohort = self.assessment.cohort if self.assessment else None
        return isinstance(cohort, CoreCohort) and any(s.entry.outline for s in cohort.subjects)

    def _work(
        self, source: Path | StudyCohort, if_suited: bool
    ) -> Callable[[Progress], tuple[_Answer, dict[Entry, int | None]]]:
        session, chosen = self.session, list(self.predictors)
        how = chosen, if_suited, session.settings, self.rules
        # Only a model needs torch, and a large cohort is slow to send between processes.
        only_files = chosen and not if_suited and not any(each.model for each in chosen)
        call = here if only_files else session.models.child.call
        if isinstance(source, Path):
            return lambda progress: (call(partial(_run, source, None, *how), progress), {})
        cases = source
        if chosen and chosen[0].model and not if_suited:
            cases = replace(source, frames_first=chosen[0].outlines_frames)
        session.editor.finish()
        session.reader.settle.emit()
        saved, scratch = session.tasks.mark(WorkerQueue.SAVE), self._scratch

        def work(progress: Progress) -> tuple[_Answer, dict[Entry, int | None]]:
            saved()
            found = cases.gather(scratch, part_of(progress, 0, 10))
            return call(partial(_run, source.study.path, found, *how), progress), found.scan_ids

        return work

    @cached_property
    def _scratch(self) -> Path:
        """A scratch folder that lasts as long as the window, since pictures are read when shown."""
        folder = Path(tempfile.mkdtemp(prefix="trusviewer-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _forget(self) -> None:
        """Drop the result, so that it never stands under a new cohort's or model's name."""
        for task in self._tasks.values():
            task.cancel()
        self.assessment, self.failure, self.embedding = None, "", ""
        self.rules = replace(self.rules, scope=None, include_trained=False)
        self.selection.begin({})
        self.scenes.clear()

    def _fail(self, message: str) -> None:
        self.failure = message
        self.changed.emit()

    def _take(self, answer: tuple[_Answer, dict[Entry, int | None]]) -> None:
        (assessment, tags), self.scan_ids = answer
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
            self._show(type(old)(old.cohort, self.rules))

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
                WorkerQueue.SHAPE,
                "",
                assessment.sample.resampled,
                self._resampled,
                self.report_error,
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
                WorkerQueue.EXPORT, "Mapping features", lambda _: embed(cohort), done, done
            )


def _run(
    folder: Path,
    found: Found | None,
    predictors: list[Predictor],
    if_suited: bool,
    settings: Settings,
    rules: Rules,
    progress: Progress,
) -> _Answer:
    gathered, found = found, found or found_in(folder)
    framed, listed = (any(getattr(e, name) for e in found.entries) for name in ("core", "cores"))
    of_cores = framed or (listed and not any(entry.outline for entry in found.entries))
    # The frames of cores may be outlined too, and then the model that was chosen decides.
    maybe_frames = not of_cores or any(each.outlines_frames for each in predictors)
    frames = (gathered or find_frames(folder)) if maybe_frames else None
    of_frames = frames is not None and holds_only_frames(frames)
    of_cores = of_cores and not of_frames
    suited = [
        each
        for each in predictors
        if not if_suited
        or (each.scores_cores == of_cores and (each.outlines_frames == of_frames or not each.model))
    ]
    in_use = settings.model_for(CORE if of_cores else FRAME if of_frames else GLAND)
    # A run that is still training may have a new card since it was chosen.
    suited = [Predictor.of_model(each.path) if each.model else each for each in suited]
    suited = suited or [Predictor.of_model(in_use)]
    assessment: Assessment
    if suited[0].scores_cores:
        cohort = score_cores(folder, suited, settings.device, progress, found)
        thresholds = tuple(each.threshold for each in suited)
        assessment = CoreAssessment(CoreSample(cohort, rules), thresholds)
    elif of_frames:
        assessment = FrameAssessment(
            score_frames(folder, suited, settings.device, progress, frames), rules
        )
    else:
        assessment = GlandAssessment(
            score_glands(folder, suited, settings.device, progress, found), rules
        )
    _ = assessment.columns  # Their text is sorted here, and not on the GUI thread.
    keys = (each.key for each in assessment.cohort.subjects)
    return assessment, read_tags(keys, assessment.cohort.problems)
