"""95% intervals for a training's test figures, which hold for a test set of any size.

A bootstrap alone is undefined for a few patients, and has no width when no case is wrong. So a
classifier's interval spans both a formula's and, where there is one, the bootstrap's by patient.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from trusviewer.metrics.ranking import Ranking
from trusviewer.metrics.resampling import Estimate, means, patient_draws

Interval = tuple[float, float]
Cases = Mapping[str, Mapping[str, float | None]]
"""One model's test cases, by their ids. `patient` is a number that a patient's cases share."""
_Z = 1.959964


def wilson(share: float, count: int) -> Interval:
    """Wilson's interval for a share of `count` cases."""
    return _score_interval(share, lambda true: true * (1 - true) / count)


def newcombe(auroc: float, positives: int, negatives: int) -> Interval:
    """Newcombe's interval for an AUROC (Statistics in Medicine 2006;25:559, method 5)."""
    others = (positives + negatives) / 2 - 1

    def variance(true: float) -> float:
        spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        return true * (1 - true) * spread / (positives * negatives)

    return _score_interval(auroc, variance)


def _score_interval(seen: float, variance: Callable[[float], float]) -> Interval:
    """The true values, from 0 to 1, that lie within 1.96 of their own deviations of `seen`."""

    def end(outside: float) -> float:
        inside = seen
        for _ in range(40):
            middle = (inside + outside) / 2
            if (middle - seen) ** 2 <= _Z**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return end(0), end(1)


def patient_numbers(cases: Cases) -> dict[str, int]:
    """Each case's patient, counted from 0. A case that names none stands alone."""
    numbers: dict[object, int] = {}
    return {
        name: numbers.setdefault(cases[name].get("patient") or name, len(numbers))
        for name in sorted(cases)
    }


def classifier_intervals(models: Sequence[Cases], threshold: float) -> dict[str, Interval]:
    """Intervals for the mean figures of models that were tested on the same cases, or on folds."""
    every = {name: case for cases in models for name, case in cases.items()}
    patient_of = patient_numbers(every)
    draws = patient_draws(len(set(patient_of.values())))
    found: list[list[Estimate]] = []
    for cases in filter(None, models):
        truth = np.array([case["significant"] for case in cases.values()], bool)
        scores = np.array([case["cancer_probability"] for case in cases.values()], float)
        patients = np.array([patient_of[name] for name in cases])
        areas = Ranking(truth, scores).resampled_areas(patients, draws)
        own_draws = None if draws is None else draws[: patients.max() + 1]
        right = (scores >= threshold) == truth
        found.append([*areas, *means(right, (~truth).astype(np.intp), 2, patients, own_draws)])
    positives = sum(bool(case["significant"]) for case in every.values())
    negatives = len(every) - positives
    formulas: dict[str, Callable[[float], Interval]] = {
        "auroc": lambda value: newcombe(value, positives, negatives),
        "average_precision": lambda value: wilson(value, positives),
        "sensitivity": lambda value: wilson(value, positives),
        "specificity": lambda value: wilson(value, negatives),
    }
    intervals = {}
    for place, (name, formula) in enumerate(formulas.items()):
        if defined := [each[place] for each in found if not math.isnan(each[place].value)]:
            value = fmean(each.value for each in defined)
            resamples = [each.resampled for each in defined if each.resampled is not None]
            whole = np.mean(resamples, axis=0) if len(resamples) == len(defined) else None
            ends = [*formula(value), *(Estimate(value, whole).interval or ())]
            intervals[name] = min(ends), max(ends)
    return intervals


def mean_interval(models: Sequence[Cases], name: str, most: float = math.inf) -> Interval | None:
    """Student's interval for the mean of a figure that is not negative. It needs two patients."""
    from scipy.special import stdtrit

    held = [
        (key, case) for cases in models for key, case in cases.items() if case.get(name) is not None
    ]
    patient_of = patient_numbers(dict(held))
    if (count := len(set(patient_of.values()))) < 2:
        return None
    values = np.array([case[name] for _, case in held], float)
    mean = float(values.mean())
    by_patient = np.bincount([patient_of[key] for key, _ in held], values - mean)
    error = math.sqrt(count / (count - 1) * (by_patient**2).sum()) / len(values)
    reach = float(stdtrit(count - 1, 0.975)) * error
    return max(mean - reach, 0.0), min(mean + reach, most)
