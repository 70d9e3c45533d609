"""Simulated patients. Each depends on the seed and its own number alone, not on the count."""

from collections.abc import Iterator

import numpy as np

from trusviewer.domain.core import SITES, Core
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Mask
from trusviewer.simulate.cores import EASY, HARD, Difficulty, random_needle, simulate_core
from trusviewer.simulate.echoes import SimulatedCore, Tissue
from trusviewer.simulate.frames import simulate_frame
from trusviewer.simulate.gland import SimulatedGland
from trusviewer.simulate.scanner import Scanner
from trusviewer.simulate.sweeps import SimulatedSweep
from trusviewer.simulate.volumes import ANY_SITE, SimulatedVolume, Site, simulate_volume

CENTRES = 5
CORES_A_PATIENT = 4
_GRADES = {"Benign": 0.5, "3+3": 0.05, "3+4": 0.18, "4+3": 0.12, "4+4": 0.09, "4+5": 0.06}
_VOLUMES, _SCANNERS, _PATIENTS, _DEMO, _FRAMES, _SWEEPS = range(6)
"""Keys that keep the random streams apart."""

DEMO_PATIENT = "SIM-DEMO"
_DEMO_GRADES = {"LBL": "4+3", "LML": "4+4", "LMM": "3+4", "LAL": "3+4", "RAM": "3+3"}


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


def demo_volume() -> SimulatedVolume:
    return simulate_volume(np.random.default_rng([0, _DEMO, 16]), spacing_mm=0.5)


def demo_cores(gland: SimulatedGland) -> Iterator[tuple[Core, SimulatedCore]]:
    """A 12-core biopsy of `gland`. The frames are simulated apart from the volume."""
    rng = np.random.default_rng([0, _DEMO, 1])
    scanner, tissue = Scanner.random(rng), Tissue.random(rng)
    for site in SITES:
        grade = Grade.parse(_DEMO_GRADES.get(site, "Benign"))
        made = simulate_core(rng, scanner, tissue, grade, None, EASY)
        name, track = f"{DEMO_PATIENT}_{site}", _track(gland, site)
        yield Core(name, DEMO_PATIENT, "SIM", site, grade, made.involvement_percent, track), made


def _track(gland: SimulatedGland, site: str) -> tuple[Vector3, Vector3]:
    """An 18 mm track through the back of the gland, aimed forward and toward the base."""
    side, level, zone = tuple(site)
    across = {"L": 0.58, "M": 0.25}[zone] * {"L": 1, "R": -1}[side] * {"A": 0.8}.get(level, 1)
    own = np.array([across, 0.15, {"B": 0.45, "M": 0.0, "A": -0.42}[level]])
    middle = gland.centre_lps + gland.turn.T @ (own * gland.semi_axes_mm)
    heading = np.array([0.4 * across, -0.8, 0.55])
    half = 9 * heading / np.linalg.norm(heading)
    return vector3((middle - half).round(2)), vector3((middle + half).round(2))
