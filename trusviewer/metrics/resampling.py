"""Intervals and paired tests that take the patient, not the case, as the unit."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
MIN_PATIENTS = 5
_MIN_DEFINED = 0.9
Numbers = NDArray[np.floating]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Estimate:
    """A figure and its bootstrap resamples. NaN is undefined; failures make a distance infinite."""

    value: float
    resampled: Numbers | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The central 95% of the resamples, unless over a tenth of them are undefined."""
        if self.resampled is None or np.isnan(self.resampled).mean() > 1 - _MIN_DEFINED:
            return None
        defined = self.resampled[~np.isnan(self.resampled)]
        low, high = np.quantile(defined, (0.025, 0.975), method="inverted_cdf").tolist()
        return low, high

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference. Both must have been resampled with the same draws."""
        if self.resampled is None or other.resampled is None:
            return Estimate(self.value - other.value)
        with np.errstate(invalid="ignore"):
            return Estimate(self.value - other.value, self.resampled - other.resampled)

    @property
    def p_value(self) -> float:
        """The two-sided p-value against 0, from the value over its bootstrap deviation."""
        if self.resampled is None or self.interval is None:
            return math.nan
        if not (deviation := float(np.nanstd(self.resampled, ddof=1))):
            return math.nan if self.value else 1.0
        return _two_sided(self.value / deviation)


def _two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def patient_draws(patients: int) -> Numbers | None:
    """[patient, resample]: how often each is drawn. The seed is fixed, so a result repeats."""
    if patients < MIN_PATIENTS:
        return None
    rng = np.random.default_rng(0)
    draws = np.empty((RESAMPLES, patients), np.float32)
    for counts in draws:
        counts[:] = np.bincount(rng.integers(patients, size=patients), minlength=patients)
    return np.ascontiguousarray(draws.T)


def quotient(top: ArrayLike, bottom: ArrayLike) -> NDArray[np.float64]:
    """Divide, giving NaN where the divisor is 0."""
    return np.asarray(top, float) / np.where(bottom, bottom, np.nan)


def means(
    values: Numbers | Flags, groups: Rows, count: int, patients: Rows, draws: Numbers | None
) -> list[Estimate]:
    """The mean of the values in each of `count` groups. A case of group -1 is in none."""
    held, width = groups >= 0, int(patients.max(initial=0)) + 1
    cells = groups[held] * width + patients[held]
    top, bottom = (
        np.bincount(cells, weights, count * width).reshape(count, width)
        for weights in (values[held], None)
    )
    points = quotient(top.sum(axis=1), bottom.sum(axis=1)).tolist()
    if draws is None:
        return [Estimate(point) for point in points]
    sums = np.vstack([top, bottom], dtype=np.float32) @ draws
    enough = np.count_nonzero(bottom, axis=1) >= MIN_PATIENTS
    resampled = quotient(sums[:count], sums[count:])
    return [Estimate(points[n], resampled[n] if enough[n] else None) for n in range(count)]


def median(values: Numbers, patients: Rows, draws: Numbers | None) -> Estimate:
    """The median of the values that are not NaN. Infinite ones count, as the largest."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return Estimate(math.nan)
    ranked, point = values[order], float(np.median(values[order]))
    if draws is None or len(np.unique(patients[order])) < MIN_PATIENTS:
        return Estimate(point)
    below = draws[patients[order]].cumsum(axis=0)
    half = below[-1] / 2
    middle = (ranked[(below >= half).argmax(axis=0)] + ranked[(below > half).argmax(axis=0)]) / 2
    return Estimate(point, np.where(half > 0, middle, np.nan))


def _patient_means(values: Numbers, patients: Rows) -> NDArray[np.float64]:
    return np.bincount(patients, values) / np.bincount(patients)


def clustered_mcnemar(first_right: Flags, second_right: Flags, patients: Rows) -> float:
    """The p-value of Durkalski's test. With one case a patient it is McNemar's."""
    shares = _patient_means(second_right.astype(float) - first_right, patients)
    if len(shares) < MIN_PATIENTS:
        return math.nan
    return _two_sided(shares.sum() / np.linalg.norm(shares)) if shares.any() else 1.0


def paired_t(differences: Numbers, patients: Rows) -> float:
    """The p-value of a two-sided t-test on each patient's mean difference.

    It is NaN with under two patients, or where the differences do not vary, since t is then
    undefined.
    """
    from scipy.special import stdtr  # The window calls this, and scipy.stats is slow to import.

    each = _patient_means(differences, patients)
    if len(each) < 2 or np.ptp(each) < 1e-12:
        return math.nan
    t = each.mean() / each.std(ddof=1) * math.sqrt(len(each))
    return float(2 * stdtr(len(each) - 1, -abs(t)))
