import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import calibration, metrics

from tests.evaluation import cohorts
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.needle import Needle
from trusviewer.domain.pathology import Grade
from trusviewer.evaluation.cache import cache_folder
from trusviewer.evaluation.cohort import Rules
from trusviewer.evaluation.cores.assessment import CoreSample
from trusviewer.evaluation.cores.reading import outside_shares
from trusviewer.evaluation.cores.scoring import score_cores
from trusviewer.evaluation.predictors import Predictor
from trusviewer.evaluation.stamps import Stamps
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.inference.bags import needle_bag
from trusviewer.inference.card import WEIGHTS_FILE
from trusviewer.inference.model import DEFAULT_CORE_MODEL, Model
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.score import CoreScore
from trusviewer.inference.tasks.core import CORE

CORES = cohorts.tabled_cores()
SCORES = cohorts.noisy_scores(CORES)
TRUTH = np.array([core.grade.significant for core in CORES])
TIE = np.sort(SCORES)[70]


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(*more, cores=CORES, scores=SCORES):
        # In reverse, so that only a join by id is right.
        table = cohorts.write_scores(tmp_path / "scores.csv", cores[::-1], scores[::-1])
        return cli(
            "evaluate", "cores", cohorts.tabled_cohort(tmp_path, cores), "--scores", table, *more
        )

    return run


def expected(kept=slice(None), threshold=0.5):
    truth, scores = TRUTH[kept], SCORES[kept]
    return {
        "auroc": metrics.roc_auc_score(truth, scores),
        "average_precision": metrics.average_precision_score(truth, scores),
        "sensitivity": metrics.recall_score(truth, scores >= threshold),
        "specificity": metrics.recall_score(truth, scores >= threshold, pos_label=0),
    }


def agrees(result, wanted):
    return {key: result[key] for key in wanted} == pytest.approx(wanted)


def test_the_numbers_are_scikit_learns(evaluate):
    result = evaluate("--json", "--threshold", TIE).json
    assert agrees(result, expected(threshold=TIE))
    assert (
        list(result["confusion"].values())
        == metrics.confusion_matrix(TRUTH, TIE <= SCORES).ravel().tolist()
    )
    assert all(low < result[key] < high for key, (low, high) in result["intervals"].items())
    (east,) = [group for group in result["breakdown"]["centre"] if group["group"] == "East"]
    wanted = expected(np.array([core.centre == "East" for core in CORES]), TIE)
    del wanted["average_precision"]
    assert agrees(east, wanted)
    assert [group["group"] for group in result["breakdown"]["grade"]] == [
        "Benign",
        "GG1",
        "GG2",
        "GG4",
    ]
    bands = {group["group"]: group["cores"] for group in result["breakdown"]["involvement"]}
    assert bands["21 to 40%"] == sum(core.involvement_percent == 40 for core in CORES)


def test_calibration_is_scikit_learns(tmp_path):
    table = cohorts.write_scores(tmp_path / "scores.csv", CORES, SCORES)
    cohort = score_cores(cohorts.tabled_cohort(tmp_path, CORES), [Predictor(table)])
    _, score, share = CoreSample(cohort, Rules()).calibrations[0]
    np.testing.assert_allclose(
        [share, score], calibration.calibration_curve(TRUTH, SCORES, n_bins=10)
    )


def test_the_saved_roc_gives_its_area_and_says_what_its_marks_mean(evaluate, tmp_path_factory):
    out = tmp_path_factory.mktemp("saved")
    result = evaluate("--json", "--format", "svg", "-o", out).json
    roc = (out / "roc.svg").read_text()
    assert f"<!-- AUROC {metrics.roc_auc_score(TRUTH, SCORES):.3f} -->" in roc  # The legend.
    caption = (out / "roc.caption.txt").read_text()
    assert "The square marks the threshold" in caption
    assert "The square marks" not in roc
    assert f"{result['intervals']['auroc'][1]:.3f})" in caption


def test_the_papers_filter_is_off_until_asked_for(evaluate):
    assert evaluate("--json").json["counted"] == len(CORES)
    slight = np.array([core.grade.significant and core.involvement_percent <= 40 for core in CORES])
    result = evaluate("--json", "--papers-filter").json
    assert agrees(result, expected(~slight))
    assert result["left_out"] == {"involved 40% or less": slight.sum()}


def test_a_one_class_cohort_says_so(evaluate, tmp_path):
    benign = [replace(core, grade=Grade(False), involvement_percent=None) for core in CORES]
    result = evaluate("--json", cores=benign).json
    assert [result[key] for key in ("auroc", "average_precision", "sensitivity")] == [None] * 3
    assert result["specificity"] == (SCORES < 0.5).mean()
    assert "One class only" in evaluate(cores=benign).out


def test_cores_with_no_score_or_grade_are_counted_apart(evaluate):
    cores = [replace(CORES[0], grade=None, involvement_percent=None), *CORES[1:]]
    result = evaluate("--json", cores=cores, scores=[0.5, "NA", "", *SCORES[3:]]).json
    assert agrees(result, expected(slice(3, None)))
    assert (result["refused"], result["left_out"]) == (2, {"without a grade": 1, "not scored": 2})


def test_two_predictors_are_compared_on_the_cores_that_both_scored(evaluate, tmp_path):
    better = cohorts.noisy_scores(CORES, 1, skill=0.45)
    other = cohorts.write_scores(tmp_path / "other.csv", CORES[8:], better[8:])
    result = evaluate("--json", "--against", other).json
    assert agrees(result, expected(slice(8, None)))
    gain = metrics.roc_auc_score(TRUTH[8:], better[8:]) - result["auroc"]
    difference = result["difference"]
    assert difference["auroc"] == pytest.approx(gain)
    assert difference["intervals"]["auroc"][0] > 0
    assert difference["p_values"]["auroc"] < 0.05
    assert difference["disagreeing"] == ((SCORES >= 0.5) != (better >= 0.5))[8:].sum()


@pytest.mark.parametrize(
    "text",
    [
        "Results\n\nCore ID;Cancer probability\np0_rbl;0,25\n\nP0_RBM;0,8\nMean;0,525\n",
        "\ufeff,score,core\r\n0,25%,P0_RBL\r\n1,8e-1,P0_RBM\r\n",
    ],
)
def test_scores_as_people_save_them(tmp_path, text):
    (table := tmp_path / "scores.csv").write_text(text, encoding="utf-8", newline="")
    cohort = score_cores(cohorts.tabled_cohort(tmp_path, CORES[:2]), [Predictor(table)])
    assert cohort.scores.tolist() == [[0.25, 0.8]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("P0_RBL,2.3", "row 2: the score '2.3' is outside 0 to 1"),
        ("P0_RBL,high", "is not a number"),
        ("P0_RBL,0,25", "more cells"),
        ("P0_RBL,0.1\np0_rbl,0.9", "row 3: the core p0_rbl is listed twice"),
        ("other,0.1", "none of its cores"),
    ],
)
def test_a_bad_table_of_scores_is_refused(cli, tmp_path, rows, cause):
    (table := tmp_path / "scores.csv").write_text(f"core_id,score\n{rows}\n")
    line = cli(
        "evaluate", "cores", cohorts.tabled_cohort(tmp_path, CORES), "--scores", table
    ).refusal()
    assert f"{table}: " in line
    assert cause in line


def test_a_score_never_goes_to_another_patients_core(cli, tmp_path):
    cores = [replace(core, core_id="1") for core in (CORES[0], CORES[4])]
    folder, table = cohorts.tabled_cohort(tmp_path, cores), tmp_path / "scores.csv"
    table.write_text("core_id,score\n1,0.2\n")
    assert (
        "several cores are named 1" in cli("evaluate", "cores", folder, "--scores", table).refusal()
    )
    table.write_text("patient_id,core_id,score\nP1,1,0.9\nP0,1,0.2\n")
    assert score_cores(folder, [Predictor(table)]).scores.tolist() == [[0.2, 0.9]]
    table.write_text("patient_id,core_id,score\nP1,1,0.9\n")
    line = cli(
        "evaluate", "cores", cohorts.tabled_cohort(tmp_path, cores[:1]), "--scores", table
    ).refusal()
    assert "another patient's" in line


def test_relevancy_outside_the_gland_is_weighed_by_the_map():
    frame = Frame(
        np.zeros((1, 200, 200)),
        (0.1, 0.1),
        SpacingSource.HEADER,
        True,
        needle=Needle((0, 2.5), (25, 2.5), 5),
    )
    bag, gland = needle_bag(frame, 0.99), np.zeros((200, 200), bool)
    gland[:, 100:] = True
    benign, cancer = np.zeros((2, 16), np.float32)
    benign[0], cancer[7], cancer[15] = 1, 1, 2  # Wholly outside, three fifths outside, and inside.
    score = CoreScore(0.5, bag, benign, cancer, Model.find(DEFAULT_CORE_MODEL).card, 0)
    assert outside_shares(score, gland) == pytest.approx((1.6 / 4, 0.5))


def test_a_model_with_its_refusals_and_its_training_patients(
    cli, tmp_path, simulated_cores, monkeypatch
):
    cores = cohorts.cores_of(simulated_cores)
    cores = [*cores[:2], *cores[4:6], *cores[8:11]]
    folder = cohorts.framed_cohort(tmp_path, simulated_cores, cores)
    paths = [folder / "frames" / f"{core.core_id}.nrrd" for core in cores]
    write(paths[6], replace(read(paths[6]), simulated=False))
    marks = [fingerprint(read(paths[0])), f"patient {cores[2].patient.casefold()}"]
    model = cohorts.model_that_saw(tmp_path / "mine", DEFAULT_CORE_MODEL, marks)
    runs, classify = [], CORE.run
    monkeypatch.setattr(CORE, "run", lambda *given: runs.append(1) or classify(*given))

    def evaluate(*more):
        runs.clear()
        return cli("evaluate", "cores", folder, "--model", model, "--json", *more).json

    result = evaluate()
    cases = {case["id"]: case for case in result["cases"]}
    assert (result["counted"], result["left_out"]) == (2, {"trained on": 4, "not scored": 1})
    assert [cases[core.core_id]["trained_on"] for core in cores] == ["yes"] * 4 + [""] * 3
    assert cases[cores[6].core_id]["score"] is None
    assert "trained only on simulation" in cases[cores[6].core_id]["refusal"]
    alone = cli("classify", paths[4], "--model", model, "--json").json["cancer_probability"]
    assert cases[cores[4].core_id]["score"] == alone
    assert 0 <= cases[cores[4].core_id]["outside_gland"] <= 1

    assert (evaluate(), len(runs)) == (result, 0)
    for path in paths:  # The files' times no longer vouch for them, but their content does.
        path.touch()
    kept = sorted(cache_folder().rglob("*.npz"))
    assert not any("SIM" in f"{file.name}{dict(np.load(file))}" for file in kept)
    by_content = next(file for file in kept if file.parent.name != "cores")
    by_content.write_bytes(by_content.read_bytes()[:-40])
    assert (evaluate(), len(runs)) == (result, 1)
    write(paths[4], replace(frame := read(paths[4]), pixels=frame.pixels[0][None, ::-1]))
    assert (evaluate("--include-trained")["counted"], len(runs)) == (6, 1)
    weights = bytearray((model / WEIGHTS_FILE).read_bytes())
    weights[-4] ^= 1
    (model / WEIGHTS_FILE).write_bytes(weights)
    assert (evaluate()["counted"], len(runs)) == (2, 6)
    (model / WEIGHTS_FILE).write_bytes(b"damaged")
    assert "damaged" in cli("evaluate", "cores", folder, "--model", model).refusal()


def test_saved_results_hold_the_same_numbers_and_figures_name_nobody(
    cli, tmp_path, simulated_cores, monkeypatch
):
    import matplotlib

    monkeypatch.setitem(matplotlib.rcParams, "svg.fonttype", "none")
    cores = [
        replace(core, centre="A$x_$", site="Mr Smith")
        for core in cohorts.cores_of(simulated_cores)[:4]
    ]
    folder, out = cohorts.framed_cohort(tmp_path, simulated_cores, cores), tmp_path / "out"
    command = "evaluate", "cores", folder, "--json", "--threshold", 0, "--format", "svg", "-o"
    result = cli(*command, out, "--core", cores[2].core_id).json
    cases = result.pop("cases")
    assert json.loads((out / "summary.json").read_text()) == result | {"format_version": 1}
    rows = list(csv.DictReader((out / "results.csv").read_text().splitlines()))
    assert [float(row["score"]) for row in rows] == pytest.approx([case["score"] for case in cases])
    figures = {path.stem: path.read_text() for path in out.glob("*.svg")}
    assert {
        "roc",
        "precision-recall",
        "calibration",
        "confusion",
        "errors",
        "features-by-grade",
    } < set(figures)
    assert ">A$x_$<" in figures["by-centre"]
    (number,) = [case["number"] for case in cases if case["id"] == cores[2].core_id]
    assert f"Patient A, no. {number}<" in figures["figure-2"]
    captions = {"errors": "called wrongly", "confusion": "by pathology", "figure-2": "Each column"}
    texts = {path.name: path.read_text() for path in out.glob("*.caption.txt")}
    assert [
        name for name, words in captions.items() if words not in texts[f"{name}.caption.txt"]
    ] == []
    for text in (*figures.values(), *texts.values()):
        assert "Simulated" in text
        assert cores[0].patient_id not in text
        assert "Mr Smith" not in text
    assert "not empty" in cli(*command, out).refusal()
    assert "inside the cohort" in cli(*command, folder / "out").refusal()


@pytest.mark.parametrize(
    ("image", "companion"),
    [
        ("GS7/a.mat", "VXMLs/GS7/a.iq.xml"),
        ("data/GS7/a.mat", "VXMLs/GS7/a.vxml"),
        ("a.iq.bmode", "a.iq.xml"),
        ("cache/a/image.npy", "needle_mask.npy"),
        ("a.nrrd", "a.raw"),
        ("a.nii", "a.nii"),
    ],
)
def test_a_change_to_any_file_that_is_read_with_an_image_is_noticed(tmp_path, image, companion):
    def key():
        return Stamps().key([Source(root / image)])

    root = tmp_path / "two" / "deep"
    for name in (image, companion):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("old")
    before = key()
    (root / "metadata.csv").write_text("A table is always read again")
    assert key() == before
    (root / companion).write_text("newer")
    assert key() != before
