import numpy as np
import pytest

from tests.evaluation.test_frames import write_pair
from tests.frames import cine, written
from tests.gui.researcher import Researcher
from trusviewer import api
from trusviewer.evaluation.frames.reading import find_frames, read_outlined
from trusviewer.report import colours


def test_a_folders_worst_frame_is_shown_first_and_goes_to_training(user, tmp_path, file_dialog):
    frame, glands = cine([0, 1, 2])
    glands[1, :, :250] = False
    write_pair(data := tmp_path / "data", "a", frame, glands)
    researcher = Researcher(user)
    researcher.analyse(data)
    space = researcher.space
    assert space.case.title.text() == "No. 2: a, frame 2"
    mean_dice = api.evaluate_frames(data).summary["mean_dice"]
    assert f"{mean_dice:.3f}" in space.headline.values[0][0].text()
    assert space.headline.titles[4].text() == "Area error (mean)"
    assert researcher.tab("Frames").plots[0].isVisible()
    drawn = {getattr(item, "colour", None) for item in space.case.core.board.items}
    assert {colours.GLAND, colours.NEEDLE} <= drawn

    file_dialog(cases := tmp_path / "cases")
    space.commands.by_name["train"].trigger()
    user.wait()
    assert user.window.workspaces.currentWidget().new_job.recipe.currentText() == "adapt-frames"
    entries = find_frames(cases).entries
    assert len({entry.patient for entry in entries}) == 1
    truths = [read_outlined(entry).truth.inside_zyx[0] for entry in entries]
    np.testing.assert_array_equal(truths, glands)


def test_a_cines_accepted_outlines_in_review_are_the_truth(user, tmp_path):
    user.open(written(tmp_path / "a.nrrd", cine([0, None, 1])[0]))
    user.menu("run")
    user.menu("accept_here")
    researcher = Researcher(user)
    researcher.click(researcher.space.sources.buttons["open_cases"])
    summary = researcher.analysis.assessment.summary()
    assert (summary["counted"], summary["patients"]) == (2, 1)
    assert summary["mean_dice"] == pytest.approx(1)
    assert "the truth began as this model's outline" in researcher.space.headline.cautions.text()
