import shutil

import numpy as np
import pytest

from tests.phantoms import noise_volume
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Review
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.tasks.base import ModelTask
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.inference.tasks.registry import TASKS, task_of
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.study.study import Study


class PositiveSamples(ModelTask):
    """Outlines a frame's positive samples. It borrows a gland model's card, and not its weights."""

    name, verb, needs = "positive", "Marking", "marking needs a frame"
    default_model, image_type = GLAND.default_model, Frame
    card, pack, unpack = GLAND.card, GLAND.pack, GLAND.unpack
    score, summarise = GLAND.score, GLAND.summarise

    def predict(self, image, model, device, progress, time_index):
        inside = image.pixels[0].T if image.depth_first else image.pixels[0]
        return Mask(inside[None] > 0, image.grid, image.simulated, Review.UNREVIEWED, "a test")


def test_a_new_task_runs_in_the_api_and_a_batch_and_is_stored_beside_the_score(
    cli, simulated_cores, tmp_path, monkeypatch
):
    path = shutil.copy(min((simulated_cores / "frames").iterdir()), tmp_path)
    study = tmp_path / "study.trus"
    cli("study", "new", study)
    cli("study", "add", study, path)
    assert cli("study", "run", study, "--json").json["ran"] == 1

    monkeypatch.setitem(TASKS, "positive", task := PositiveSamples())
    marked = api.run_task(task, path)
    assert marked.inside_zyx.sum() == (api.open(path).pixels > 0).sum() > 0
    with pytest.raises(api.TrusError, match="kind 'volume', and marking needs a frame"):
        api.run_task(task, noise_volume())

    probability = api.classify(path).cancer_probability
    monkeypatch.setattr(CORE, "predict", lambda *_: pytest.fail("the score was up to date"))
    assert [cli("study", "run", study, "--json").json["ran"] for _ in range(2)] == [1, 0]
    (scan,) = Study(study).scans()
    case = read_case(Study(study), scan)
    assert list(case.saving.record.results) == ["core", "frame", "positive"]
    assert case.results.scored.score.cancer_probability == probability
    np.testing.assert_array_equal(case.results.outline.mask.inside_zyx, marked.inside_zyx)

    # One task's refusal does not stop another.
    monkeypatch.setattr(CORE, "checked", GLAND.checked)
    cli("study", "new", other := tmp_path / "other.trus")
    cli("study", "add", other, path)
    told = cli("study", "run", other).err
    assert "No result for 1 image:" in told
    assert f"({Study(other).scans()[0].entry.name})" in told
    assert [set(each) for each in Study(other).latest_results().values()] == [{"frame", "positive"}]


def test_each_tasks_bundled_model_is_its_own():
    assert [task_of(task.find_model()) for task in TASKS.values()] == [GLAND, CORE, FRAME]


def test_a_mask_names_its_volume_so_that_it_is_paired_under_any_name(
    cli, simulated_volumes, tmp_path
):
    image = min((simulated_volumes / "images").iterdir())
    cli("segment", image, "-o", mask := tmp_path / "masks" / "renamed.nii.gz")
    assert api.open(mask).of_image == fingerprint(api.open(image))
    result = api.evaluate_glands(simulated_volumes, masks=mask.parent)
    assert result.cases[-1]["dice"] > 0.8
    assert "1 prediction paired by image with a true mask of another name" in result.remarks


def test_segment_says_how_a_cine_becomes_a_volume():
    cine = Frame(np.zeros((20, 30, 40), np.uint8), (0.2, 0.2), noise_volume().grid.spacing_source)
    with pytest.raises(api.TrusError, match=r"kind 'cine'.*three numbers in --spacing"):
        api.segment(cine, GLAND.default_model)
