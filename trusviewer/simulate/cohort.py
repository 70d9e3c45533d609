"""Simulated patients. Each depends on the seed and its own number alone, not on the count."""

from collections.abc import Iterator

import numpy as np

from trusviewer.domain.core import SITES, Core
from trusviewer.domain.frame import Frame
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Mask
from trusviewer.simulate.cores import HARD, Difficulty, random_needle, simulate_core
from trusviewer.simulate.echoes import SimulatedCore, Tissue
from trusviewer.simulate.frames import simulate_frame
from trusviewer.simulate.scanner import Scanner
from trusviewer.simulate.sweeps import SimulatedSweep
from trusviewer.simulate.volumes import ANY_SITE, SimulatedVolume, Site, simulate_volume

CENTRES = 5
CORES_A_PATIENT = 4
_GRADES = {"Benign": 0.5, "3+3": 0.05, "3+4": 0.18, "4+3": 0.12, "4+4": 0.09, "4+5": 0.06}
_VOLUMES, _SCANNERS, _PATIENTS, _FRAMES, _SWEEPS = 0, 1, 2, 4, 5
"""Keys that keep the random streams apart."""


def volume(seed: int, number: int, site: Site = ANY_SITE) -> tuple[str, SimulatedVolume]:
    rng = np.random.default_rng([seed, _VOLUMES, number + 1])
    return f"sim{seed}-{number + 1:05d}", simulate_volume(rng, site=site)


def frame(seed: int, number: int) -> tuple[str, Frame, Mask]:
    rng = np.random.default_rng([seed, _FRAMES, number + 1])
    return f"simframe{seed}-{number + 1:05d}", *simulate_frame(rng)


def sweep(seed: int, number: int) -> tuple[str, SimulatedSweep]:
    rng = np.random.default_rng([seed, _SWEEPS, number + 1])
    return f"simsweep{seed}-{number + 1:05d}", SimulatedSweep.random(rng)


def patient_cores(
    seed: int, number: int, difficulty: Difficulty = HARD
) -> Iterator[tuple[Core, SimulatedCore]]:
    """Simulate a patient's cores. Half lie on the scanner's guide; 45% hold significant cancer."""
    centre = f"SIM{seed}{'ABCDE'[number % CENTRES]}"
    centres_rng = np.random.default_rng([seed, _SCANNERS, number % CENTRES])
    scanner = Scanner.random(centres_rng, difficulty.scanner_spread)
    rng = np.random.default_rng([seed, _PATIENTS, number])
    tissue, patient = Tissue.random(rng), f"{centre}-{number + 1:04d}"
    for site in rng.choice(SITES, CORES_A_PATIENT, replace=False).tolist():
        grade = Grade.parse(rng.choice(list(_GRADES), p=list(_GRADES.values())))
        needle = random_needle(rng) if rng.random() < 0.5 else None
        made = simulate_core(rng, scanner, tissue, grade, needle, difficulty)
        yield (
            Core(f"{patient}_{site}", patient, centre, site, made.grade, made.involvement_percent),
            made,
        )
