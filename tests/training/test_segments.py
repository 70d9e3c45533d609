"""`--segment` says which label of a folder's masks is the gland, to train and to evaluate."""

import nibabel
import numpy as np
import pytest
from PIL import Image

from tests.frames import still, written
from tests.training.tiny import options, tiny
from trusviewer.jobs import process
from trusviewer.training.runner import run_training


def write_labels(path, values_zyx, step_mm):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(values_zyx.T, np.diag([*step_mm, 1])), path)


def test_evaluate_scores_the_named_segments(cli, tmp_path):
    labels = np.zeros((10, 12, 14), np.uint8)
    labels[2:8, 2:10, 2:6], labels[2:8, 2:10, 6:12] = 1, 2
    for folder, values in (("true", labels), ("alike", labels), ("plain", (labels == 2) * 1)):
        write_labels(tmp_path / folder / "a.nii.gz", values.astype(np.uint8), (0.5, 0.6, 0.7))

    def evaluated(folder, *names):
        choice = [word for name in names for word in ("--segment", name)]
        return cli("evaluate", "masks", tmp_path / folder, tmp_path / "true", *choice, "--json")

    assert "--segment NAME" in evaluated("plain").err
    dice = [evaluated("plain", *names).json["mean_dice"] for names in ("2", "1", "12")]
    assert dice == pytest.approx([1, 0, 2 * 6 / (6 + 10)])
    assert evaluated("alike", "2").json["mean_dice"] == 1
    assert "no segment named '3'" in evaluated("plain", "3").err
    assert "--segment NAME" in evaluated("plain").err


def test_train_learns_and_tests_on_the_named_segment(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "train", lambda run: [] if run_training(run) else None)
    (tmp_path / "data/labels").mkdir(parents=True)
    for number in range(3):
        frame, gland = still(number)
        written(tmp_path / f"data/frames/f{number}.nrrd", frame)
        Image.fromarray(np.where(gland, 2, 1).astype(np.uint8)).save(
            tmp_path / f"data/labels/f{number}.png"
        )
    settings = options([*tiny("adapt-frames"), "test_share=0.3"])
    command = "train", "adapt", "--data", tmp_path / "data", "--out", tmp_path / "run", *settings
    assert cli(*command, "--segment", "2", "--json").json["test"]["dice_before"] > 0.8
    again = "train", "--out", tmp_path / "run", "--resume", "--set", "epochs=2"
    assert "keeps its recipe and settings" in cli(*again, "--segment", "1").refusal()
    assert cli(*again, "--json").json["test"]["dice_before"] > 0.8
    scored = cli("evaluate", "frames", tmp_path / "data", "--segment", "2", "--json")
    assert scored.json["mean_dice"] > 0.8
