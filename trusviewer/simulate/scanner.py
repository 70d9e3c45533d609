"""A micro-ultrasound scanner: scatterers through a pulse and a beam, to RF samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM
from trusviewer.domain.geometry import pixel_centres_mm
from trusviewer.simulate.fields import Field

SAMPLING_MHZ = 70.0
_PADDED_SHAPE = (2560, 512)
_ZONES_MM = (0.0, 14.0, 28.0)


@dataclass(frozen=True)
class Scanner:
    """The settings that differ from one centre's simulated scanner to another's."""

    carrier_mhz: float
    bandwidth_mhz: float
    beam_mm: float
    focus_mm: float
    gain_db: float
    depth_gain_db_per_mm: float
    noise_db: float

    @classmethod
    def random(cls, rng: np.random.Generator, spread: float = 1) -> Self:
        """Draw a scanner. `spread` widens every setting's range about its middle."""

        def u(low: float, high: float) -> float:
            return (low + high) / 2 + spread * (high - low) * (rng.random() - 0.5)

        return cls(
            u(16.5, 18.5), u(3, 4), u(0.06, 0.1), u(9, 18), u(-5, 5), u(0.6, 0.9), u(-42, -32)
        )

    def scan(
        self, rng: np.random.Generator, small: Field, large: Field, attenuation_db_per_mm_mhz: float
    ) -> NDArray[np.int16]:
        """Image two fields of scatterer strengths. Large scatterers echo lower frequencies.

        Attenuation and focus change the point-spread function with depth, so three depths are
        imaged and blended.
        """
        mhz = fft.rfftfreq(_PADDED_SHAPE[0], 1 / SAMPLING_MHZ).astype(np.float32)[:, None]
        per_mm = fft.fftfreq(_PADDED_SHAPE[1], MICRO_SPACING_MM[0]).astype(np.float32)[None, :]
        relative = mhz / self.carrier_mhz
        size, axes = _PADDED_SHAPE[::-1], (1, 0)
        spectrum = fft.rfft2(small, size, axes) * relative
        spectrum += fft.rfft2(large, size, axes) * np.exp(0.9 * (1 - relative**2))

        depth_mm = pixel_centres_mm(MICRO_SHAPE, MICRO_SPACING_MM)[1]
        rf = np.zeros(MICRO_SHAPE, np.float32)
        for zone_mm in _ZONES_MM:
            offset_mhz = mhz - self.carrier_mhz
            pulse = np.exp(-0.5 * (offset_mhz / self.bandwidth_mhz) ** 2)
            pulse *= 10 ** (-attenuation_db_per_mm_mhz * zone_mm * offset_mhz / 20)
            beam_mm = self.beam_mm * (1 + ((zone_mm - self.focus_mm) / 18) ** 2) ** 0.5
            spread = pulse * np.exp(-2 * (np.pi * beam_mm * per_mm) ** 2)
            spread /= np.sqrt(np.mean(spread**2))
            zone = fft.irfft2(spectrum * spread, size, axes)[: MICRO_SHAPE[0]]
            rf += zone * (1 - abs(depth_mm - zone_mm) / _ZONES_MM[1]).clip(0)

        rf *= 10 ** (-attenuation_db_per_mm_mhz * self.carrier_mhz * depth_mm / 20)
        rf += 10 ** (self.noise_db / 20) * rng.standard_normal(MICRO_SHAPE, dtype=np.float32)
        rf *= 300 * 10 ** ((self.gain_db + self.depth_gain_db_per_mm * depth_mm) / 20)
        return np.asarray(np.rint(rf).clip(-32767, 32767), dtype=np.int16)
