import json
import shutil

import pytest
from safetensors.numpy import load_file

from trusviewer.domain.errors import TrusError
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder, request_for
from trusviewer.training.dataset import Example, split_by_patient
from trusviewer.training.loop import warm_cosine

TINY = ["width=4", "cube=24", "spacing_mm=4", "batch_size=2"]


def options(settings):
    return [word for setting in settings for word in ("--set", setting)]


def test_the_schedule_by_hand():
    assert [warm_cosine(done, 0.2) for done in (0.1, 0.2, 0.6, 1)] == pytest.approx(
        [0.5, 1, 0.5, 0]
    )


def test_no_patient_is_on_both_sides():
    split = split_by_patient([Example(f"p{n % 10}", True, "") for n in range(40)], 0.2, seed=1)
    sides = [{each.patient for each in side} for side in (split.training, split.validation)]
    assert (len(sides[0]), len(sides[1]), sides[0] & sides[1]) == (8, 2, set())
    with pytest.raises(TrusError, match="two patients"):
        split_by_patient([Example("p", True, "")] * 3, 0.2, seed=1)


def test_every_listed_recipe_has_epochs(cli):
    listed = cli("train", "--list", "--json").json
    assert {each["name"] for each in listed} == {"gland-compact", "trusformer-compact"}
    assert all(each["settings"]["epochs"] > 0 for each in listed)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("epoch=1", "no setting"), ("epochs=0", "1 or more"), ("learning_rate=nan", "a number")],
)
def test_a_bad_setting_is_refused_before_anything_is_written(cli, tmp_path, setting, reason):
    run = tmp_path / "run"
    assert (
        reason
        in cli(
            "train", "gland-compact", "--data", tmp_path, "--out", run, "--set", setting
        ).refusal()
    )
    assert not run.exists()


def test_a_trained_classifier_scores_and_its_card_names_no_patient(cli, simulated_cores, tmp_path):
    run, settings = (
        tmp_path / "mine",
        ["epochs=1", "roi_rows=32", "roi_columns=32", "backbone_width=4"],
    )
    trained = cli(
        "train",
        "trusformer-compact",
        "--data",
        simulated_cores,
        "--out",
        run,
        "--json",
        *options(settings),
    )
    assert trained.json["trained_on"] == "44 simulated cores only"
    assert "SIM7" not in (run / "model/card.json").read_text() + (run / "events.jsonl").read_text()
    scores = json.loads(cli("classify", simulated_cores, "--model", run, "--json").out)
    assert sum(0 < score.get("cancer_probability", 0) < 1 for score in scores) >= 44
    assert (
        "not empty"
        in cli("train", "trusformer-compact", "--data", simulated_cores, "--out", run).refusal()
    )


def test_a_stopped_run_resumes_to_the_same_weights(cli, simulated_volumes, tmp_path):
    whole, stopped, settings = (
        tmp_path / "whole",
        RunFolder(tmp_path / "stopped"),
        [*TINY, "epochs=30"],
    )
    assert (
        cli(
            "train",
            "gland-compact",
            "--data",
            simulated_volumes,
            "--out",
            whole,
            *options(settings),
        ).status
        == 0
    )

    stopped.ask_for(request_for(None, "gland-compact", simulated_volumes, settings), resume=False)
    events = process.train(stopped)
    next(event for event in events if event["event"] == "epoch")
    assert "already running" in cli("train", "--out", stopped.path, "--resume").refusal()
    events.close()
    assert not stopped.model.exists()
    assert (
        "keeps its recipe"
        in cli("train", "--out", stopped.path, "--resume", "--set", "width=8").refusal()
    )
    assert cli("train", "--out", stopped.path, "--resume").status == 0
    first, second = (load_file(run / "model/weights.safetensors") for run in (whole, stopped.path))
    assert all((first[key] == second[key]).all() for key in first)


def test_two_processes_train_one_model(cli, simulated_volumes, tmp_path):
    run = tmp_path / "run"
    arguments = ("--data", simulated_volumes, "--out", run, "--devices", 2, "--device", "cpu")
    outcome = cli("train", "gland-compact", *arguments, "--json", *options([*TINY, "epochs=2"]))
    assert outcome.json["trained_on"] == "5 simulated volumes only"
    assert outcome.err.count("epoch ") == 2
    assert "Starting with 2 processes" in (run / "log.txt").read_text()


def test_all_problems_in_the_data_are_listed_at_once(cli, simulated_volumes, tmp_path):
    data = shutil.copytree(simulated_volumes, tmp_path / "data")
    (data / "masks/sim7-00001.nii.gz").unlink()
    (data / "images/sim7-00004.nii.gz").write_bytes(b"junk")
    line = cli("train", "gland-compact", "--data", data, "--out", tmp_path / "run").refusal()
    assert "sim7-00001.nii.gz: it has no mask" in line
    assert "sim7-00004.nii.gz: not a NIfTI" in line
