"""Where things are in a random biopsy frame: the gland, the needle, a lesion and benign nodules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.needle import Needle, scanner_guide
from trusviewer.domain.pathology import Grade
from trusviewer.rf.rois import RoiGrid
from trusviewer.simulate.echoes import (
    MAP_SHAPE,
    MAP_SPACING_MM,
    MAP_X_MM,
    MAP_Z_MM,
    CoreMaps,
    Nodule,
    SimulatedCore,
    Tissue,
    core_from_maps,
    map_noise,
)
from trusviewer.simulate.fields import Field
from trusviewer.simulate.scanner import Scanner


@dataclass(frozen=True)
class Difficulty:
    """How much of what makes real cores hard to classify a simulation includes."""

    least_conspicuity: float
    """The faintest lesion has this share of its grade's typical change, so the classes overlap."""
    mimic_share: float
    """The share of needles that cross a benign nodule whose texture is like a cancer's."""
    scanner_spread: float
    """How far the centres' scanners differ, as for `Scanner.random`."""
    least_extent: float
    """The shortest lesion, as a share of the length of gland that the needle samples."""
    misplaced_share: float
    """The share of needles that took their tissue 3 to 7 mm beside the recorded region."""


HARD = Difficulty(
    least_conspicuity=0.4,
    mimic_share=0.35,
    scanner_spread=1.5,
    least_extent=0.1,
    misplaced_share=0.15,
)
EASY = Difficulty(
    least_conspicuity=1, mimic_share=0, scanner_spread=1, least_extent=0.2, misplaced_share=0
)
"""Every cancer is plain to see, and every method scores an AUROC near 1."""


def random_needle(rng: np.random.Generator) -> Needle:
    """A needle at any angle, anywhere that leaves it a dozen ROIs."""
    grid = RoiGrid(MAP_SHAPE, MAP_SPACING_MM)
    while True:
        middle, angle = rng.uniform((0, 1), (46, 28)), rng.uniform(0, np.pi)
        half = rng.uniform(9, 14) * np.array([np.cos(angle), np.sin(angle)])
        (x0, z0), (x1, z1) = (middle - half).round(2).tolist(), (middle + half).round(2).tolist()
        needle = Needle((x0, z0), (x1, z1), round(rng.uniform(3.3, 4), 2))
        if len(grid.along(needle)) >= 12 and _track(needle)[MAP_Z_MM[:, 0] > 6].sum() > 3000:
            return needle


def simulate_core(
    rng: np.random.Generator,
    scanner: Scanner,
    tissue: Tissue,
    grade: Grade,
    needle: Needle | None,
    difficulty: Difficulty = HARD,
) -> SimulatedCore:
    """Simulate a core that is aimed at a lesion of `grade`. With no `needle`, it is on the guide.

    A misplaced needle can miss the lesion, so the result has a grade of its own.
    """
    maps = random_maps(rng, grade, needle or scanner_guide(), difficulty)
    return core_from_maps(rng, scanner, tissue, maps)


def random_maps(
    rng: np.random.Generator, grade: Grade, needle: Needle, difficulty: Difficulty
) -> CoreMaps:
    misplaced = rng.random() < difficulty.misplaced_share
    while True:
        capsule_mm, true_needle = _capsule(rng), _deflected(rng, needle) if misplaced else needle
        gland = capsule_mm < 0
        if all(_samples_enough(each, gland) for each in {needle, true_needle}):
            break

    # Every core crosses a nodule, and only the grade says whether that is a lesion. Half of the
    # misplaced needles find a lesion beside the recorded region, and half may miss one within it.
    crossing = true_needle if rng.random() < 0.5 else needle
    target_mm = _nodule(rng, crossing, gland, difficulty.least_extent)
    nodules = [] if grade.cancer else [Nodule(target_mm, rng.uniform(-0.1, 0.1))]
    if rng.random() < difficulty.mimic_share:
        mimic_mm = _nodule(rng, needle, gland, difficulty.least_extent)
        nodules.append(Nodule(mimic_mm, rng.uniform(0.4, 0.85)))
    return CoreMaps(
        capsule_mm,
        target_mm if grade.cancer else None,
        grade,
        needle,
        conspicuity=rng.uniform(difficulty.least_conspicuity, 1),
        nodules=tuple(nodules),
        true_needle=true_needle,
    )


def _track(needle: Needle) -> NDArray[np.bool_]:
    return needle.contains(MAP_X_MM, MAP_Z_MM)


def _samples_enough(needle: Needle, gland: NDArray[np.bool_]) -> bool:
    """Whether at least 40% of the needle's region, and some 8 mm², lies in the gland."""
    track = _track(needle)
    return bool((track & gland).sum() >= max(0.4 * track.sum(), 1000))


def _deflected(rng: np.random.Generator, needle: Needle) -> Needle:
    """The needle with each end moved 3 to 7 mm to the same side."""
    sideways = rng.choice([-1, 1]) * np.array([-needle.heading[1], needle.heading[0]])
    ends = np.array([needle.entry_mm, needle.tip_mm]) + rng.uniform(3, 7, (2, 1)) * sideways
    (x0, z0), (x1, z1) = ends.tolist()
    return Needle((x0, z0), (x1, z1), needle.width_mm)


def _capsule(rng: np.random.Generator) -> Field:
    """Signed distance to a gland that lies against the rectal wall and runs out of the frame."""
    u = rng.uniform
    half_length, half_height, wall = u(21, 30), u(14, 22), u(1.5, 3.5)
    along, down = (MAP_X_MM - u(18, 28)) / half_length, (MAP_Z_MM - wall) / half_height - 1
    radius = (abs(along) ** 2.8 + abs(down) ** 2.8) ** (1 / 2.8)
    return np.asarray((radius - 1) * half_height + 0.4 * map_noise(rng, 9), dtype=np.float32)


def _nodule(
    rng: np.random.Generator, needle: Needle, gland: NDArray[np.bool_], least_extent: float
) -> Field:
    """Signed distance to a ragged ellipse that covers part or all of the sampled length."""
    along, across = needle.along_across_mm(MAP_X_MM, MAP_Z_MM)
    sampled = along[_track(needle) & gland]
    first, last = float(sampled.min()), float(sampled.max())
    length = min(rng.uniform(least_extent, 1.05), 1) * (last - first)
    middle = first + length / 2 + rng.random() * (last - first - length)
    half_length, half_width = max(0.54 * length, 1.5), rng.uniform(3.5, 7)
    radius = np.hypot((along - middle) / half_length, (across - rng.uniform(-1, 1)) / half_width)
    return np.asarray(
        (radius - 1) * min(half_length, half_width) + 0.3 * map_noise(rng, 3), dtype=np.float32
    )
