import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trusviewer.domain import shapes
from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import Annotations, History, Patch
from trusviewer.session.editing import refine

SHAPE = (4, 9, 13)


def random_edit(annotations, rng):
    box = tuple(slice(*sorted(rng.choice(size + 1, 2, replace=False))) for size in SHAPE)
    annotations.paint("m", rng.random(annotations.mask("m")[box].shape) < 0.5, box)
    annotations.set("f", int(rng.integers(10**9)))
    assert annotations.finish("edit", "a")


@given(moves=st.lists(st.sampled_from(["edit", "undo", "redo"]), max_size=40))
def test_undo_and_redo_agree_with_keeping_whole_copies(moves):
    annotations, rng = Annotations(SHAPE, History()), np.random.default_rng(0)
    states, at = [(np.zeros(SHAPE, bool), None)], 0
    for move in moves:
        if move == "edit":
            random_edit(annotations, rng)
            states[at + 1 :], at = [(annotations.mask("m").copy(), annotations.fields["f"])], at + 1
        else:
            getattr(annotations, move)()
            at = min(max(at + (1 if move == "redo" else -1), 0), len(states) - 1)
        for each in (annotations, Annotations(SHAPE, annotations.history)):
            assert np.array_equal(each.mask("m"), states[at][0])
            assert (each.fields.get("f"), each.count("m")) == (states[at][1], states[at][0].sum())


def test_a_cines_frames_are_counted_and_undone_before_they_are_painted():
    rng, annotations = np.random.default_rng(0), Annotations((1, 9, 13), History())
    planes = {name: rng.random((1, 9, 13)) < 0.3 for name in "abc"}
    for name, plane in planes.items():
        annotations.add_patch(Patch.of(name, (slice(0, None),) * 3, plane))
    annotations.finish("accept", "a")
    assert np.array_equal(annotations.mask("a"), planes["a"])
    annotations.undo()
    assert [annotations.count(name) for name in planes] == [0, 0, 0]
    assert not annotations.mask("b").any()
    annotations.redo()
    for each in (annotations, Annotations((1, 9, 13), annotations.history)):
        for name, plane in planes.items():
            assert each.count(name) == plane.sum()
            assert np.array_equal(each.mask(name), plane)


def test_a_stroke_costs_its_own_size_and_not_the_volumes():
    annotations = Annotations((290, 448, 448), History())
    annotations.paint("m", np.ones((1, 20, 20), bool), np.s_[5:6, 10:30, 10:30])
    annotations.finish("brush", "a")
    (patch,) = annotations.history.last.patches
    assert (patch.shape_zyx, len(patch.bits) < 60) == ((1, 20, 20), True)
    assert not annotations.finish("nothing", "a")


def painted(stamp, shape=(400, 100)):
    inside = np.zeros(shape, bool)
    inside[stamp[0]] = stamp[1]
    return inside


def test_a_brush_is_round_in_millimetres():
    inside = painted(shapes.stroke((5, 6), (9, 6), 2, (400, 100), (0.2, 0.05)))
    assert inside.sum() * 0.01 == pytest.approx(np.pi * 4 + 4 * 4, rel=0.01)
    assert (inside.any(axis=0).sum() * 0.2, inside.any(axis=1).sum() * 0.05) == (8, 4)
    assert painted(shapes.stroke((5.3, 6.1), (5.3, 6.1), 0.01, (400, 100), (1, 1))).sum() == 1
    assert not painted(shapes.stroke((-50, 6), (-40, 6), 2, (400, 100), (1, 1))).any()


def test_a_concave_polygon_is_clipped_to_the_image():
    corners = [(-5, 0), (10, 0), (10, 4), (4, 4), (4, 10), (-5, 10)]
    assert painted(shapes.polygon(corners, (400, 100), (0.2, 0.05))).sum() * 0.01 == pytest.approx(
        64
    )


def disc(x, radius):
    return np.hypot(*np.ogrid[-20:20, -x : 80 - x]) < radius


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_filling_joins_outlines_that_do_not_overlap(axis):
    slices = np.zeros((7, 40, 80), bool)
    slices[1], slices[5] = disc(15, 6), disc(55, 14)
    filled = np.moveaxis(
        refine.fill_between(np.moveaxis(slices, 0, axis), (1, 1, 1), axis), axis, 0
    )
    assert (filled[3] ^ disc(35, 10)).sum() < 25
    assert np.array_equal(filled[[0, 1, 5, 6]], slices[[0, 1, 5, 6]])
    with pytest.raises(TrusError, match="draw or correct two slices"):
        refine.fill_between(filled, (1, 1, 1), 0)


def test_smoothing_keeps_the_volume_and_drops_a_spike():
    inside = disc(30, 12)[None].copy()
    inside[0, 20, 30:60] = True
    smooth = refine.smooth(inside, (1, 0.5, 0.5))
    assert not smooth[0, 20, 50]
    assert smooth.sum() == pytest.approx(inside.sum(), abs=4)
