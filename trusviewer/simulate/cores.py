"""A simulated biopsy core: an RF frame, its needle, and where the gland and the lesion are.

Benign gland is modelled as dense small scatterers plus sparse large ones (the lumina of its
acini). Cancer loses the large ones, more so at higher grades. Lesions and benign nodules draw their
brightness from the same range, so brightness is no clue. This is a teaching model of tissue: a
score on it is no evidence about patients.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM, Frame
from trusviewer.domain.geometry import SpacingSource, pixel_centres_mm
from trusviewer.domain.needle import Needle, scanner_guide
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Mask, Segment
from trusviewer.rf.rois import RoiGrid
from trusviewer.simulate.fields import Field, band, blend, inside, smooth_noise
from trusviewer.simulate.scanner import Scanner

GLAND, LESION = 1, 2
_ROWS_A_CELL = 8
"""Tissue is painted on square 0.09 mm cells, each of which holds this many RF rows."""
_SHAPE = (MICRO_SHAPE[0] // _ROWS_A_CELL, MICRO_SHAPE[1])
_SPACING_MM = (MICRO_SPACING_MM[0], MICRO_SPACING_MM[1] * _ROWS_A_CELL)
_X_MM, _Z_MM = pixel_centres_mm(_SHAPE, _SPACING_MM)
_ACINI_LOST = {1: 0.25, 2: 0.7, 3: 0.78, 4: 0.86, 5: 0.92}


@dataclass(frozen=True)
class Tissue:
    """The tissue properties that differ from one simulated patient to another."""

    acinar_share: float
    """The share of benign gland's echo power that comes from large scatterers."""
    acini_per_mm2: float
    attenuation_db_per_mm_mhz: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(0.55, 0.85), rng.uniform(3, 8), rng.uniform(0.038, 0.055))


@dataclass(frozen=True, eq=False)
class SimulatedCore:
    frame: Frame
    labels: NDArray[np.uint8]
    """The label of each RF sample, as [row, column]: 0, GLAND or LESION."""
    involvement_percent: float | None
    """The lesion's share of the gland tissue in the needle."""

    @property
    def mask(self) -> Mask:
        segments = (Segment("benign gland", 0, GLAND), Segment("lesion", 0, LESION))
        labels = self.labels[None, None]
        whole = Mask(labels[0] > 0, self.frame.grid, True, labels=labels, segments=segments)
        return whole.of_segments(segments)


def random_needle(rng: np.random.Generator) -> Needle:
    """A needle at any angle, anywhere that leaves it a dozen ROIs."""
    grid = RoiGrid(_SHAPE, _SPACING_MM)
    while True:
        middle, angle = rng.uniform((0, 1), (46, 28)), rng.uniform(0, np.pi)
        half = rng.uniform(9, 14) * np.array([np.cos(angle), np.sin(angle)])
        (x0, z0), (x1, z1) = (middle - half).round(2).tolist(), (middle + half).round(2).tolist()
        needle = Needle((x0, z0), (x1, z1), round(rng.uniform(3.3, 4), 2))
        if (
            len(grid.along(needle)) >= 12
            and needle.contains(_X_MM, _Z_MM)[_Z_MM[:, 0] > 6].sum() > 3000
        ):
            return needle


def simulate_core(
    rng: np.random.Generator, scanner: Scanner, tissue: Tissue, grade: Grade, needle: Needle | None
) -> SimulatedCore:
    """Simulate one core. With no `needle`, it lies on the scanner's guide."""
    u = rng.uniform
    needle = needle or scanner_guide()
    track = needle.contains(_X_MM, _Z_MM)
    capsule_mm = _capsule(rng)
    while (track & (capsule_mm < 0)).sum() < 0.4 * track.sum():
        capsule_mm = _capsule(rng)
    gland = capsule_mm < 0
    sampled = track & gland

    level_db = u(1, 2.5) * _noise(rng, 4) + u(0.5, 1.5) * _noise(rng, 1.2)
    acinar = tissue.acinar_share + 0.06 * _noise(rng, 5)
    # Every core crosses a nodule; only the grade says whether it is a lesion.
    nodule_mm = _nodule(rng, needle, sampled)
    nodule = inside(nodule_mm, 0.4)
    lost = _ACINI_LOST[grade.group or 2] if grade.cancer else u(-0.1, 0.1)
    acinar *= 1 - lost * nodule
    # At equal power, even speckle looks brighter than sparse echoes; the last term undoes that.
    level_db += (u(-3.5, 2) - 3.6 * lost) * nodule
    level_db -= 14 * inside(_noise(rng, u(1, 2.5)) + u(2.4, 3.4), 0.15)  # Ducts and cysts.

    outside = inside(-capsule_mm, 0.25)
    layers = smooth_noise(rng, _SHAPE, (u(4, 8), u(40, 120)))
    level_db = blend(level_db, u(-2, 4) + 4 * layers, outside) + u(2, 7) * band(capsule_mm, 0.3)
    acinar = blend(acinar, u(0.5, 0.85), outside).clip(0.02, 0.95)

    amplitude = 10 ** (level_db / 20)
    chance = tissue.acini_per_mm2 * MICRO_SPACING_MM[0] * MICRO_SPACING_MM[1]
    small = rng.standard_normal(MICRO_SHAPE, dtype=np.float32)
    large = small[::-1] * (rng.random(MICRO_SHAPE, dtype=np.float32) < chance) / chance**0.5
    rf = scanner.scan(
        rng,
        small * (amplitude * np.sqrt(1 - acinar)).repeat(_ROWS_A_CELL, axis=0),
        large * (amplitude * np.sqrt(acinar)).repeat(_ROWS_A_CELL, axis=0),
        tissue.attenuation_db_per_mm_mhz,
    )

    lesion = gland & (nodule_mm < 0) & grade.cancer
    labels = np.where(lesion, LESION, gland).astype(np.uint8).repeat(_ROWS_A_CELL, axis=0)
    frame = Frame(
        rf[None], MICRO_SPACING_MM, SpacingSource.HEADER, is_rf=True, simulated=True, needle=needle
    )
    involvement = round(100 * float(lesion[sampled].mean()), 1) if grade.cancer else None
    return SimulatedCore(frame, labels, involvement)


def _noise(rng: np.random.Generator, grain_mm: float) -> Field:
    return smooth_noise(rng, _SHAPE, [grain_mm / _SPACING_MM[0]] * 2)


def _capsule(rng: np.random.Generator) -> Field:
    """Signed distance to a gland that lies against the rectal wall and runs out of the frame."""
    u = rng.uniform
    half_length, half_height, wall = u(21, 30), u(14, 22), u(1.5, 3.5)
    along, down = (_X_MM - u(18, 28)) / half_length, (_Z_MM - wall) / half_height - 1
    radius = (abs(along) ** 2.8 + abs(down) ** 2.8) ** (1 / 2.8)
    return np.asarray((radius - 1) * half_height + 0.4 * _noise(rng, 9), dtype=np.float32)


def _nodule(rng: np.random.Generator, needle: Needle, sampled: NDArray[np.bool_]) -> Field:
    """Signed distance to a ragged ellipse that covers a fifth to all of the sampled length."""
    along, across = needle.along_across_mm(_X_MM, _Z_MM)
    first, last = float(along[sampled].min()), float(along[sampled].max())
    length = min(rng.uniform(0.2, 1.05), 1) * (last - first)
    middle = first + length / 2 + rng.random() * (last - first - length)
    half_length, half_width = max(0.54 * length, 2.5), rng.uniform(3.5, 7)
    radius = np.hypot((along - middle) / half_length, (across - rng.uniform(-1, 1)) / half_width)
    return np.asarray(
        (radius - 1) * min(half_length, half_width) + 0.3 * _noise(rng, 3), dtype=np.float32
    )
