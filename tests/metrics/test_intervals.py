import numpy as np
import pytest
from scipy import stats

from trusviewer.metrics.intervals import classifier_intervals, mean_interval, newcombe, wilson


def cases(truth, scores, patients=None, first=0):
    return {
        str(first + n): {"significant": bool(t), "cancer_probability": s, "patient": p}
        for n, (t, s, p) in enumerate(
            zip(truth, scores, patients or [None] * len(truth), strict=True)
        )
    }


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize(("right", "count"), [(0, 5), (7, 20), (12, 12)])
def test_wilsons_interval_is_scipys(right, count):
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert wilson(right / count, count) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_auroc_interval_covers_the_truth_in_small_tests():
    rng, true = np.random.default_rng(0), stats.norm.cdf(1.2 / 2**0.5)
    seen = (rng.normal(1.2, 1, (600, 5, 1)) > rng.normal(0, 1, (600, 1, 9))).mean(axis=(1, 2))
    covered = [low <= true <= high for low, high in (newcombe(each, 5, 9) for each in seen)]
    assert 0.93 < np.mean(covered) < 0.99


def test_a_perfect_test_of_four_cores_does_not_exclude_chance():
    low, high = classifier_intervals([cases([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9])], 0.5)["auroc"]
    assert (low < 0.5, high) == (True, 1)
    assert classifier_intervals([cases([0, 0], [0.1, 0.9])], 0.5).keys() == {"specificity"}


def test_copies_and_seeds_add_no_certainty_and_folds_do():
    rng = np.random.default_rng(1)
    truth = np.arange(80) % 2
    scores = rng.normal(truth * 0.2 + 0.4, 0.2)
    one, other = cases(truth[:40], scores[:40]), cases(truth[40:], scores[40:], first=40)
    alone = classifier_intervals([one], 0.5)["auroc"]
    assert classifier_intervals([one, one], 0.5)["auroc"] == pytest.approx(alone)
    assert width(classifier_intervals([one, other], 0.5)["auroc"]) < 0.85 * width(alone)
    patients = np.arange(1, 41).repeat(10).tolist()
    copied = cases(truth[:40].repeat(10), scores[:40].repeat(10), patients)
    assert width(classifier_intervals([copied], 0.5)["auroc"]) > 0.85 * width(alone)


def test_a_means_interval_is_students_when_each_case_is_a_patient():
    values = [0.7, 0.8, 0.85, 0.6]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    volumes = {str(n): {"dice": value} for n, value in enumerate(values)}
    assert mean_interval([volumes, volumes], "dice") == pytest.approx(tuple(expected))
    assert mean_interval([{"a": {"dice": 0.5}}], "dice") is None
