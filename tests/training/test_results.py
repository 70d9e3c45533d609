import json

import numpy as np
import pytest

from tests.training.finished_run import finished_run
from trusviewer.evaluation.training_results import intervals_of
from trusviewer.inference.model import Model
from trusviewer.jobs import tables
from trusviewer.jobs.comparison import Comparison, paper_tables
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.results import in_words, trials_of, warning_of
from trusviewer.session.prediction import catalogue

TRUTH = np.arange(40) % 2


@pytest.mark.parametrize(
    ("truth", "scores", "verdict"),
    [
        (TRUTH, 0.1 + 0.8 * TRUTH, ""),
        (TRUTH, 0.350 + 0.002 * TRUTH, "Constant"),
        (TRUTH, np.linspace(0, 1, 40), "No better than chance on this test"),
        (TRUTH, 0.9 - 0.8 * TRUTH, "Worse than chance"),
        (TRUTH * 0, np.linspace(0, 1, 40), "Not shown to beat chance"),
    ],
)
def test_a_run_and_its_card_give_one_verdict(tmp_path, cli, truth, scores, verdict):
    run = finished_run(tmp_path / "run", truth, scores)
    warning = warning_of(trials_of(run))
    assert warning.partition(":")[0] == verdict
    model = Model.find(run.path)
    assert catalogue.headline(model.card).startswith(verdict or "AUROC 1 (95% interval 0.9")
    assert warning in catalogue.details(model)
    assert cli("models", "list", "--json").json[-1]["warning"] == warning


def test_a_comparison_gives_intervals_and_warnings(tmp_path):
    finished_run(tmp_path / "runs/roi-supervised", TRUTH, 0.35 + 0.002 * TRUTH)
    finished_run(tmp_path / "runs/trusformer", TRUTH, np.linspace(0, 0.6, 40) + 0.3 * TRUTH)
    (table,) = paper_tables("cores", tmp_path, [], ["roi-supervised", "trusformer"])
    rows = tables.rows_of(Comparison(tmp_path, Preset.COMPACT, []), table)
    constant, working = tables.as_records(rows)
    assert constant["warning"].startswith("Constant")
    assert not working["warning"]
    assert 0.5 < working["auroc_low"] < working["auroc"] < working["auroc_high"] < 1
    text = tables.as_markdown(table, rows)
    assert f"({working['auroc_low']:.2f} to {working['auroc_high']:.2f})" in text
    assert "| Constant |" in text


def test_adapting_gives_each_site_its_intervals_before_and_after():
    cases = {
        f"{site}{n}": {"dice": dice + 0.02 * n, "dice_before": dice - 0.3 + 0.04 * n}
        for site, dice in (("", 0.8), ("old_site_1_", 0.6))
        for n in range(3)
    }
    reach = 4.3027 * 0.02 / 3**0.5  # Student's t for two degrees of freedom, times the error.
    assert intervals_of([cases], Model.bundled("gland-compact").card) == {
        name: pytest.approx((mean - width * reach, mean + width * reach), abs=1e-4)
        for name, mean, width in [
            ("dice", 0.82, 1),
            ("dice_before", 0.54, 2),
            ("old_site_1_dice", 0.62, 1),
            ("old_site_1_dice_before", 0.34, 2),
        ]
    }


def test_a_network_that_learns_nothing_is_called_constant(train, simulated_cores):
    run = train("roi-supervised", simulated_cores, "learning_rate=0")
    (trial,) = trials = trials_of(run)
    test = trial.card.test
    assert test["auroc_low"] < test["auroc_high"]
    assert f"({test['auroc_low']:.2f} to {test['auroc_high']:.2f})" in in_words(trials)[0]
    assert warning_of(trials).startswith("Constant")
    cases = json.loads((run.path / "test.json").read_text()).values()
    assert 1 < len({case["patient"] for case in cases}) < len(cases)
