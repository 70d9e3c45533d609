"""ROC and precision-recall from one sort, with weights, so that a bootstrap need not sort again."""

from functools import cached_property

import numpy as np

from trusviewer.domain.progress import Progress, unwatched
from trusviewer.metrics.resampling import Estimate, Flags, Numbers, Rows, quotient

_RESAMPLES_AT_ONCE = 100


class Ranking:
    def __init__(self, truth: Flags, scores: Numbers) -> None:
        self.order = np.argsort(-scores)
        self._truth, self._falling = truth[self.order], scores[self.order]

    @cached_property
    def steps(self) -> Rows:
        """Places in `order`: the last case at each distinct score."""
        return np.flatnonzero(np.diff(self._falling, append=-np.inf))

    @cached_property
    def curves(self) -> tuple[Numbers, Numbers, Numbers]:
        """False-positive rate, sensitivity and precision, with the threshold at each step."""
        found, called = self._truth.cumsum()[self.steps], self.steps + 1
        return (
            quotient(called - found, np.sum(~self._truth)),
            quotient(found, np.sum(self._truth)),
            found / called,
        )

    @cached_property
    def _ahead(self) -> tuple[Rows, Rows, Rows]:
        """For each positive: negatives above it, negatives not below it, positives not below it."""
        positives, negatives = -self._falling[self._truth], -self._falling[~self._truth]
        return (
            np.searchsorted(negatives, positives, "left"),
            np.searchsorted(negatives, positives, "right"),
            np.searchsorted(positives, positives, "right"),
        )

    def _areas(self, positives: Numbers, negatives: Numbers) -> Numbers:
        """AUROC and average precision for weights [case in falling order, resample]."""
        above, reached, found = self._ahead
        false, true = (_running_total(weights) for weights in (negatives, positives))
        beaten = false[-1] - (false[above] + false[reached]) / 2
        precision = true[found] / np.maximum(true[found] + false[reached], 1)
        wins, precise = (
            (positives * each).sum(axis=0, dtype=float) for each in (beaten, precision)
        )
        pairs = true[-1].astype(float) * false[-1]
        return np.array([quotient(wins, pairs), quotient(precise, np.where(pairs, true[-1], 0))])

    @cached_property
    def areas(self) -> list[float]:
        """AUROC and average precision. Both are NaN without both classes, or if a score is NaN."""
        if np.isnan(self._falling).any():
            return [np.nan, np.nan]
        ones = np.ones((len(self.order), 1))
        return self._areas(ones[self._truth], ones[~self._truth])[:, 0].tolist()

    def resampled_areas(
        self, patients: Rows, draws: Numbers | None, progress: Progress = unwatched
    ) -> list[Estimate]:
        if draws is None:
            return [Estimate(area) for area in self.areas]
        owners, parts = patients[self.order], []
        for first in range(0, draws.shape[1], _RESAMPLES_AT_ONCE):
            progress(first / draws.shape[1])
            some = draws[:, first : first + _RESAMPLES_AT_ONCE]
            parts.append(self._areas(some[owners[self._truth]], some[owners[~self._truth]]))
        return list(map(Estimate, self.areas, np.hstack(parts)))


def _running_total(weights: Numbers) -> Numbers:
    totals = np.zeros((len(weights) + 1, weights.shape[1]), weights.dtype)
    np.cumsum(weights, axis=0, out=totals[1:])
    return totals
