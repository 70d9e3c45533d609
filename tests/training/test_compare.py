import csv

import pytest
from scipy import stats

from tests.training.tiny import options, tiny
from trusviewer.jobs import process
from trusviewer.jobs.comparison import paper_tables
from trusviewer.jobs.tables import paired_p
from trusviewer.training.runner import run_training


@pytest.fixture
def trained(monkeypatch):
    """Runs each trainer in this process, and lists the runs."""
    names = []

    def train(run, threads):
        names.append(run.path.name)
        assert run_training(run), run.problems.read_text()
        return []

    monkeypatch.setattr(process, "train", train)
    return names


def test_the_paired_test_is_scipys():
    first, second = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.1}, {"c": 0.65, "b": 0.6, "a": 0.8}
    assert paired_p(first, second, {}) == pytest.approx(
        stats.ttest_rel([0.9, 0.8, 0.7], [0.8, 0.6, 0.65]).pvalue
    )
    assert paired_p(first, first, {}) is None


def test_a_patients_cases_count_once_in_the_paired_test():
    first = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.5, "e": 0.6}
    second = {"a": 0.8, "b": 0.6, "c": 0.55, "d": 0.5, "e": 0.3}
    cases = {key: {"patient": n} for key, n in zip(first, (7, 7, 7, 8, 9), strict=True)}
    assert paired_p(first, second, cases) == pytest.approx(
        stats.ttest_1samp([0.15, 0, 0.3], 0).pvalue
    )


def test_each_way_of_adapting_is_chained_from_site_to_site(tmp_path):
    methods, first, second = paper_tables("glands", tmp_path, [tmp_path / "b", tmp_path / "c"], [])
    assert [row.start for row in first.rows] == [None, *[methods.reference] * 3]
    assert [row.start for row in second.rows[1:]] == first.rows[1:]
    assert methods.reference.recipe == "coorddr-unet"


def test_a_comparison_shares_a_backbone_and_is_not_trained_twice(
    cli, trained, simulated_cores, tmp_path
):
    words = (
        "compare",
        "cores",
        "--data",
        simulated_cores,
        "-o",
        tmp_path,
        "--preset",
        "compact",
        "--seeds",
        2,
    )
    words += ("--only", "ssl-linear", "--only", "ssl-finetune", *options(tiny("ssl-linear")))
    (table,) = cli(*words, "--json").json
    assert [(row["label"], row["trials"]) for row in table["rows"]] == [
        ("ssl-linear", 2),
        ("ssl-finetune", 2),
    ]
    assert "Simulated: no evidence" in cli(*words).out
    assert trained == ["vicreg", "ssl-linear", "ssl-finetune"]
    saved = list(csv.DictReader((tmp_path / "methods.csv").read_text("utf-8-sig").splitlines()))
    assert float(saved[0]["auroc_sd"]) == pytest.approx(table["rows"][0]["auroc_sd"], abs=1e-4)
    assert "other settings" in cli(*words, "--set", "invert=false").err
    assert "none of these recipes" in cli(*words, "--set", "slices=5").refusal()


def test_a_sweep_of_lambda_measures_forgetting_and_plots_it(
    cli, trained, simulated_volumes, tmp_path
):
    data = ("--data", simulated_volumes, "--new-site", simulated_volumes, "--only", "gland-compact")
    words = (
        "compare",
        "glands",
        *data,
        "-o",
        tmp_path,
        "--seeds",
        1,
        *options(tiny("gland-compact")),
    )
    assert "two values" in cli(*words, "--sweep", "distillation=1").refusal()
    (table,) = cli(*words, "--sweep", "distillation=0,0.5", "--json").json
    assert [row["label"] for row in table["rows"]] == ["0", "0.5"]
    for row in table["rows"]:
        assert row["old_site_1_forgetting"] == pytest.approx(
            row["old_site_1_dice_before"] - row["old_site_1_dice"]
        )
    assert (tmp_path / f"{table['table']}.png").stat().st_size > 5000
