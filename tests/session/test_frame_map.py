import numpy as np
import pytest

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.value_map import ValueMap
from trusviewer.session.view.frame_map import FrameMap
from trusviewer.session.view.layers import LayerSource
from trusviewer.session.view.planes import Canvas

SLOPES = ValueMap("Slope", "dB/MHz", np.array([[-1, 0, np.nan], [1, 2, 9]]), (1, 2, 6, 6), (-1, 2))


def test_each_pixel_takes_its_cell_and_the_margin_is_blank():
    expected = np.full((9, 8), np.nan)
    expected[2:8, 1:7] = SLOPES.values.repeat(3, 0).repeat(2, 1)
    np.testing.assert_array_equal(SLOPES.on_frame((9, 8)), expected)
    assert SLOPES.at(5, 3) == 2


def test_a_mean_leaves_blanks_out_and_says_how_much_it_covers():
    inside = np.zeros((9, 8), bool)
    inside[2, 1:7] = True
    assert SLOPES.mean_in(inside) == pytest.approx((-0.5, 4 / 6))
    inside[2, :5] = False
    assert SLOPES.mean_in(inside) == pytest.approx((np.nan, 0), nan_ok=True)


def test_the_layer_lies_in_millimetres_with_units_on_its_bar():
    frame = Frame(np.zeros((1, 9, 8)), (0.5, 0.25), next(iter(SpacingSource)))
    greys = np.arange(4, dtype=np.uint8)[:, None].repeat(3, 1)
    layer = FrameMap.of("slope", LayerSource.FILE, SLOPES, 0.5, palette=greys)
    picture = layer.picture(Canvas.of_frame(frame, 0))
    assert picture.box == (0.5, 0.5, 3, 1.5)
    cells = picture.pixels[:: len(picture.pixels) // 2, :: picture.pixels.shape[1] // 3]
    assert cells[..., 0].tolist() == [[0, 1, 0], [2, 3, 3]]
    assert cells[..., 3].tolist() == [[255, 255, 0], [255, 255, 255]]
    scale = layer.scale
    assert (scale.name, scale.low, scale.middle, scale.high) == ("Slope (dB/MHz)", "-1", "0.5", "2")
    assert (layer.describe(5, 3), layer.describe(0, 0)) == ("Slope 2 dB/MHz", "")
