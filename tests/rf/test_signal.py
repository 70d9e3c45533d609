import numpy as np
import pytest

from trusviewer.rf.bmode import bmode_db, envelope
from trusviewer.rf.iq import (
    STANDARD_FOCI_MM,
    Acquisition,
    interpolation_taps,
    iq_to_rf,
    modulate,
    stitch,
)


def test_the_envelope_is_taken_along_depth():
    depth = np.arange(600)[:, None]
    amplitude = np.exp(-(((depth - 300) / 60) ** 2)) * [1, -5, 0, 2]
    assert envelope(amplitude * np.sin(1.3 * depth) + 40) == pytest.approx(abs(amplitude), abs=0.01)


def test_decibels_are_of_amplitude():
    rf = np.sin(1.3 * np.arange(600))[:, None] * [1, 0.1]
    assert np.diff(bmode_db(rf)[300]) == pytest.approx(-20, abs=0.01)
    assert np.isfinite(bmode_db(np.zeros((200, 4)))).all()


def test_the_interpolator_has_the_reference_taps():
    taps = interpolation_taps(8)
    expected = [0.95595627, 0.87130542, 0.75295791, 0.60983636, 0.45221821, 0.29100579, 0.13696807]
    assert taps[33:40] == pytest.approx(expected, abs=1e-7)
    assert (len(taps), taps[44], taps.sum()) == pytest.approx(
        (65, -0.14265809, 7.99856519), abs=1e-7
    )


@pytest.mark.parametrize(("quad_2x", "length"), [(True, 8 * 50 - 32), (False, 16 * 50 - 64)])
def test_i_rides_the_sine_and_q_the_cosine(quad_2x, length):
    rf = modulate(np.full((50, 1), 3), np.full((50, 1), -2), quad_2x)[:, 0]
    phase = np.pi * np.arange(length) / 8
    assert rf[64:] == pytest.approx((3 * np.sin(phase) - 2 * np.cos(phase))[64:], abs=0.01)


def test_stitching_cuts_at_the_reference_rows_and_leaves_none_empty():
    zones = np.tile(np.float32([1, 10, 100]), (10016, 2))
    joined = stitch(zones, Acquisition(foci_mm=STANDARD_FOCI_MM))
    assert joined.shape == (10016, 2)
    assert (np.flatnonzero(np.diff(joined[:, 1]) > 5) + 1).tolist() == [3398, 6081]
    assert 20 * np.log10(joined[3397, 0]) == pytest.approx(0.14, abs=0.001)
    assert joined.min() == 1


def test_the_trials_samples_give_2504_rows_of_a_quarter_cycle():
    ones = np.ones((1256, 6), np.int16)
    rf = iq_to_rf(30000 * ones, 0 * ones, Acquisition(foci_mm=STANDARD_FOCI_MM))
    assert rf.shape == (2504, 2)
    assert rf[100:104, 0] / 30000 == pytest.approx([0, 1, 0, -1], abs=0.02)
