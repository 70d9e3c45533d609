"""What the tissues of a biopsy frame echo: from maps of where things are, to an RF frame.

Benign gland is modelled as dense small scatterers plus sparse large ones (the lumina of its
acini). Cancer loses the large ones, more so at higher grades, and so do its benign mimics. Lesions
and benign nodules draw their brightness from the same range, so brightness is no clue. This is a
teaching model of tissue: a score on it is no evidence about patients.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM, Frame
from trusviewer.domain.geometry import SpacingSource, pixel_centres_mm
from trusviewer.domain.needle import Needle
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Mask, Segment
from trusviewer.simulate.fields import Field, band, blend, inside, smooth_noise
from trusviewer.simulate.scanner import Scanner

GLAND, LESION = 1, 2
_ROWS_A_CELL = 8
"""Tissue is painted on square 0.09 mm cells, each of which holds this many RF rows."""
MAP_SHAPE = (MICRO_SHAPE[0] // _ROWS_A_CELL, MICRO_SHAPE[1])
MAP_SPACING_MM = (MICRO_SPACING_MM[0], MICRO_SPACING_MM[1] * _ROWS_A_CELL)
MAP_X_MM, MAP_Z_MM = pixel_centres_mm(MAP_SHAPE, MAP_SPACING_MM)
"""The cells' centres: a row of mm across the frame, and a column of mm down from its top."""
_ACINI_LOST = {1: 0.25, 2: 0.7, 3: 0.78, 4: 0.86, 5: 0.92}
"""The share of large scatterers that a typical lesion of each grade group loses."""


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


class Nodule(NamedTuple):
    """A benign nodule. One that loses many of its large scatterers mimics cancer."""

    distance_mm: Field
    acini_lost: float


@dataclass(frozen=True, eq=False)
class CoreMaps:
    """Where things are in one frame. Maps have MAP_SHAPE, and distances are negative inside."""

    capsule_mm: Field
    lesion_mm: Field | None
    grade: Grade
    """The lesion's grade. The core has it only if the needle samples the lesion."""
    needle: Needle
    level_db: Field | None = None
    """The anatomy's echo level. It replaces the capsule's echo and the layers that lie outside."""
    conspicuity: float = 1.0
    """The lesion's loss of large scatterers, as a share of what is typical of its grade."""
    nodules: tuple[Nodule, ...] = ()
    true_needle: Needle | None = None
    """Where the tissue was really taken, if that is not where the frame's `needle` says."""


@dataclass(frozen=True, eq=False)
class SimulatedCore:
    frame: Frame
    labels: NDArray[np.uint8]
    """The label of each RF sample, as [row, column]: 0, GLAND or LESION."""
    grade: Grade
    """What a pathologist would find in the tissue that the needle took."""
    involvement_percent: float | None
    """The lesion's share of the gland tissue that the needle took. None for a benign core."""

    @property
    def mask(self) -> Mask:
        segments = (Segment("benign gland", 0, GLAND), Segment("lesion", 0, LESION))
        labels = self.labels[None, None]
        whole = Mask(labels[0] > 0, self.frame.grid, True, labels=labels, segments=segments)
        return whole.of_segments(segments)


def core_from_maps(
    rng: np.random.Generator, scanner: Scanner, tissue: Tissue, maps: CoreMaps
) -> SimulatedCore:
    """Scan the tissue that `maps` describes, and grade what the needle took of it."""
    gland, lesion = maps.capsule_mm < 0, np.zeros(MAP_SHAPE, bool)
    nodules = list(maps.nodules)
    if maps.lesion_mm is not None and maps.grade.cancer:
        lesion = gland & (maps.lesion_mm < 0)
        lost = maps.conspicuity * _ACINI_LOST[maps.grade.group or 2]
        nodules.append(Nodule(maps.lesion_mm, lost))
    rf = _scan(rng, scanner, tissue, *_texture(rng, tissue, maps, nodules))
    frame = Frame(
        rf[None],
        MICRO_SPACING_MM,
        SpacingSource.HEADER,
        is_rf=True,
        simulated=True,
        needle=maps.needle,
    )
    labels = np.where(lesion, LESION, gland).astype(np.uint8).repeat(_ROWS_A_CELL, axis=0)
    sampled = gland & (maps.true_needle or maps.needle).contains(MAP_X_MM, MAP_Z_MM)
    if involvement := round(100 * int(lesion[sampled].sum()) / max(int(sampled.sum()), 1), 1):
        return SimulatedCore(frame, labels, maps.grade, involvement)
    return SimulatedCore(frame, labels, Grade.parse("Benign"), None)


def map_noise(rng: np.random.Generator, grain_mm: float) -> Field:
    """A map of Gaussian noise of variance 1, with blobs about `grain_mm` wide."""
    return smooth_noise(rng, MAP_SHAPE, [grain_mm / MAP_SPACING_MM[0]] * 2)


def _texture(
    rng: np.random.Generator, tissue: Tissue, maps: CoreMaps, nodules: list[Nodule]
) -> tuple[Field, Field]:
    """Each cell's echo level in dB, and the share of its power that large scatterers give."""
    u = rng.uniform
    level_db = u(1, 2.5) * map_noise(rng, 4) + u(0.5, 1.5) * map_noise(rng, 1.2)
    acinar = tissue.acinar_share + 0.06 * map_noise(rng, 5)
    for distance_mm, lost in nodules:
        nodule = inside(distance_mm, 0.4)
        acinar *= 1 - lost * nodule
        # At equal power, even speckle looks brighter than sparse echoes; the last term undoes that.
        level_db += (u(-3.5, 2) - 3.6 * lost) * nodule
    level_db -= 14 * inside(map_noise(rng, u(1, 2.5)) + u(2.4, 3.4), 0.15)  # Ducts and cysts.

    outside = inside(-maps.capsule_mm, 0.25)
    if maps.level_db is None:
        layers = smooth_noise(rng, MAP_SHAPE, (u(4, 8), u(40, 120)))
        level_db = blend(level_db, u(-2, 4) + 4 * layers, outside)
        level_db += u(2, 7) * band(maps.capsule_mm, 0.3)
    else:
        level_db = blend(level_db, 0, outside) + maps.level_db
    return level_db, blend(acinar, u(0.5, 0.85), outside).clip(0.02, 0.95)


def _scan(
    rng: np.random.Generator, scanner: Scanner, tissue: Tissue, level_db: Field, acinar: Field
) -> NDArray[np.int16]:
    amplitude = 10 ** (level_db / 20)
    chance = tissue.acini_per_mm2 * MICRO_SPACING_MM[0] * MICRO_SPACING_MM[1]
    small = rng.standard_normal(MICRO_SHAPE, dtype=np.float32)
    large = small[::-1] * (rng.random(MICRO_SHAPE, dtype=np.float32) < chance) / chance**0.5
    return scanner.scan(
        rng,
        small * (amplitude * np.sqrt(1 - acinar)).repeat(_ROWS_A_CELL, axis=0),
        large * (amplitude * np.sqrt(acinar)).repeat(_ROWS_A_CELL, axis=0),
        tissue.attenuation_db_per_mm_mhz,
    )
