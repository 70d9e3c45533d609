"""Converts the scanner's demodulated IQ samples to RF, at four samples per carrier cycle."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

STANDARD_FOCI_MM = (7.0, 16.0, 22.0)
_STANDARD_RAMPS = ((8, 11.5, 0.04), (11.5, 14, 0.02), (17, 19, 0.06), (19, 21, 0.035))
"""Gain ramps that even out the standard focal zones' seams: start mm, end mm and dB per mm."""
_SAMPLES_A_CYCLE = 16
_DECIMATION = 4
RF_SAMPLES_A_CYCLE = _SAMPLES_A_CYCLE // _DECIMATION


@dataclass(frozen=True)
class Acquisition:
    """The scanner settings that RF reconstruction needs. The defaults are the trial's."""

    quad_2x: bool = True
    """Whether IQ is sampled at twice the carrier, rather than at the carrier."""
    foci_mm: Sequence[float] = ()
    """The depth of each interleaved focal zone's focus. Fewer than two means no stitching."""
    near_mm: float = 2.0
    far_mm: float = 30.0


def interpolation_taps(factor: int) -> NDArray[np.float64]:
    """The least-squares interpolator of 8 neighbours for a signal of half the band."""
    neighbours = np.arange(-3, 5)
    gram = np.sinc(0.5 * (neighbours[:, None] - neighbours))
    taps = np.zeros(8 * factor + 1)
    taps[4 * factor] = 1
    for phase in range(1, factor):
        weights = np.linalg.solve(gram, np.sinc(0.5 * (neighbours - phase / factor)))
        taps[4 * factor + phase - factor * neighbours] = weights
    return taps


def modulate(i: NDArray[Any], q: NDArray[Any], quad_2x: bool = True) -> NDArray[np.float32]:
    """Convert I and Q, each [samples, lines], to RF at 16 samples per carrier cycle."""
    factor = _SAMPLES_A_CYCLE // 2 if quad_2x else _SAMPLES_A_CYCLE
    taps = interpolation_taps(factor).astype(np.float32)
    kept = slice(4 * factor, len(i) * factor)
    fine_i, fine_q = (
        signal.upfirdn(taps, part.T.astype(np.float32, order="C"), factor)[:, kept]
        for part in (i, q)
    )
    phase = 2 * np.pi * (np.arange(fine_i.shape[1], dtype=np.float32) % _SAMPLES_A_CYCLE)
    phase /= _SAMPLES_A_CYCLE
    return np.asarray((fine_i * np.sin(phase) + fine_q * np.cos(phase)).T, dtype=np.float32)


def stitch(rf: NDArray[np.float32], acquisition: Acquisition) -> NDArray[np.float32]:
    """Join interleaved zones: each depth comes from the zone whose focus is nearest."""
    foci, near, far = acquisition.foci_mm, acquisition.near_mm, acquisition.far_mm

    def row(depth_mm: float) -> int:
        return max(round((depth_mm - near) / (far - near) * len(rf)), 0)

    zones = np.argsort(foci)
    cuts = [0, *(row((foci[a] + foci[b]) / 2) for a, b in pairwise(zones)), len(rf)]
    parts = zip(zones, pairwise(cuts), strict=True)
    joined = np.concatenate([rf[top:bottom, zone :: len(foci)] for zone, (top, bottom) in parts])
    if tuple(foci) == STANDARD_FOCI_MM:
        for start, end, slope in _STANDARD_RAMPS:
            ramp = joined[row(start) : row(end)]
            ramp *= 10 ** (slope * np.arange(len(ramp))[:, None] * (far - near) / len(rf) / 20)
    return joined


def iq_to_rf(i: NDArray[Any], q: NDArray[Any], acquisition: Acquisition) -> NDArray[np.float32]:
    rf = modulate(i, q, acquisition.quad_2x)
    if len(acquisition.foci_mm) > 1:
        rf = stitch(rf, acquisition)
    return np.ascontiguousarray(signal.decimate(rf.T, _DECIMATION).T, dtype=np.float32)
