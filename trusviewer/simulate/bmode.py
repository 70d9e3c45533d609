"""A linear-array scanner's B-mode display: speckle, streaks, gain and the grey map."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from trusviewer.simulate.fields import Field, blend, inside, smooth_noise

_SPECKLE_LOG_MEAN, _SPECKLE_LOG_DEVIATION = -0.577, 1.283
"""Of the natural logarithm of fully developed speckle's power, when that has a mean of 1."""


class Section(NamedTuple):
    """One plane of tissue. Each field is [depth, along the probe], with the probe at row 0."""

    echoes: Field
    """Grey levels after log compression, roughly 0 to 1."""
    streakiness: Field
    """From 0 in evenly speckled tissue to 1 where sheets reflect."""
    layer_mm: Field
    """A depth that is constant along each sheet."""


def resized(field: Field, shape: tuple[int, int]) -> Field:
    picture = Image.fromarray(np.ascontiguousarray(field, np.float32))
    return np.asarray(picture.resize(shape[::-1], Image.Resampling.BILINEAR))


@dataclass(frozen=True)
class BModeDisplay:
    pulse_mm: float
    beam_mm: float
    speckle: float
    """The standard deviation of speckle's grey level."""
    mottle: float
    """The same, for the tissue's own unevenness at about half a millimetre."""
    streaks: float
    streak_mm: tuple[float, float]
    """A streak's thickness and length."""
    gain: float
    gamma: float
    fade_mm: tuple[float, float]
    """The depth at which depth gain stops keeping up, and the distance in which echoes then die."""
    noise_floor: float

    @classmethod
    def random(cls, rng: np.random.Generator, coarseness: float = 1) -> Self:
        """`coarseness` is 1 for micro-ultrasound, and 2 to 4 at conventional frequencies."""
        u = rng.uniform
        return cls(
            u(0.03, 0.07) * coarseness,
            u(0.08, 0.2) * coarseness,
            u(0.035, 0.085),
            u(0.01, 0.05),
            u(0.04, 0.11),
            (u(0.15, 0.35) * coarseness**0.5, u(0.6, 2.5)),
            u(0.85, 1.1),
            u(0.85, 1.55),
            (u(10, 30) * coarseness, float(np.exp(u(3.2, 5))) * coarseness),
            u(0.02, 0.1),
        )

    def compounded(self, share: float) -> Self:
        """This display with views from several angles averaged, which leaves a share of speckle."""
        return replace(self, speckle=self.speckle * share, mottle=self.mottle * share)

    def show(
        self, rng: np.random.Generator, section: Section, shape: tuple[int, int], pixel_mm: float
    ) -> NDArray[np.uint8]:
        """The picture of a section, with the probe at row 0."""
        echoes, streakiness, layer_mm = (resized(field, shape) for field in section)
        depth_mm = np.arange(shape[0], dtype=np.float32)[:, None] * pixel_mm
        sheets = self._sheets(rng, layer_mm, pixel_mm)
        echoes = echoes + self.mottle * smooth_noise(rng, shape, np.array([0.4, 0.9]) / pixel_mm)
        glints = 2 * (sheets - 1.9).clip(0)
        grey = echoes + self.streaks * (echoes / 0.4).clip(0, 1) * (streakiness * sheets + glints)
        grey -= (depth_mm - self.fade_mm[0]).clip(0) / self.fade_mm[1] * 0.6
        speckle = self.speckle * self._speckle(rng, shape, pixel_mm, depth_mm)
        # Echoes sink smoothly into the noise floor, as powers add.
        grey = np.logaddexp(20 * (grey + speckle), 20 * (self.noise_floor + 0.2 * speckle)) / 20
        return np.rint(255 * (self.gain * grey).clip(0, 1) ** self.gamma).astype(np.uint8)

    def _sheets(self, rng: np.random.Generator, layer_mm: Field, pixel_mm: float) -> Field:
        """Unit noise in thin streaks that follow the tissue's layers."""
        rows = np.rint((layer_mm - layer_mm.min()) / pixel_mm).astype(np.intp)
        shape = int(rows.max()) + 1, rows.shape[1]
        noise = smooth_noise(rng, shape, [size / pixel_mm for size in self.streak_mm])
        return np.take_along_axis(noise, rows, axis=0)

    def _speckle(
        self, rng: np.random.Generator, shape: tuple[int, int], pixel_mm: float, depth_mm: Field
    ) -> Field:
        """Log speckle of about unit deviation, which widens with depth as the beam spreads."""
        sigmas = (0, self.pulse_mm / pixel_mm, self.beam_mm / pixel_mm)
        near = ndimage.gaussian_filter(rng.standard_normal((2, *shape), np.float32), sigmas)
        far = ndimage.uniform_filter1d(near, 2 * round(2 * sigmas[2]) + 1)
        field = blend(near / near.std(), far / far.std(), inside(20 - depth_mm, 10))
        power = np.log(np.mean(field**2, axis=0) + 0.02)
        return np.asarray((power - _SPECKLE_LOG_MEAN) / _SPECKLE_LOG_DEVIATION)
