from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tests.biopsies import SCRAMBLED, patient
from tests.labels.files import TYPED, ball, segmentation
from tests.phantoms import box_surface, noise_volume, oblique_grid, write_stl
from trusviewer import api
from trusviewer.domain.geometry import OrientationSource, SpacingSource
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.volume import Mask
from trusviewer.figures.label_places import label_places
from trusviewer.formats.masks.plain_names import plain_or, standard_code
from trusviewer.session.labels.shapes import shape_of


@pytest.mark.parametrize("seed", range(6))
def test_diameter_and_length_inside_match_brute_force(seed):
    random, grid = np.random.default_rng(seed), oblique_grid((40, 44, 1 if seed % 3 == 2 else 24))
    inside = random.random(grid.shape_zyx) < (0.01, 0.1)[seed % 2]
    shape = shape_of(inside, grid)
    ends = grid.point_lps(shape.diameter(grid))
    assert pdist(ends)[0] == pytest.approx(
        pdist(grid.point_lps(np.argwhere(inside)[:, ::-1])).max()
    )
    assert shape.centre_xyz == pytest.approx(np.argwhere(inside).mean(axis=0)[::-1])
    assert shape.holds(shape.inner_xyz)[0]
    start, end = random.uniform(-0.5, np.subtract(grid.size_xyz, 0.5), (2, 3))
    x, y, z = np.rint(np.linspace(start, end, 50_000)).astype(int).T
    assert shape.share_inside(start, end) == pytest.approx(inside[z, y, x].mean(), abs=1e-3)


def test_a_large_ball_has_its_diameter():
    grid = replace(SCRAMBLED, size_xyz=(110, 110, 110), step_xyz=(0.25, 0.25, 0.25))
    shape = shape_of(ball(grid.point_lps((55, 54, 53)), 12, grid), grid)
    assert pdist(grid.point_lps(shape.diameter(grid)))[0] == pytest.approx(24, abs=0.05)


@pytest.mark.parametrize(
    ("centre", "side", "sector"),
    [
        ((-14, 6, 9), "left", "posterior lateral base"),
        ((-38, -8, -10), "right", "anterior medial apex"),
        ((-31, 5, 2), "midline", "posterior medial mid"),
    ],
)
def test_a_lesion_has_its_size_side_and_sector(tmp_path, centre, side, sector):
    patient(tmp_path)
    path = segmentation(tmp_path / "l.seg.nrrd", SCRAMBLED, (ball(centre, 5), "Tumor"))
    (lesion,) = api.measure_labels(tmp_path / "P7.nrrd", path, gland=tmp_path / "P7_mask.nrrd")
    assert (lesion.name, lesion.side, lesion.sector) == ("Tumor", side, sector)
    assert lesion.volume_ml == pytest.approx(4 / 3 * np.pi * 0.125, rel=0.03)
    assert lesion.longest_mm == pytest.approx(10, abs=0.25)


def test_nothing_is_said_that_is_not_known(tmp_path):
    volume = api.open(patient(tmp_path) / "P7.nrrd")
    gland, inside = api.open(tmp_path / "P7_mask.nrrd").inside_zyx, ball((-14, 6, 9), 5)

    def measured(image, gland=gland):
        path = segmentation(tmp_path / "l.seg.nrrd", image.grid, (inside, "Tumor"))
        outline = None if gland is None else Mask(gland, image.grid)
        (found,) = api.measure_labels(image, path, gland=outline)
        return found.side, found.sector, found.volume_ml is not None

    assert measured(volume, None) == (None, None, True)
    assert measured(volume, ball((-30, 0, 0), 33)) == (None, None, True)  # It is cut off.
    lost = replace(volume, grid=replace(SCRAMBLED, orientation_source=OrientationSource.MISSING))
    assert measured(lost) == (None, None, True)
    for letters, side in (("I?P", None), ("IRP", "left"), ("ILP", "right")):
        named = replace(lost, named_axes=Orientation(letters))
        assert measured(named) == (side, "posterior lateral base", True)
    bare = replace(volume, grid=replace(SCRAMBLED, spacing_source=SpacingSource.MISSING))
    assert measured(bare) == (None, None, False)


def test_a_surface_keeps_its_exact_size(tmp_path):
    path = write_stl(tmp_path / "roi.stl", box_surface((-20, 0, 2), (-17, 4, 14)))
    (lesion,) = api.measure_labels(noise_volume(SCRAMBLED), path)
    assert (lesion.name, lesion.volume_ml) == ("roi", pytest.approx(0.144))
    assert lesion.longest_mm == pytest.approx(13)


@pytest.mark.parametrize(
    "name",
    [TYPED, "Roe", "Lesion 0396", "Lesion 1 2 3", "Lesion 31", "Left Roe", "Lesion 前列", "7"],
)
def test_a_name_that_could_identify_is_replaced(name):
    assert plain_or(name, "plain") == "plain"


def test_anatomical_names_and_standard_codes_are_kept():
    for name in ("Left apex lesion 2", "Target1", "PZ", "Distance to rectal wall"):
        assert plain_or(name, "plain") == name
    assert standard_code("SCT^113197003^Roe's rib") == "SCT^113197003^Rib"
    assert standard_code("99X^4711^Lesion") == standard_code("SCT^4711^Roe") == ""


@pytest.mark.parametrize("seed", range(5))
def test_labels_never_cover_each_other(seed):
    random = np.random.default_rng(seed)
    anchors, sizes = (
        random.normal((280, 30), 8, (60, 2)),
        random.uniform((40, 16), (120, 18), (60, 2)),
    )
    boxes = list(filter(None, label_places(anchors.tolist(), sizes.tolist(), (0, 0, 300, 200))))
    assert 15 < len(boxes) < 60
    assert all(0 <= x <= 300 - w and 0 <= y <= 200 - h for x, y, w, h in boxes)
    for (x, y, w, h), (u, v, p, q) in combinations(boxes, 2):
        assert x + w <= u or u + p <= x or y + h <= v or v + q <= y
