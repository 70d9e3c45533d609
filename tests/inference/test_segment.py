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
from trusviewer.evaluation.metrics import auroc, dice
from trusviewer.inference.card import DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.coarse import CoarseGrid
from trusviewer.inference.segment import segment
from trusviewer.simulate.volumes import simulate_volume

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def model():
    return Model.find(DEFAULT_GLAND_MODEL)


@pytest.fixture(scope="module")
def volume():
    return simulate_volume(np.random.default_rng(6), 0.8).volume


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
    voxels = np.pad(np.ones((40, 80, 120)), ((2, 8), (10, 0), (5, 15)))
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


def test_axis_order_padding_and_number_type_hardly_matter(model, volume):
    plain = segment(volume, model, CPU).inside_zyx
    changed = (
        np.pad(
            volume.voxels_zyx.transpose(2, 0, 1)[::-1], 30, constant_values=volume.voxels_zyx.min()
        )
        / 255
        - 3
    )
    again = segment(volume_of(changed), model, CPU).inside_zyx[30:-30, 30:-30, 30:-30]
    assert dice(again[::-1].transpose(1, 2, 0), plain) > 0.93


@pytest.mark.parametrize("kind", ["blank", "noise", "too wide", "mri"])
def test_no_gland_is_reported_where_there_is_none(model, volume, kind):
    noise = np.random.default_rng(0).integers(0, 256, (80, 90, 100), np.uint8)
    other = {
        "blank": volume_of(0 * noise),
        "noise": volume_of(noise),
        "too wide": volume_of(volume.voxels_zyx, (4, 4, 4)),
        "mri": replace(volume, modality="MR"),
    }[kind]
    with pytest.raises(NoGlandError, match="no gland found"):
        segment(other, model, CPU)


def test_the_bundled_files_stay_under_25_megabytes():
    assert sum(path.stat().st_size for path in bundled("resources").rglob("*")) < 25e6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_gives_the_cpus_mask(model, volume):
    masks = [segment(volume, model, torch.device(name)).inside_zyx for name in ("cpu", "cuda")]
    assert dice(*masks) > 0.99
