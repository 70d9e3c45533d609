"""Agreement between two readers, neither of whom is the truth. An undefined figure is NaN."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.metrics.agreement import finite
from trusviewer.metrics.resampling import Estimate, Numbers, Rows, quotient

LINEAR, QUADRATIC = 1, 2
_LIMIT_DEVIATIONS = 1.96


def weighted_kappa(
    pairs: Rows, levels: int, power: int, patients: Rows, draws: Numbers | None = None
) -> Estimate:
    """Cohen's kappa, 1 - sum(w O) / sum(w E), with w = |i - j| ** power.

    Each row of `pairs` holds two scores from 1 to `levels`. O counts the pairs, and E is what
    chance would give. A score that nobody gave still counts as a step of the scale.
    """
    steps = np.arange(levels)
    weights = abs(steps[:, None] - steps) ** power

    def kappa(observed: NDArray[np.float64]) -> NDArray[np.float64]:
        first, second = observed.sum(-1), observed.sum(-2)
        chance = np.einsum("...i,ij,...j", first, weights, second)
        return 1 - quotient((weights * observed).sum((-1, -2)) * first.sum(-1), chance)

    count = int(patients.max(initial=0)) + 1 if draws is None else len(draws)
    tables = np.zeros((count, levels, levels))
    np.add.at(tables, (patients, *(pairs.reshape(-1, 2).T - 1)), 1)
    resampled = None if draws is None else kappa(np.tensordot(draws, tables, (0, 0)))
    return Estimate(float(kappa(tables.sum(0))), resampled)


@dataclass(frozen=True)
class BlandAltman:
    """The mean of paired differences, and the limits within which 95% of them are expected."""

    count: int
    bias: float
    deviation: float
    """The differences' sample standard deviation."""

    @classmethod
    def of(cls, differences: ArrayLike) -> Self:
        known = np.asarray(differences, float)
        known = known[np.isfinite(known)]
        bias = float(known.mean()) if len(known) else math.nan
        return cls(len(known), bias, float(known.std(ddof=1)) if len(known) > 1 else math.nan)

    @property
    def limits(self) -> tuple[float, float]:
        reach = _LIMIT_DEVIATIONS * self.deviation
        return self.bias - reach, self.bias + reach

    def as_json(self) -> dict[str, object]:
        return {
            "cases": self.count,
            "bias": finite(self.bias),
            "standard_deviation": finite(self.deviation),
            "limits": list(self.limits) if self.count > 1 else None,
        }

    def text(self, unit: str) -> str:
        limits = ", limits of agreement {:+.1f} to {:+.1f}".format(*self.limits)
        return f"bias {self.bias:+.1f} {unit}" + (limits if self.count > 1 else "")


def angle_deg(first: ArrayLike, second: ArrayLike) -> float:
    """The angle between two directions, from 0 to 180. It is NaN if either has no length."""
    ways = np.asarray([first, second], float)
    one, other = quotient(ways, np.linalg.norm(ways, axis=1, keepdims=True))
    return math.degrees(2 * math.atan2(math.dist(one, other), math.dist(one, -other)))
