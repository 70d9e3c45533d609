"""Reads power spectra: their usable band, their noise, and lines and scatterers fitted to them."""

import math

import numpy as np
from numpy.typing import NDArray

from trusviewer.rf.qus.windows import Values

USABLE_DB = 10.0
"""The usable band lies within this much of the pulse's peak."""
LEAST_BINS = 4
_DRIFT_CYCLES_A_SAMPLE = 0.03
_ABOVE_NOISE = 4.0
_GAUSSIAN_FORM = 0.827
_DB_A_NEPER = 10 / math.log(10)


def decibels(power: Values) -> Values:
    return np.asarray(10 * np.log10(np.maximum(power, 1e-300)))


def pulse_of(spectra: Values, cycles_a_sample: Values) -> Values:
    """The typical shape of spectra [window, frequency], with a peak of 1 and no baseline drift."""
    shapes = spectra[:: max(len(spectra) // 200, 1) | 1] * (
        cycles_a_sample >= _DRIFT_CYCLES_A_SAMPLE
    )
    shapes[:, :2] = 0  # The Hann window spreads a constant offset over these.
    shapes = shapes / np.maximum(shapes.sum(axis=1, keepdims=True), 1e-300)
    pulse = np.median(shapes, axis=0)
    return np.asarray(pulse / (pulse.max() or 1))


def band_of(pulse: Values, within_db: float = USABLE_DB) -> slice:
    """The unbroken run of frequencies round the pulse's peak that lie within so many dB of it."""
    peak, weak = int(pulse.argmax()), np.flatnonzero(pulse < 10 ** (-within_db / 10))
    first, stop = weak[weak < peak].max(initial=-1) + 1, weak[weak > peak].min(initial=len(pulse))
    return slice(int(first), int(stop))


def shows_noise(pulse: Values) -> bool:
    """Whether some frequencies lie far enough outside the pulse to show the level of noise."""
    return bool(_noise(pulse[pulse > 0]) < 10 ** (-USABLE_DB / 10))


def above_noise(spectra: Values, band: slice, parts: int) -> NDArray[np.bool_]:
    """Which spectra lie 6 dB above their own noise, in each of so many parts of the band."""
    means = [part.mean(axis=-1) for part in np.array_split(spectra[..., band], parts, axis=-1)]
    return np.asarray(np.min(means, axis=0) > _ABOVE_NOISE * _noise(spectra))


def _noise(spectra: Values) -> Values:
    """The power that nine frequencies in ten exceed."""
    rank = spectra.shape[-1] // 10
    return np.partition(spectra, rank, axis=-1)[..., rank]


def line_through(x: Values, y: Values) -> tuple[Values, Values]:
    """The slope, and the value at x = 0, of the least-squares line along y's last axis."""
    centred = x - x.mean()
    slope = y @ (centred / (centred @ centred))
    return slope, y.mean(axis=-1) - slope * x.mean()


def gaussian_backscatter_db(
    k_per_mm: Values, diameter_um: float, concentration_db: float
) -> Values:
    """10 log10 of (4/9) k⁴ a⁶ C exp(-0.827 k² a²), in 1/(mm sr). The diameter is 2a."""
    radius_mm = diameter_um / 2000
    # With no diameter only the shape is known, and nothing that needs the level is computed.
    level_db = decibels(np.array(4 / 9 * radius_mm**6)) + concentration_db if radius_mm else 0.0
    form_db = -_DB_A_NEPER * _GAUSSIAN_FORM * (k_per_mm * radius_mm) ** 2
    return np.asarray(level_db + 4 * decibels(k_per_mm) + form_db)


def gaussian_scatterers(k_per_mm: Values, backscatter_db: Values) -> tuple[Values, Values]:
    """The diameter in µm and the concentration in dB re 1/mm³ that fit each backscatter curve.

    Both are NaN where the curve rises faster than k⁴, which no size of scatterer explains.
    """
    slope, level_db = line_through(k_per_mm**2, backscatter_db - 4 * decibels(k_per_mm))
    radius_mm = np.sqrt(np.where(slope < 0, -slope, np.nan) / (_DB_A_NEPER * _GAUSSIAN_FORM))
    return 2000 * radius_mm, level_db - decibels(4 / 9 * radius_mm**6)
