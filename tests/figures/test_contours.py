import numpy as np
import pytest

from trusviewer.figures.contours import borders, contours, rounded


def disc(radius):
    y, x = np.indices((2 * radius + 9,) * 2) + 0.5 - (radius + 4.3)
    return np.hypot(x, y) < radius


@pytest.mark.parametrize("radius", [12, 25, 200])
def test_a_disc_is_drawn_as_a_circle_in_few_points(radius):
    (line,) = borders(disc(radius), (0.5, 2.0))
    line = line / (0.5, 2.0) - (radius + 4.3)
    assert abs(np.hypot(*line.T) - radius).max() < 0.25
    heading = np.unwrap(np.arctan2(*np.diff(line, axis=0).T))
    assert abs(np.diff(heading)).max() < np.radians(15)
    assert len(line) < 5 * radius + 30


def test_an_open_line_keeps_its_ends():
    (stairs,) = contours(disc(25)[:29].astype(float), (1, 1))
    line = rounded(stairs)
    assert line[[0, -1]] == pytest.approx(stairs[[0, -1]])
    assert abs(np.hypot(*(line - 29.3).T) - 25).max() < 0.5
