"""What cohorts of cores and of glands share: their cases, and which of those count."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.predictors import Predictor
from trusviewer.formats.discovery.search import Found, discover
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.sources import Entry
from trusviewer.inference.identity import patient_numbers
from trusviewer.inference.recognition import OverlapDoubt, doubt_about, has_seen
from trusviewer.metrics.resampling import Flags, Rows
from trusviewer.study.schema import is_study

if TYPE_CHECKING:
    from trusviewer.evaluation.runner import Runner

LETTERS = "AB"
TRAINED, REFUSED, OUT_OF_SCOPE = "Trained on", "Not scored", "Outside the subset"


@dataclass(frozen=True, eq=False)
class CohortCase:
    """One case, as it was when it was scored."""

    entry: Entry
    key: str
    """A digest of the case's content, under which its failure tag is stored."""
    simulated: bool = False
    trained: bool = field(default=False, kw_only=True)
    doubts: tuple[OverlapDoubt | None, ...] = field(default=(), kw_only=True)
    """For each predictor, why it cannot be told whether it trained on this patient."""


S = TypeVar("S", bound=CohortCase, covariant=True)
T = TypeVar("T", bound=CohortCase)


@dataclass(frozen=True, eq=False)
class Cohort(Generic[S]):
    folder: Path
    subjects: Sequence[S]
    predictors: Sequence[Predictor]
    """One predictor, or two to compare."""
    problems: list[str] = field(default_factory=list)
    """Files that could not be read."""
    remarks: list[str] = field(default_factory=list)
    """What was passed over. These may name cases, so they go on no figure."""
    export_key: ExportKey | None = None

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def names(self) -> Column:
        entries = [each.entry for each in self.subjects]
        return Column.of_words(
            "id", "Case", [e.core.core_id if e.core else e.name for e in entries]
        )

    @cached_property
    def patients(self) -> Rows:
        """Each case's patient number. A case whose patient is not known has one to itself."""
        firsts = patient_numbers([each.entry for each in self.subjects], self.export_key)
        return np.unique(np.array(firsts, np.intp), return_inverse=True)[1]

    @cached_property
    def trained(self) -> Flags:
        """Every case of a patient of whom either model saw any case."""
        seen = np.array([each.trained for each in self.subjects], bool)
        return np.isin(self.patients, self.patients[seen])

    @cached_property
    def doubts(self) -> dict[tuple[int, OverlapDoubt], Flags]:
        """By predictor and cause, the cases of patients that it may or may not have trained on."""
        found: dict[tuple[int, OverlapDoubt], Flags] = defaultdict(
            lambda: np.zeros(len(self), bool)
        )
        for row in np.flatnonzero(~self.trained).tolist():
            for which, doubt in enumerate(self.subjects[row].doubts):
                if doubt:
                    found[which, doubt][row] = True
        return dict(sorted(found.items()))

    @cached_property
    def simulated(self) -> Flags:
        return np.array([each.simulated for each in self.subjects], bool)

    def letter(self, which: int) -> str:
        """`A: ` or `B: ` when two are compared."""
        return f"{LETTERS[which]}: " if len(self.predictors) > 1 else ""

    def per_model(self, key: str, title: str, which: int) -> tuple[str, str]:
        """The key and the title of one model's column."""
        return f"{key}_b" if which else key, self.letter(which) + title

    @property
    def credits(self) -> str:
        return "; ".join(self.letter(n) + each.credit for n, each in enumerate(self.predictors))


@dataclass(frozen=True, eq=False)
class Rules:
    include_trained: bool = False
    papers_filter: bool = False
    scope: Flags | None = None
    """A subset to which every score is confined."""


class Sample:
    """The cases that count. Each of the others is left out for the first reason that fits it."""

    def __init__(
        self, cohort: Cohort[CohortCase], rules: Rules, unusable: dict[str, Flags]
    ) -> None:
        reasons = dict(unusable)
        if not rules.include_trained:
            reasons = {TRAINED: cohort.trained} | reasons
        if rules.scope is not None:
            reasons = {OUT_OF_SCOPE: ~rules.scope} | reasons
        self.counted = np.ones(len(cohort), bool)
        self.left_out: dict[str, Flags] = {}
        for reason, flags in reasons.items():
            if (newly := flags & self.counted).any():
                self.left_out[reason] = newly
                self.counted &= ~newly
        self.rows = np.flatnonzero(self.counted)
        present = np.bincount(cohort.patients[self.rows]) > 0
        self.patient_count = int(present.sum())
        self.patients: Rows = (present.cumsum() - 1)[cohort.patients[self.rows]]
        """The patient of each of `rows`, numbered from 0 with no gaps."""


def with_training(subject: T, predictors: Sequence[Predictor], key: ExportKey | None) -> T:
    """The case, with what each predictor's card says of its patient. This is never cached."""
    entry, models = subject.entry, [each.model for each in predictors]
    trained = any(has_seen(model, entry, subject.key, key) for model in models if model)
    doubts = tuple(
        doubt_about(model, entry, subject.simulated, key) if model else OverlapDoubt.UNRECORDED
        for model in models
    )
    return replace(subject, trained=trained, doubts=doubts)


def found_in(folder: Path) -> Found:
    if is_study(folder):
        raise TrusError(f"{folder}: open it in Review and analyse those cases, or export it")
    found = discover([folder])
    if not found.entries:
        raise TrusError(next(iter(found.problems), f"{folder}: it holds no cases"))
    return found


def runners_for(predictors: Sequence[Predictor], device: str) -> list["Runner | None"]:
    """A runner for each model, and None for another tool's files. Only a model imports torch."""
    if not any(each.model for each in predictors):
        return [None] * len(predictors)
    from trusviewer.evaluation.runner import Runner

    return [Runner(each.model, device) if each.model else None for each in predictors]


def part_of(progress: Progress, number: int, count: int) -> Callable[[float], None]:
    return lambda fraction: progress((number + fraction) / count)


def some_of(names: Sequence[str]) -> str:
    first = ", ".join(names[:3])
    return f"{first} and {len(names) - 3:,} more" if len(names) > 3 else first
