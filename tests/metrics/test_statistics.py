import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from trusviewer.evaluation.cores.involvement import too_slight
from trusviewer.metrics import resampling
from trusviewer.metrics.agreement import auroc
from trusviewer.metrics.ranking import Ranking
from trusviewer.metrics.resampling import Estimate, patient_draws


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    truth = rng.random(120) < 0.3
    return truth, (0.7 * rng.random(120) + 0.3 * truth).round(1), np.arange(120) // 4


def test_curves_and_areas_agree_with_scikit_learn_where_scores_tie(data):
    truth, scores, _ = data
    ranking = Ranking(truth, scores)
    assert ranking.areas == pytest.approx(
        [metrics.roc_auc_score(truth, scores), metrics.average_precision_score(truth, scores)]
    )
    alarms, found, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    precision = metrics.precision_recall_curve(truth, scores)[0][-2::-1]
    np.testing.assert_allclose(ranking.curves, [alarms[1:], found[1:], precision])


def test_each_resample_is_that_of_whole_patients(data):
    truth, scores, patients = data
    draws = patient_draws(30)
    assert (draws.sum(axis=0) == 30).all()
    area, precision = Ranking(truth, scores).resampled_areas(patients, draws)
    (found,) = resampling.means(scores >= 0.5, truth - 1, 1, patients, draws)
    middle = resampling.median(scores, patients, draws)
    for n in (0, 417, 999):
        rows = np.repeat(np.arange(120), draws[patients, n].astype(int))
        assert [each.resampled[n] for each in (area, precision, found, middle)] == pytest.approx(
            [
                metrics.roc_auc_score(truth[rows], scores[rows]),
                metrics.average_precision_score(truth[rows], scores[rows]),
                metrics.recall_score(truth[rows], scores[rows] >= 0.5),
                np.median(scores[rows]),
            ]
        )


def test_repeating_a_patients_cores_does_not_narrow_the_interval(data):
    truth, scores, _ = data
    once, repeated = (
        Ranking(truth.repeat(n), scores.repeat(n))
        .resampled_areas(np.arange(120).repeat(n), patient_draws(120))[0]
        .interval
        for n in (1, 12)
    )
    assert once == pytest.approx(repeated)
    assert once[1] - once[0] > 0.1


def test_one_class_or_too_few_patients_give_no_number():
    assert np.isnan(Ranking(np.zeros(9, bool), np.linspace(0, 1, 9)).areas).all()
    assert np.isnan(Ranking(np.ones(9, bool), np.linspace(0, 1, 9)).areas).all()
    assert patient_draws(4) is None
    lone = Ranking(np.arange(20) == 0, np.linspace(1, 0, 20))
    area, _ = lone.resampled_areas(np.arange(20), patient_draws(20))
    assert (area.value, area.interval) == (1, None)


def test_paired_tests_agree_with_scipy(data):
    truth, scores, patients = data
    first, second = scores > 0.4, truth | (scores > 0.6)
    gained, lost = (second & ~first).sum(), (first & ~second).sum()
    mcnemar = stats.chi2.sf((gained - lost) ** 2 / (gained + lost), 1)
    assert resampling.clustered_mcnemar(first, second, np.arange(120)) == pytest.approx(mcnemar)
    copies = (each.repeat(5) for each in (first, second, np.arange(120)))
    assert resampling.clustered_mcnemar(*copies) == pytest.approx(mcnemar)
    by_patient = (scores - 0.4).reshape(30, 4).mean(axis=1)
    assert resampling.paired_t(scores - 0.4, patients) == pytest.approx(
        stats.ttest_1samp(by_patient, 0).pvalue
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("differences", [[], [0.3], [0, 0, 0], [0, 0, 0.1], [-0.2, 0.5]], ids=str)
def test_the_t_test_is_undefined_where_scipys_is(differences):
    expected = stats.ttest_rel(differences, np.zeros(len(differences))).pvalue
    found = resampling.paired_t(np.array(differences, float), np.arange(len(differences)))
    assert found == pytest.approx(expected, nan_ok=True)


def test_auroc_is_undefined_with_no_cases_or_a_score_that_is_not_a_number():
    assert auroc([], []) is None
    assert auroc([0, 1, 1], [0.1, np.nan, 0.9]) is None


def test_a_model_does_not_differ_from_itself(data):
    truth, scores, patients = data
    area, _ = Ranking(truth, scores).resampled_areas(patients, patient_draws(30))
    assert ((area - area).interval, (area - area).p_value) == ((0, 0), 1)
    assert Estimate(1.96, np.tile([-1.0, 1.0], 500)).p_value == pytest.approx(0.05, abs=0.001)


def test_the_papers_rule_leaves_out_exactly_40_and_keeps_unknown():
    assert too_slight([10, 40, 40.5, np.nan]).tolist() == [True, True, False, False]
    assert not too_slight(None)
    assert not too_slight(0, cut=0)
