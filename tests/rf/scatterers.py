"""RF from randomly placed scatterers of known size, written apart from the product's formulas."""

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource

RATE_MHZ, SPEED_MM_US = 60.0, 1.54
SPACING_MM = (0.1, SPEED_MM_US / RATE_MHZ / 2)
SHAPE = (800, 128)


def scan(
    seed=0,
    diameter_um=0.0,
    level_db=0.0,
    attenuation=0.0,
    chance=1.0,
    carrier_mhz=15.0,
    shape=SHAPE,
    response=lambda mhz: 1,
):
    """Echoes of scatterers whose power goes as level x k^4 exp(-0.827 k^2 a^2), with 70 dB of SNR.

    `chance` is that of a sample holding a scatterer, and `attenuation` is in dB/cm/MHz.
    """
    rng, (rows, lines) = np.random.default_rng(seed), shape
    strengths = rng.standard_normal(shape) * (rng.random(shape) < chance) / chance**0.5
    mhz = np.fft.rfftfreq(rows, 1 / RATE_MHZ)
    k = 2 * np.pi * mhz / SPEED_MM_US
    echo = (k / 60) ** 2 * np.exp(-0.827 * (k * diameter_um / 2000) ** 2 / 2) * response(mhz)
    echo = echo * np.exp(-0.5 * ((mhz - carrier_mhz) / 3.5) ** 2) * 10 ** (level_db / 20)
    if attenuation:  # Each scatterer's echo has lost what its own depth takes, there and back.
        depth_cm = np.arange(rows) * SPACING_MM[1] / 10
        delay = np.exp(-2j * np.pi * np.outer(mhz / RATE_MHZ, np.arange(rows)))
        spectrum = (delay * 10 ** (-2 * attenuation * np.outer(mhz, depth_cm) / 20)) @ strengths
    else:
        spectrum = np.fft.rfft(strengths, axis=0)
    rf = np.fft.irfft(spectrum * echo[:, None], rows, axis=0)
    return (rf + rf.std() * 3e-4 * rng.standard_normal((rows, lines))).astype(np.float32)


def frame_of(*pictures, spacing_mm=SPACING_MM, **fields):
    source = SpacingSource.HEADER if spacing_mm else SpacingSource.MISSING
    return Frame(np.stack(pictures), spacing_mm, source, **{"is_rf": True, **fields})
