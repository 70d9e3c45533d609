from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from trusviewer.bundled import bundled
from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Review, Volume
from trusviewer.evaluation.accuracy import gland_accuracy
from trusviewer.inference.coarse import CoarseGrid
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL, Model
from trusviewer.inference.segment import segment
from trusviewer.metrics.agreement import auroc, dice
from trusviewer.simulate.volumes import Site, simulate_volume

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def model():
    return Model.find(DEFAULT_GLAND_MODEL)


@pytest.fixture(scope="module")
def made():
    return simulate_volume(np.random.default_rng(6), 0.8, Site(end_fire=False))


@pytest.fixture
def volume(made):
    return made.volume


def volume_of(voxels, spacing=(0.8, 0.8, 0.8)):
    return Volume(voxels, Grid(voxels.shape[::-1], spacing))


def test_metrics_by_hand():
    assert dice(np.array([1, 1, 1, 0], bool), np.array([0, 0, 1, 1], bool)) == 0.4
    assert dice(np.zeros(3, bool), np.zeros(3, bool)) is None
    assert auroc([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9]) == 0.75
    assert auroc([1, 1], [0.1, 0.6]) is None


def test_the_coarse_grid_returns_a_shape_to_its_place():
    z, y, x = np.ogrid[:50, :90, :140]
    inside = ((x - 50) * 0.3 / 10) ** 2 + ((y - 55) * 0.5 / 12) ** 2 + ((z - 20) / 14) ** 2 < 1
    voxels = np.pad(np.random.default_rng(0).random((40, 80, 120)), ((2, 8), (10, 0), (5, 15)))
    coarse = CoarseGrid.of(volume_of(voxels, (0.3, 0.5, 1.0)), 1.6)
    back = coarse.positive_part(coarse.shrink(inside) - 0.5)
    assert dice(back, inside) > 0.97
    assert ndimage.center_of_mass(back) == pytest.approx((20, 55, 50), abs=0.15)


def test_the_bundled_model_outlines_unseen_simulated_volumes(model, simulated_volumes):
    assert np.mean([case["dice"] for case in gland_accuracy(simulated_volumes, model, CPU)]) > 0.82


def test_a_result_is_unreviewed_and_names_its_model(model, volume):
    mask = segment(volume, model, CPU)
    assert (mask.grid, mask.review) == (volume.grid, Review.UNREVIEWED)
    assert mask.made_by.startswith("gland-compact, trained on")
    assert mask.made_by.endswith("simulated volumes only")


def turned(order, flips):
    return lambda voxels: np.flip(voxels.transpose(order), flips)


def resampled(zoom):
    return lambda voxels: ndimage.zoom(voxels, zoom, order=1, grid_mode=True, mode="nearest")


CHANGES = {
    "axes 1": (turned((2, 0, 1), (0,)), None, (1, 1, 1)),
    "axes 2": (turned((1, 2, 0), (0, 1, 2)), None, (1, 1, 1)),
    "axes 3": (turned((2, 1, 0), (1,)), None, (1, 1, 1)),
    "padding": (lambda voxels: np.pad(voxels, ((40, 3), (0, 25), (60, 60))), None, (1, 1, 1)),
    "bright padding": (lambda v: np.pad(v - 99.0, 9), lambda mask: np.pad(mask, 9), (1, 1, 1)),
    "int16": (lambda voxels: voxels.astype(np.int16) * 100 - 9000, np.asarray, (1, 1, 1)),
    "float": (lambda voxels: voxels / 255, np.asarray, (1, 1, 1)),
    "1.5 mm": (resampled(0.8 / 1.5), None, (0.8 / 1.5,) * 3),
    "0.15 mm": (resampled((1, 0.8 / 0.15, 0.6)), None, (1, 0.8 / 0.15, 0.6)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_dice_does_not_depend_on_how_a_volume_is_stored(model, made, change):
    """Each changed volume's header claims the same axes, so the turned ones are wrong."""
    of_image, of_mask, zoom = CHANGES[change]
    before = dice(segment(made.volume, model, CPU).inside_zyx, made.mask.inside_zyx)
    changed = volume_of(of_image(made.volume.voxels_zyx), tuple(0.8 / np.array(zoom[::-1])))
    truth = (of_mask or of_image)(made.mask.inside_zyx * np.uint8(255)) > 127
    assert dice(segment(changed, model, CPU).inside_zyx, truth) == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("name", [DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL])
def test_the_model_finds_the_probe_in_a_turned_volume(made, name):
    turn = turned((1, 2, 0), (0,))  # The file's first axis now runs along the probe.
    mask = segment(volume_of(turn(made.volume.voxels_zyx)), Model.find(name), CPU)
    assert (mask.appraisal.along_probe, mask.appraisal.toward_probe) == (0, (2, False))
    assert dice(mask.inside_zyx, turn(made.mask.inside_zyx)) > 0.85


def test_confidence_falls_and_points_to_slices_that_are_hidden(model, made):
    voxels, middle = (
        made.volume.voxels_zyx.copy(),
        int(ndimage.center_of_mass(made.mask.inside_zyx)[0]),
    )
    voxels[middle + 5 :] = ndimage.gaussian_filter(voxels[middle + 5 :], 14)
    clear, hidden = (
        segment(each, model, CPU).appraisal for each in (made.volume, volume_of(voxels))
    )
    assert hidden.confidence < clear.confidence - 0.01
    assert hidden.doubtful_slices[0] > middle + 5


@pytest.mark.parametrize("kind", ["blank", "noise", "too wide", "mri", "texture", "organs"])
def test_no_gland_is_reported_where_there_is_none(model, volume, kind):
    noise = np.random.default_rng(0).integers(0, 256, (80, 90, 100), np.uint8)
    z, y, x = np.ogrid[:80, :90, :100]
    ball = np.hypot(np.hypot(z - 40, y - 45), x - 50) < 24
    other = {
        "blank": lambda: volume_of(0 * noise),
        "noise": lambda: volume_of(noise),
        "too wide": lambda: volume_of(volume.voxels_zyx, (4, 4, 4)),
        "mri": lambda: replace(volume, modality="MR"),
        "texture": lambda: volume_of(ndimage.gaussian_filter(noise.astype(float), 4)),
        "organs": lambda: volume_of(noise / 8 + 150 * ball),
    }[kind]()
    with pytest.raises(NoGlandError, match="no gland found"):
        segment(other, model, CPU)


def test_the_bundled_files_stay_under_25_megabytes():
    assert sum(path.stat().st_size for path in bundled("resources").rglob("*")) < 25e6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_gives_the_cpus_mask(model, volume):
    masks = [segment(volume, model, torch.device(name)).inside_zyx for name in ("cpu", "cuda")]
    assert dice(*masks) > 0.99


def test_a_folder_in_the_working_directory_is_not_the_default_model(
    cli, simulated_volumes, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / DEFAULT_GLAND_MODEL).mkdir()
    (tmp_path / DEFAULT_GLAND_MODEL / "card.json").write_text("{}")
    result = cli(
        "segment", simulated_volumes / "images/sim7-00001.nii.gz", "-o", "m.nii", "--json"
    ).json
    assert (result["model"], result["probe_axis"], len(result["doubtful_slices"])) == (
        DEFAULT_GLAND_MODEL,
        2,
        3,
    )
    assert 0.8 < result["confidence"] < 1
