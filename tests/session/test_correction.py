from itertools import islice

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.clicks import clicked
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.reading import read_outline
from trusviewer.formats.sources import Source
from trusviewer.simulate.volumes import simulate_volume

SEMI_MM, MIDDLE_MM = np.array([24.0, 17, 21]), np.array([40.0, 33, 38])


class Gland:
    """An ellipsoid in a volume, with places in mm from its middle."""

    def __init__(self, steps=(0.5, 0.8, 1.25)):
        grid = Grid(tuple(int(2 * m / s) for m, s in zip(MIDDLE_MM, steps, strict=True)), steps)
        self.steps, self.volume = steps, Volume(np.zeros(grid.shape_zyx, np.uint8), grid)
        self.mm = np.indices(grid.size_xyz, np.float32).T * np.float32(steps) - MIDDLE_MM
        self.mask = Mask(np.square(self.mm / SEMI_MM).sum(axis=3) < 1, grid)

    def index(self, *places_mm):
        return (np.array(places_mm) + MIDDLE_MM) / self.steps

    def corrected(self, *places_mm, outline=None):
        return api.correct(self.volume, outline or self.mask, self.index(*places_mm))

    def passes_through(self, mask, place_mm):
        near = mask.inside_zyx[np.linalg.norm(self.mm - place_mm, axis=3) < 1.3]
        return near.any() and not near.all()


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def is_one_body(mask):
    return ndimage.label(mask.inside_zyx)[1] == ndimage.label(~mask.inside_zyx)[1] == 1


@pytest.fixture(scope="module")
def gland():
    return Gland()


@pytest.mark.parametrize("steps", [(0.5, 0.8, 1.25), (0.4, 0.4, 4.75)])
@pytest.mark.parametrize("move_mm", [-6, -2, 3, 8])
def test_the_border_goes_to_the_click_and_far_parts_stay(steps, move_mm):
    gland = Gland(steps)
    before, click = gland.mask.inside_zyx.copy(), (24 + move_mm, 0, 0)
    after = gland.corrected(click)
    assert gland.passes_through(after, click)
    assert is_one_body(after)
    changed = after.inside_zyx != before
    assert (after.inside_zyx[changed] == (move_mm > 0)).all()
    assert 8 < np.linalg.norm(gland.mm[changed] - click, axis=1).max() < 27
    assert np.array_equal(gland.mask.inside_zyx, before)


def test_earlier_clicks_hold_whether_given_at_once_or_in_turn(gland):
    clicks = [(28, 0, 0), (20, 6, 0), (22, 0, 13), (0, -21, 0), (-3, 2, 17)]
    in_turn = gland.mask
    for count in range(1, 6):
        in_turn = gland.corrected(*clicks[:count], outline=in_turn)
    for mask in (in_turn, gland.corrected(*clicks)):
        assert all(gland.passes_through(mask, click) for click in clicks)
        assert is_one_body(mask)


def test_a_later_click_at_the_same_spot_replaces_the_earlier(gland):
    twice, once = gland.corrected((30, 0, 0), (26, 0.5, 0)), gland.corrected((26, 0.5, 0))
    assert np.array_equal(twice.inside_zyx, once.inside_zyx)


def test_a_stroke_on_one_slice_outlasts_a_click_nearby(gland):
    stroke = (np.linalg.norm(gland.mm - (24, 0, 0), axis=3) < 4) & (abs(gland.mm[..., 2]) < 0.7)
    painted = Mask(gland.mask.inside_zyx | stroke, gland.mask.grid)
    after = gland.corrected(click := (16, 0, 11), outline=painted)
    assert after.inside_zyx[stroke & ~gland.mask.inside_zyx].all()
    assert gland.passes_through(after, click)
    assert is_one_body(after)


def test_six_clicks_make_an_outline_and_four_in_one_plane_a_body(gland):
    ends = [*np.diag(SEMI_MM), *np.diag(-SEMI_MM)]
    made = api.correct(gland.volume, None, gland.index(*ends))
    assert dice(made.inside_zyx, gland.mask.inside_zyx) > 0.98
    flat = api.correct(gland.volume, None, gland.index(*(end for end in ends if not end[2])))
    assert dice(flat.inside_zyx, gland.mask.inside_zyx) > 0.93


def test_a_cines_frames_are_corrected_apart():
    cine = Frame(np.zeros((3, 200, 300), np.uint8), (0.1, 0.15), SpacingSource.HEADER)
    first = api.correct(cine, None, [(50, 100, 1), (250, 100, 1), (150, 40, 1), (150, 160, 1)])
    assert first.inside_zyx.sum(axis=(1, 2)) == pytest.approx([0, np.pi * 6000, 0], rel=0.03)
    row = api.correct(cine, first, [(270, 100, 1)]).inside_zyx[1, 100]
    assert np.flatnonzero(row)[[0, -1]] == pytest.approx([50, 270], abs=1.5)


@pytest.mark.parametrize(
    ("outlined", "points", "why"),
    [
        (True, [(1, 2)], "three numbers"),
        (True, [(1, 2, np.nan)], "three numbers"),
        (True, "apex", "three numbers"),
        (True, [(1, 2, 300)], "outside the image"),
        (True, np.ones((2001, 3)), "the limit is 2000"),
        (False, [(9, 9, 9), (40, 9, 9), (9, 40, 9)], "at least 4 points"),
        (False, [(n, n, n) for n in range(10, 50, 5)], "not in one line"),
    ],
)
def test_unusable_points_are_refused(gland, outlined, points, why):
    with pytest.raises(api.TrusError, match=why):
        api.correct(gland.volume, gland.mask if outlined else None, points)


def test_six_careless_clicks_mend_an_outline_that_is_too_small():
    made = simulate_volume(np.random.default_rng(4), 1.0)
    truth = made.mask.inside_zyx
    small = Mask(truth & np.roll(truth, (5, 3), (0, 1)), made.mask.grid)
    *_, last = islice(clicked(made.volume, small, made.mask, off_mm=1), 6)
    assert dice(small.inside_zyx, truth) < 0.91
    assert dice(last.inside_zyx, truth) > 0.945


@pytest.mark.real_data
def test_six_clicks_bring_real_outlines_to_a_dice_of_0_945(real_data):
    scores = []
    for path in sorted((real_data / "trus-volumes/images").iterdir()):
        volume = api.open(path)
        truth = read_outline(Source(path.parents[1] / "masks" / path.name), volume)
        *_, last = islice(clicked(volume, api.segment(volume), truth), 6)
        scores.append(dice(last.inside_zyx, truth.inside_zyx))
    assert np.mean(scores) > 0.945
