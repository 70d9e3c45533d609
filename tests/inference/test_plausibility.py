from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.formats.reading import read_outline
from trusviewer.formats.sources import Source
from trusviewer.inference.coarse import imaged_box
from trusviewer.inference.plausibility import check_gland_size, check_slices
from trusviewer.simulate import cohort
from trusviewer.simulate.volumes import Site, simulate_volume

REAL = [pytest.param(f"case0000{n}.nii.gz", marks=pytest.mark.real_data) for n in range(65, 69)]


@pytest.fixture(scope="module")
def simulated():
    made = simulate_volume(np.random.default_rng(18), 0.8, Site(False, variations=frozenset()))
    return made.volume.voxels_zyx, made.mask.inside_zyx


@pytest.fixture(params=["simulated", *REAL])
def scan(request):
    """Voxels of 0.8 mm, and the true gland."""
    if request.param == "simulated":
        return request.getfixturevalue("simulated")
    folder = request.getfixturevalue("real_data") / "trus-volumes"
    volume = api.open(folder / "images" / request.param)
    truth = read_outline(Source(folder / "masks" / request.param), volume)
    return volume.voxels_zyx, truth.inside_zyx


def volume_of(voxels, steps_zyx=(0.8, 0.8, 0.8)):
    return Volume(voxels, Grid(voxels.shape[::-1], tuple(map(float, steps_zyx[::-1]))))


def sliced(voxels, axis, order, step_mm=0.8):
    return volume_of(voxels.take(order, axis), np.where(np.arange(3) == axis, step_mm, 0.8))


@pytest.mark.parametrize("axis", range(3))
def test_shuffled_and_repeated_slices_are_refused(scan, axis):
    voxels, rng = scan[0], np.random.default_rng(0)
    count, name = voxels.shape[axis], f"axis {3 - axis}"
    repeated = sliced(voxels, axis, [count // 2] * count)
    for volume, why in (
        (sliced(voxels, axis, rng.permutation(count)), "are out of order"),
        (sliced(voxels, axis, rng.permutation(range(0, count, 4)), 3.2), "are out of order"),
        (repeated, "all show the same picture"),
        (volume_of(repeated.voxels_zyx + rng.normal(0, 5, voxels.shape)), "all show the same"),
    ):
        with pytest.raises(api.NoGlandError, match=f"{name} {why}"):
            api.segment(volume)


@pytest.mark.parametrize("axis", range(3))
def test_coarse_shaky_and_resampled_series_are_in_order(scan, axis):
    voxels, rng = scan[0], np.random.default_rng(0)
    every = np.arange(voxels.shape[axis])
    dropped = voxels.copy()
    np.moveaxis(dropped, axis, 0)[5::9] = 0
    for volume in (
        sliced(voxels, axis, every[::6], 4.8),
        sliced(voxels, axis, every.repeat(3), 0.8 / 3),
        sliced(voxels, axis, every[::6].repeat(6)),
        sliced(voxels, axis, (every + rng.integers(-1, 2, len(every))).clip(0, every[-1])),
        sliced(voxels, axis, every[30:55]),
        volume_of(dropped),
    ):
        assert check_slices(volume, imaged_box(volume)) is None


def test_a_sweep_is_judged_by_its_frames(simulated):
    volume, count = volume_of(simulated[0]), len(simulated[0])
    _, rows, columns = simulated[0].shape

    def check(pictures):
        cine = Frame(simulated[0], (0.8, 0.8), SpacingSource.HEADER)
        box = 0, 0, columns - 1, rows - 1
        geometry = SweepGeometry(tuple(pictures), tuple(range(count)), 12.5, (0.8, 0.8), box)
        check_slices(replace(volume, sweep=Sweep(cine, geometry)), imaged_box(volume))

    check(range(count))
    with pytest.raises(api.NoGlandError, match="frames are out of order"):
        check(np.random.default_rng(0).permutation(count))
    with pytest.raises(api.NoGlandError, match="frames all show the same picture"):
        check([count // 2] * count)


def test_a_patch_of_noise_is_no_gland_but_a_noisy_scan_has_one(scan):
    (voxels, gland), rng = scan, np.random.default_rng(0)
    patch = ndimage.maximum_filter(gland, 5)
    with pytest.raises(api.NoGlandError, match="no gland found"):
        api.segment(volume_of(np.where(patch, rng.integers(0, 256, patch.shape), voxels)))
    found = api.segment(volume_of(voxels * rng.rayleigh(0.8, voxels.shape)))
    assert (found.inside_zyx & gland).sum() > gland.sum() / 2


@pytest.mark.parametrize("seed", [6, 8])
def test_a_patch_of_noise_is_refused_when_the_outline_overshoots_it(seed):
    made = simulate_volume(np.random.default_rng(seed), 0.8, Site(end_fire=False))
    patch = ndimage.maximum_filter(made.mask.inside_zyx, 5)
    noise = np.random.default_rng(0).integers(0, 256, patch.shape)
    with pytest.raises(api.NoGlandError, match="holds only noise"):
        api.segment(volume_of(np.where(patch, noise, made.volume.voxels_zyx)))


def test_a_gland_with_a_rough_part_of_its_own_is_outlined():
    made = cohort.volume(2, 7, Site(False, variations=frozenset()))[1]
    assert api.segment(made.volume).volume_ml == pytest.approx(made.mask.volume_ml, rel=0.2)


@pytest.mark.parametrize("step_mm", [0.4, 1.6])
def test_doubled_or_halved_spacing_asks_for_the_calibration(scan, step_mm):
    with pytest.raises(api.NoGlandError, match="check the calibration"):
        api.segment(volume_of(scan[0], [step_mm] * 3))


def test_a_gland_of_160_ml_is_outlined(scan):
    voxels, gland = scan
    step_mm = (160_000 / gland.sum()) ** (1 / 3)
    assert api.segment(volume_of(voxels, [step_mm] * 3)).volume_ml == pytest.approx(160, rel=0.25)


def test_a_huge_gland_in_an_ordinary_scan_needs_no_confirming():
    volume = volume_of(np.zeros((10, 16, 10)), (10, 10, 10))
    assert check_gland_size(volume, tuple(slice(0, n) for n in (10, 16, 10)), 350) is None


def test_entering_the_headers_voxel_size_confirms_it(cli, simulated, tmp_path):
    api.save(path := tmp_path / "v.nrrd", volume_of(simulated[0], [0.3] * 3))
    asked = [
        "check the calibration" in cli("segment", path, "-o", tmp_path / "m.nrrd", *spacing).err
        for spacing in ([], ["--spacing", "0.32,0.32,0.32"], ["--spacing", "0.3,0.3,0.3"])
    ]
    assert asked == [True, True, False]


def test_a_scan_cropped_through_the_gland_is_cut_off_and_a_whole_one_is_not(scan):
    voxels, gland = scan
    whole = volume_of(voxels)
    assert (api.segment(whole).cut_off, whole.cuts_off(gland)) == (False, False)
    left_right = np.argmax(voxels.shape)
    for axis in {0, 1, 2} - {left_right}:
        side = bounding_box(gland)[axis]
        kept = range(round(side.stop - 0.3 * (side.stop - side.start)))
        assert api.segment(sliced(voxels, axis, kept)).cut_off
