import math

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from trusviewer.metrics.reliability import LINEAR, QUADRATIC, BlandAltman, angle_deg, weighted_kappa
from trusviewer.metrics.resampling import patient_draws

WEIGHTS = [(LINEAR, "linear"), (QUADRATIC, "quadratic")]


def kappa(pairs, power):
    return weighted_kappa(np.array(pairs, np.intp), 5, power, np.arange(len(pairs))).value


@pytest.mark.parametrize(("power", "name"), WEIGHTS)
@pytest.mark.parametrize("used", [(1, 2, 3, 4, 5), (1, 2, 5), (2, 4)])
def test_kappa_is_scikit_learns_on_the_whole_scale(power, name, used):
    rng = np.random.default_rng(len(used))
    first = rng.choice(used, 60)
    second = np.where(rng.random(60) < 0.5, first, rng.choice(used, 60))
    expected = cohen_kappa_score(first, second, labels=[1, 2, 3, 4, 5], weights=name)
    assert kappa(np.c_[first, second], power) == pytest.approx(expected)


def test_kappa_worked_by_hand():
    # The steps apart are 0, 1, 0, 2. Over all 16 crossings they sum to 26, their squares to 60.
    pairs = [(1, 1), (2, 3), (4, 4), (5, 3)]
    crossed = [abs(a - b) for a, _ in pairs for _, b in pairs]
    assert (sum(crossed), sum(n * n for n in crossed)) == (26, 60)
    assert kappa(pairs, LINEAR) == pytest.approx(1 - (3 / 4) / (26 / 16))
    assert kappa(pairs, QUADRATIC) == pytest.approx(1 - (5 / 4) / (60 / 16))


def test_kappa_is_undefined_with_no_scores_or_with_one_score_throughout():
    assert math.isnan(kappa([], LINEAR))
    assert math.isnan(kappa([(3, 3), (3, 3)], QUADRATIC))


@pytest.mark.parametrize(("power", "name"), WEIGHTS)
def test_a_resample_of_kappa_repeats_whole_patients(power, name):
    rng = np.random.default_rng(1)
    pairs, patients, draws = rng.integers(1, 6, (40, 2)), np.arange(40) % 8, patient_draws(8)
    resampled = weighted_kappa(pairs, 5, power, patients, draws).resampled
    for n in range(3):
        first, second = np.repeat(pairs, draws[patients, n].astype(int), axis=0).T
        expected = cohen_kappa_score(first, second, labels=[1, 2, 3, 4, 5], weights=name)
        assert resampled[n] == pytest.approx(expected)


def test_bland_altman_worked_by_hand():
    fit = BlandAltman.of([-1, 2, math.nan, 5])  # The mean is 2, and the variance (9 + 0 + 9) / 2.
    assert (fit.count, fit.bias, fit.deviation) == (3, 2, 3)
    assert fit.limits == pytest.approx((-3.88, 7.88))
    assert fit.text("mL") == "bias +2.0 mL, limits of agreement -3.9 to +7.9"
    assert BlandAltman.of([4]).as_json() == {
        "cases": 1,
        "bias": 4,
        "standard_deviation": None,
        "limits": None,
    }


def test_angles():
    assert angle_deg((1, 0), (3, 3)) == pytest.approx(45)
    assert angle_deg((1, 2, 3), (2, 4, 6)) == pytest.approx(0)
    assert angle_deg((0, 0, 1), (0, 0, -2)) == pytest.approx(180)
    assert math.isnan(angle_deg((0, 0), (1, 0)))
