"""A core classifier's results. What no threshold changes is kept apart, so a slider is quick."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trusviewer.domain.progress import Progress, unwatched
from trusviewer.evaluation.assessment import Assessment, Measure, Summary, interval_json
from trusviewer.evaluation.cohort import REFUSED, Rules, Sample
from trusviewer.evaluation.columns import UNKNOWN, Column
from trusviewer.evaluation.cores.cohort import CoreCohort
from trusviewer.evaluation.cores.involvement import PAPERS_CUT_PERCENT
from trusviewer.metrics import resampling
from trusviewer.metrics.agreement import finite
from trusviewer.metrics.ranking import Ranking
from trusviewer.metrics.resampling import (
    Estimate,
    Flags,
    Numbers,
    Rows,
    means,
    quotient,
)

AUROC, PRECISION = Measure("auroc", "AUROC"), Measure("average_precision", "Average precision")
SENSITIVITY = Measure("sensitivity", "Sensitivity")
SPECIFICITY = Measure("specificity", "Specificity")
OUTCOMES = ("True negative", "False positive", "False negative", "True positive")
"""In the order of 2 x truth + call."""
ERRORS = "Errors"
BINS = 10


class CoreSample(Sample):
    def __init__(self, cohort: CoreCohort, rules: Rules) -> None:
        unusable = {"Without a grade": ~cohort.graded, REFUSED: np.isnan(cohort.scores.sum(axis=0))}
        if rules.papers_filter:
            unusable[f"Involved {PAPERS_CUT_PERCENT}% or less"] = cohort.slight
        super().__init__(cohort, rules, unusable)
        self.cohort, self.rules = cohort, rules
        self.truth, self.scores = cohort.truth[self.rows], cohort.scores[:, self.rows]
        self.rankings = [Ranking(self.truth, scores) for scores in self.scores]
        self._group_areas: dict[tuple[str, int], list[float]] = {}

    def group_areas(self, factor: str, which: int) -> list[float]:
        """Each group's AUROC."""
        if (factor, which) not in self._group_areas:
            column = self.cohort.factors[factor]
            groups, scores = column.values[self.rows], self.scores[which]
            members = (np.flatnonzero(groups == n) for n in range(len(column.labels or ())))
            areas = [Ranking(self.truth[rows], scores[rows]).areas[0] for rows in members]
            self._group_areas[factor, which] = areas
        return self._group_areas[factor, which]

    @cached_property
    def calibrations(self) -> list[tuple[Rows, Numbers, Numbers]]:
        """Each counted core's bin; then each bin's mean score and share of cancer."""
        return list(map(self._calibration, self.scores))

    def _calibration(self, scores: Numbers) -> tuple[Rows, Numbers, Numbers]:
        bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], scores)
        counts = np.bincount(bins, minlength=BINS)
        score, share = (quotient(np.bincount(bins, w, BINS), counts) for w in (scores, self.truth))
        return bins, score, share

    def resampled(self, progress: Progress = unwatched) -> "Resampled":
        """Bootstrap each predictor's AUROC and average precision. It is slow."""
        draws = resampling.patient_draws(self.patient_count)
        areas = [each.resampled_areas(self.patients, draws, progress) for each in self.rankings]
        return Resampled(draws, areas)


@dataclass(frozen=True, eq=False)
class Resampled:
    draws: Numbers | None
    areas: list[list[Estimate]]


@dataclass(frozen=True)
class Group:
    place: int
    name: str
    outcomes: list[int]
    """How many cores had each of OUTCOMES."""
    auroc: float
    error_rate: Estimate

    def summary(self) -> Summary:
        true_negatives, false_positives, missed, found = self.outcomes
        cancers, others = missed + found, true_negatives + false_positives
        return {
            "group": self.name,
            "cores": cancers + others,
            "cancers": cancers,
            "auroc": finite(self.auroc),
            "sensitivity": found / cancers if cancers else None,
            "specificity": true_negatives / others if others else None,
            "error_rate": self.error_rate.value,
            "error_rate_interval": interval_json(self.error_rate),
        }


class CoreAssessment(Assessment):
    noun = "core"
    cohort: CoreCohort
    sample: CoreSample

    def __init__(
        self, sample: CoreSample, thresholds: tuple[float, ...], resampled: Resampled | None = None
    ) -> None:
        """A score at the threshold counts as cancer. Without `resampled` there are no intervals."""
        self.cohort, self.rules, self.sample = sample.cohort, sample.rules, sample
        self.thresholds, self.resampled = thresholds, resampled
        self._draws = resampled.draws if resampled else None
        self.called: Flags = self.cohort.scores >= np.array(thresholds)[:, None]
        judged = self.cohort.graded & ~np.isnan(self.cohort.scores)
        self.outcomes: Rows = np.where(judged, 2 * self.cohort.truth + self.called, len(OUTCOMES))
        """[predictor, core]: places in OUTCOMES, or one past its end."""
        self.wrong: Flags = (self.called != self.cohort.truth) & sample.counted

    def confusion(self, which: int) -> list[int]:
        return np.bincount(self.outcomes[which, self.sample.rows], minlength=4).tolist()

    def areas(self, which: int) -> tuple[Estimate, Estimate]:
        """AUROC and average precision, with their intervals once the cores have been resampled."""
        plain = [Estimate(area) for area in self.sample.rankings[which].areas]
        area, precision = self.resampled.areas[which] if self.resampled else plain
        return area, precision

    def estimates(self, which: int) -> dict[Measure, Estimate]:
        sample, (area, precision) = self.sample, self.areas(which)
        right, classes = ~self.wrong[which, sample.rows], sample.truth.astype(np.intp)
        specific, sensitive = means(right, classes, 2, sample.patients, self._draws)
        return {AUROC: area, PRECISION: precision, SENSITIVITY: sensitive, SPECIFICITY: specific}

    def breakdown(self, factor: str, which: int) -> list[Group]:
        sample, column = self.sample, self.cohort.factors[factor]
        names, groups = column.labels or (), column.values[sample.rows]
        cells = 4 * groups + self.outcomes[which, sample.rows]
        counts = np.bincount(cells, minlength=4 * len(names)).reshape(-1, 4)
        wrong = self.wrong[which, sample.rows]
        rates = means(wrong, groups, len(names), sample.patients, self._draws)
        areas = sample.group_areas(factor, which)
        return [
            Group(n, name or UNKNOWN, counts[n].tolist(), areas[n], rates[n])
            for n, name in enumerate(names)
            if counts[n].any()
        ]

    def paired_tests(self) -> dict[str, tuple[str, float]]:
        first, second = ~self.wrong[:, self.sample.rows]
        calls = resampling.clustered_mcnemar(first, second, self.sample.patients)
        return {
            "auroc": ("AUROC, paired bootstrap", self.differences()[AUROC].p_value),
            "calls": ("Right calls, clustered McNemar", calls),
        }

    def badness(self, which: int) -> Numbers:
        """Errors first, each by how far its score is from the truth."""
        return abs(self.cohort.scores[which] - self.cohort.truth) + self.wrong[which]

    @property
    def disagreeing(self) -> Flags:
        return self.wrong[0] != self.wrong[-1]

    def _columns(self) -> list[Column]:
        cohort, columns = self.cohort, []
        for n in self.models:
            columns += [
                Column(*cohort.per_model("score", "Score", n), cohort.scores[n]),
                Column(
                    *cohort.per_model("outcome", "Outcome", n), self.outcomes[n], (*OUTCOMES, "")
                ),
            ]
        if self.compares:
            change = cohort.scores[1] - cohort.scores[0]
            columns.append(Column("score_difference", "B - A", change, form="+.3f"))
        return [*columns, *cohort.details, cohort.refusals]

    def _subsets(self) -> dict[str, Flags]:
        named = {}
        for n in self.models:
            letter = self.cohort.letter(n)
            named[letter + ERRORS] = self.wrong[n]
            for place, outcome in enumerate(OUTCOMES):
                named[letter + outcome] = (self.outcomes[n] == place) & self.sample.counted
        return named

    def _cautions(self) -> list[str]:
        truth = self.sample.truth
        if truth.any() and not truth.all():
            return []
        kind, rate = ("Every", "specificity") if truth.all() else ("No", "sensitivity")
        return [
            f"One class only. {kind} core that counts is grade group 2 or higher, so AUROC, "
            f"average precision and {rate} are undefined"
        ]

    def _model_summary(self, which: int) -> Summary:
        keys = (outcome.lower().replace(" ", "_") for outcome in OUTCOMES)
        return {
            "threshold": self.thresholds[which],
            "refused": int(np.isnan(self.cohort.scores[which]).sum()),
            "confusion": dict(zip(keys, self.confusion(which), strict=True)),
            "breakdown": {
                factor: [group.summary() for group in self.breakdown(factor, which)]
                for factor in self.cohort.factors
            },
        }

    @property
    def causes(self) -> Column:
        return self.cohort.refusals
