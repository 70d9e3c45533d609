"""Turns RF samples into a B-mode picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame

DYNAMIC_RANGE_DB = 50.0
FLOOR_DB = -120.0
_DRIFT_CYCLES_A_SAMPLE = 0.03
"""The high-pass cutoff that removes an amplifier's drift. It is below any pulse's frequency."""


def envelope(rf: NDArray[Any]) -> NDArray[np.float32]:
    """The magnitude of the analytic signal along depth (axis 0), without baseline drift."""
    return np.ascontiguousarray(np.hypot(*analytic_lines(rf)).T, dtype=np.float32)


def analytic_lines(rf: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The analytic signal's real and imaginary parts, each indexed [line, sample]."""
    from scipy import fft  # A quarter of a second that opening a volume should not pay.

    rows = rf.shape[0]
    lines = np.ascontiguousarray(rf.T, dtype=np.float32)
    lines = lines - lines.mean(axis=1, keepdims=True)
    # Padding keeps the bright near field from wrapping round to the deep edge.
    length = fft.next_fast_len(rows + 32)
    spectrum = fft.rfft(lines, length)
    spectrum *= np.sin(np.pi / 2 * (fft.rfftfreq(length) / _DRIFT_CYCLES_A_SAMPLE).clip(0, 1)) ** 4
    real, quadrature = (fft.irfft(part, length)[:, :rows] for part in (spectrum, -1j * spectrum))
    return real, quadrature


def bmode_db(rf: NDArray[Any]) -> NDArray[np.float32]:
    """The envelope in decibels. 0 dB is its 99.9th percentile, so one spike sets no scale."""
    return _decibels(envelope(rf))


def envelope_picture(i: NDArray[Any], q: NDArray[Any]) -> NDArray[np.uint8]:
    """IQ samples as 8-bit B-mode, one pixel a sample."""
    return _grey(_decibels(np.hypot(i, q, dtype=np.float32)))


def _grey(decibels: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.rint((decibels / DYNAMIC_RANGE_DB + 1).clip(0, 1) * 255).astype(np.uint8)


def _decibels(magnitude: NDArray[np.float32]) -> NDArray[np.float32]:
    reference = float(np.percentile(magnitude[::3], 99.9)) or 1.0
    ratio = np.maximum(magnitude / reference, 10 ** (FLOOR_DB / 20))
    return np.asarray(20 * np.log10(ratio), dtype=np.float32)


def bmode_picture(frame: Frame, time_index: int = 0) -> Frame:
    """One picture of an RF frame as 8-bit B-mode, on the same samples, probe on top."""
    pixels = _grey(bmode_db(frame.pixels[time_index]))[None]
    return Frame(pixels, frame.spacing_mm, frame.spacing_source, simulated=frame.simulated)
