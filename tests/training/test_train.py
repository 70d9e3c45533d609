"""Training through real child processes."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.training.tiny import options, tiny
from trusviewer.bundled import child_environment
from trusviewer.inference.model import Model
from trusviewer.jobs.history import RunHistory, State
from trusviewer.jobs.run import RunFolder
from trusviewer.training.runner import run_training


def weights(run):
    return load_file(run / "model/weights.safetensors")


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("epoch=1", "no setting"),
        ("epochs=0", "1 or more"),
        ("learning_rate=nan", "a number"),
        ("method=magic", "one of distil"),
        ("teacher=trusformer-compact", "cannot outline"),
        ("old_data=/no/such", "no such folder"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(cli, tmp_path, setting, reason):
    run = tmp_path / "run"
    assert (
        reason
        in cli("train", "adapt", "--data", tmp_path, "--out", run, "--set", setting).refusal()
    )
    assert not run.exists()


def test_a_killed_run_resumes_to_the_same_weights(cli, train, simulated_cores, tmp_path):
    changes = ["epochs=6", "pretrain_epochs=4", "validate_every=3"]
    whole, killed = (
        train("trusformer", simulated_cores, *changes, device="cpu"),
        RunFolder(tmp_path / "killed"),
    )
    words = [
        "train",
        "trusformer",
        "--device=cpu",
        "--preset=compact",
        "--data",
        simulated_cores,
        "--out",
        killed.path,
    ]
    command = [
        sys.executable,
        "-m",
        "trusviewer",
        *words,
        *options([*tiny("trusformer"), *changes]),
    ]
    history = RunHistory(killed)
    with subprocess.Popen(command, env=child_environment(), stderr=subprocess.DEVNULL) as process:
        while "" not in history.epochs and process.poll() is None:
            time.sleep(0.01)
            history.read()
        assert history.state is State.RUNNING
        process.kill()
    assert (
        "keeps its recipe"
        in cli("train", "-o", killed.path, "--resume", "--set", "width=8").refusal()
    )
    assert "not empty" in cli(*words).refusal()
    assert cli("train", "--out", killed.path, "--resume", "--prepare", "--device=cpu").status == 0
    assert (history.state, killed.model.exists()) == (State.INTERRUPTED, False)
    assert run_training(killed)
    first, second = weights(whole.path), weights(killed.path)
    assert all(torch.equal(first[key], second[key]) for key in first)
    assert Model.find("killed").folder == killed.model


def test_two_processes_match_one_with_vicregs_statistics_shared(
    cli, train, simulated_cores, tmp_path, monkeypatch
):
    """A CPU has no shared batch norm, so the backbone's norms are frozen here."""
    monkeypatch.setenv("TRUSVIEWER_FLOAT32", "1")
    changes = [
        "epochs=2",
        "batch_size=8",
        "frozen_norms=true",
        "optimizer=novograd",
        "test_share=0",
    ]
    one, two = train("vicreg", simulated_cores, *changes, device="cpu"), RunFolder(tmp_path / "two")
    arguments = ("--data", simulated_cores, "--out", two.path, "--devices", 2, "--device", "cpu")
    outcome = cli(
        "train",
        "vicreg",
        "--preset",
        "compact",
        *arguments,
        "--json",
        *options([*tiny("vicreg"), *changes]),
    )
    assert outcome.json["trained_on"].endswith("simulated cores only")
    assert outcome.err.count("epoch ") == 2
    assert "Starting with 2 processes" in two.log.read_text()
    losses = [
        [event["loss"] for event in RunHistory(run).read() if "loss" in event] for run in (one, two)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
    first, second = weights(one.path), weights(two.path)
    assert all(
        torch.allclose(first[key], second[key], atol=2e-4) for key in first if "backbone" in key
    )


def test_changed_data_stops_a_resumed_run(cli, train, simulated_volumes, tmp_path):
    data = shutil.copytree(simulated_volumes, tmp_path / "data")
    run = train("gland-compact", data, "test_share=0")
    for folder in ("images", "masks"):
        (data / folder / "sim7-00002.nii.gz").unlink()
    assert cli("train", "--out", run.path, "--resume", "--prepare", "--set", "epochs=2").status == 0
    assert not run_training(run)
    assert "has changed" in run.problems.read_text()


def test_a_version_1_run_opens_and_resumes(cli, tmp_path):
    stored = shutil.copytree(Path(__file__).parent / "version-1", tmp_path / "stored")
    run, history = RunFolder(stored / "run"), RunHistory(RunFolder(stored / "run"))
    history.read()
    assert (history.state, len(history.epochs[""])) == (State.FINISHED, 2)
    assert Model.find(run.path).card.credit == "v1run, trained on 3 simulated volumes only"
    more = ("--resume", "--prepare", "--data", stored / "data", "--set", "epochs=3")
    assert cli("train", "--out", run.path, *more).status == 0
    assert run_training(run)
    assert [event["epoch"] for event in history.read() if "epoch" in event] == [3]
    # The same volume validates: one more small step hardly moves its score.
    assert history.epochs[""][3]["validation"]["dice"] == pytest.approx(0.144, abs=0.01)
