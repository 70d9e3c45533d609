import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from trusviewer.gui.viewer.backdrop import ScaledPicture


@pytest.mark.parametrize("levels", [(0, 255), (40, 90), (-30.5, 400)])
@pytest.mark.parametrize("colours", [(), (3,)])
def test_bytes_are_drawn_as_the_same_values_in_floats_are(qapp, levels, colours):
    values = np.random.default_rng(0).integers(0, 256, (5, 7, *colours), np.uint8)
    drawn = []
    for pixels in (values, values.astype(np.float32)):
        screen = QImage(7, 5, QImage.Format.Format_RGB32)
        before = pixels.copy()
        with QPainter(screen) as painter:
            ScaledPicture(pixels, QRectF(0, 0, 7, 5), levels).paint(painter)
        drawn.append(np.frombuffer(screen.constBits(), np.uint8).reshape(5, 7, 4)[..., 2].copy())
        assert np.array_equal(pixels, before)
    red = values.reshape(5, 7, -1)[..., 0].astype(float)
    expected = (255 * (red - levels[0]) / (levels[1] - levels[0])).clip(0, 255)
    assert np.array_equal(*drawn)
    assert abs(drawn[0] - expected).max() <= 1
