"""Each fault gets one clear line, and nothing is lost."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.faults.test_log import NAME
from tests.limits import limit
from tests.phantoms import noise_volume
from tests.training.tiny import options, tiny
from trusviewer.bundled import child_environment
from trusviewer.formats.writing import write
from trusviewer.inference.model import Model
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder
from trusviewer.session.settings import settings_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs X11 and Linux's limits")


def command(*words, **variables):
    """In a process of its own, with only the display that is given."""
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    kept = {name: value for name, value in child_environment().items() if name not in unset}
    return subprocess.run(
        [sys.executable, "-m", "trusviewer", *words],
        env=kept | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.fixture
def ended_display():
    if not shutil.which("Xvfb"):
        pytest.skip("it needs Xvfb")
    number = 10_000 + os.getpid() % 10_000
    start = ["Xvfb", f":{number}", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(start, stdout=subprocess.PIPE) as server:
        started = server.stdout.readline()
        server.terminate()
    assert int(started) == number
    return f"unix:{number}"  # With no host, the X library would go on to try TCP.


def test_with_no_display_the_window_is_refused_and_a_screenshot_is_made(ended_display, tmp_path):
    for variables in ({}, {"DISPLAY": ended_display}):
        refused = command("view", **variables)
        (line,) = refused.stderr.splitlines()
        assert (refused.returncode, "there is no display" in line) == (1, True)
    assert ended_display in line
    made = command("view", "--screenshot", tmp_path / "a.png", DISPLAY=ended_display)
    assert (made.returncode, made.stderr, (tmp_path / "a.png").exists()) == (0, "", True)


def test_damaged_settings_are_named_and_kept_and_the_window_opens(cli, tmp_path, simulated_volumes):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text('{"device": "cp')
    image = min((simulated_volumes / "images").iterdir())
    assert (
        "settings.json: not valid JSON"
        in cli("segment", image, "-o", tmp_path / "m.nrrd").refusal()
    )
    shown = command("view", "--screenshot", tmp_path / "a.png")
    assert "the default settings are in use" in shown.stderr
    assert ((tmp_path / "a.png").exists(), settings_path().read_text()) == (True, '{"device": "cp')


@pytest.mark.parametrize("name", ["card.json", "weights.safetensors"])
@pytest.mark.parametrize("fault", [os.remove, lambda path: os.truncate(path, 300)])
def test_a_damaged_model_gives_no_mask(cli, tmp_path, simulated_volumes, name, fault):
    model = shutil.copytree(Model.find("gland-compact").folder, tmp_path / "model")
    fault(model / name)
    image, mask = min((simulated_volumes / "images").iterdir()), tmp_path / "m.nrrd"
    assert name in cli("segment", image, "-o", mask, "--model", model).refusal()
    assert not mask.exists()


def test_a_damaged_study_is_refused_untouched(cli, tmp_path):
    write(image := tmp_path / "v.nrrd", noise_volume())
    study = tmp_path / "s.trus"
    assert cli("study", "add", study, image).status == 0
    good = study.read_bytes()
    for damaged in (good[:5000], bytes(100) + good[100:], good.replace(b'"image"', b'"im\0ge"')):
        study.write_bytes(damaged)
        for words in (
            ["info", study],
            ["study", "add", study, image],
            ["study", "export", study, tmp_path / "out"],
        ):
            assert f"{study}: the study" in cli(*words).refusal()
        assert study.read_bytes() == damaged


@pytest.fixture
def train(cli, tmp_path, simulated_volumes, monkeypatch):
    """Runs `train`, and calls `meddle(trainer)` again and again while it lasts."""
    data, run = shutil.copytree(simulated_volumes, tmp_path / NAME), RunFolder(tmp_path / "run")

    def go(meddle, *words):
        class Trainer(subprocess.Popen):
            def poll(self):
                if super().poll() is None:
                    meddle(self)
                return self.returncode

        with monkeypatch.context() as patch:
            patch.setattr(process.subprocess, "Popen", Trainer)
            outcome = cli(
                "train", "unet", "--data", data, "--out", run.path, "--device=cpu", *words
            )
        assert NAME not in run.log.read_text() + run.events.read_text()
        return outcome.status, outcome.err.splitlines()[-1]

    return go, run


def test_a_trainer_that_fills_the_disk_or_is_killed_keeps_its_checkpoint(train):
    go, run = train
    checkpoint = run.path / "checkpoint.pt"

    def fill_the_disk(trainer):
        if checkpoint.exists():
            limit("RLIMIT_FSIZE", checkpoint.stat().st_size // 2, trainer.pid)

    status, line = go(fill_the_disk, *options([*tiny("unet"), "epochs=500"]))
    assert (status, line.endswith("checkpoint.pt: File too large")) == (1, True), line
    kept = checkpoint.read_bytes()

    def kill_once_it_has_gone_on(trainer):
        if checkpoint.read_bytes() != kept:
            os.kill(trainer.pid, signal.SIGKILL)

    status, line = go(kill_once_it_has_gone_on, "--resume")
    assert (status, "the trainer was killed" in line) == (1, True), line


def test_a_trainer_that_runs_out_of_memory_says_what_to_change(train, take_log):
    large = ["rows=256", "columns=256", "filters=128", "levels=1", "slice_mm=10", "batch_size=96"]
    large += ["slices=1", "clahe=false", "augmentation=none", "draws_per_case=24"]
    status, line = train[0](lambda t: limit("RLIMIT_AS", 3 * 2**30, t.pid), *options(large))
    assert (status, "out of memory; try a smaller batch_size" in line) == (1, True)
    assert "trusviewer.training" in take_log()
