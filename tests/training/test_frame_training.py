import numpy as np
import pytest

from tests.evaluation.test_frames import write_microsegnet, write_pair
from tests.frames import cine, still, written
from trusviewer import api
from trusviewer.evaluation.frames.reading import find_frames
from trusviewer.inference.model import Model
from trusviewer.jobs.results import in_words, trials_of
from trusviewer.training.frames import load_frame


@pytest.fixture
def folder(tmp_path):
    """Four patients' cines, of which the second frame of three has no outline."""
    for number in range(4):
        frame, glands = cine([number, 5, number])
        glands[1] = False
        write_pair(tmp_path / "data", f"cine{number}", frame, glands)
    written(tmp_path / "data" / "frames" / "bare.nrrd", still(4)[0])
    return tmp_path / "data"


def test_a_cine_trains_by_its_outlined_frames_with_the_probe_on_top(folder):
    entry = next(each for each in find_frames(folder).entries if each.name == "cine0")
    found, given = (load_frame(entry, 0.36, probe).pixels for probe in ("find", "bottom"))
    np.testing.assert_array_equal(found, given)
    assert found.shape[:2] == (2, 2)
    depths = np.nonzero(found[1, 0] > 127)[0].mean(), np.nonzero(still(0)[1][::-1])[0].mean() / 3
    assert depths[0] == pytest.approx(depths[1], abs=1)


def test_frame_outline_counts_frames_and_leaves_out_what_has_no_mask(train, folder):
    card = Model.find(train("frame-outline", folder, "width=8").path).card
    assert (card.training_summary, card.test["frames"]) == ("4 simulated frames only", 2)
    assert "Not used: 1 image with no mask" in card.notes


def test_adapt_takes_frames_and_learns_a_sites_own_way_of_outlining(train, tmp_path):
    for number in range(5):
        frame, gland = still(number)
        half = gland & (np.arange(len(gland)) > np.nonzero(gland)[0].mean())[:, None]
        write_pair(tmp_path / "data", f"a{number}", frame, half[None])
    run = train("adapt-frames", tmp_path / "data", "epochs=12", "draws_per_case=8")
    test = Model.find(run.path).card.test
    assert test["dice"] > test["dice_before"] + 0.08
    assert in_words(trials_of(run))[0].startswith("New site, 1 frame: Dice")
    assert api.evaluate_frames(tmp_path / "data", run.path).summary["left_out"] == {"trained on": 4}


def test_adapt_knows_frames_by_the_folder_or_the_teacher(cli, folder, simulated_volumes, tmp_path):
    for name, data, more, recipe in (
        ("a", folder, (), "adapt-frames"),
        ("b", simulated_volumes, ("--set", "teacher=frame-compact"), "adapt-frames"),
        ("c", simulated_volumes, (), "adapt"),
    ):
        cli("train", "adapt", "--data", data, "-o", tmp_path / name, "--prepare", *more)
        assert f'"{recipe}"' in (tmp_path / name / "run.json").read_text()


def test_microsegnets_patients_are_split_whole_and_its_test_scans_kept_back(train, tmp_path):
    write_microsegnet(data := tmp_path / "data", "train", range(4))
    write_microsegnet(data, "test", [4])
    card = Model.find((run := train("adapt-frames", data)).path).card
    new = card.trained_on.real, card.test["frames"], card.test["frames_without_gland"]
    assert (new, card.test["hd95_mm"]) == ((9, 2, 1), None)
    assert "no distance is measured" in card.notes
    summary = api.evaluate_frames(data, run.path).summary
    assert (summary["left_out"]["trained on"], summary["patients"]) == (9, 2)
