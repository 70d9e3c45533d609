"""A simulated micro-ultrasound sweep: frames of one pelvis, taken as the probe is rolled."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trusviewer.formats.atomic import replacing
from trusviewer.simulate.bmode import BModeDisplay
from trusviewer.simulate.frames import (
    OUTLINE_MM,
    PIXEL_MM,
    PROBE_RADIUS_MM,
    WIDTH_MM,
    ScannedPelvis,
    gland_against_probe,
)
from trusviewer.simulate.gland import SimulatedGland

_STEP_MM = 0.48
_DEPTHS_MM = (28, 35, 42, 50)


def scan_pelvis(rng: np.random.Generator, gland: SimulatedGland) -> ScannedPelvis:
    """Scan as an operator would: past both sides of the gland, at the least depth that holds it."""
    half_width, half_height, _ = gland.semi_axes_mm
    ahead_mm = -gland.centre_lps[1]
    half_rad = min(np.arctan2(1.15 * half_width, ahead_mm - 0.6 * half_height) + 0.25, 1.45)
    needed_mm = ahead_mm + 1.35 * half_height - PROBE_RADIUS_MM
    depth_mm = next((each for each in _DEPTHS_MM if each >= needed_mm), _DEPTHS_MM[-1])
    along_mm = -WIDTH_MM / 2, WIDTH_MM / 2
    return ScannedPelvis.of(rng, gland, (-half_rad, half_rad), along_mm, depth_mm, _STEP_MM)


@dataclass(frozen=True, eq=False)
class SimulatedSweep:
    scanned: ScannedPelvis
    pictures: list[NDArray[np.uint8]]
    """The frames, with the probe at the bottom and the base on the left."""
    planes: list[int]
    """The plane of `scanned` that each frame shows."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls.of(rng, scan_pelvis(rng, gland_against_probe(rng)))

    @classmethod
    def of(cls, rng: np.random.Generator, scanned: ScannedPelvis) -> Self:
        """Roll from the patient's left to the right, in a hand's uneven steps."""
        probe, display = scanned.pelvis.probe, BModeDisplay.random(rng)
        steps = rng.choice([1, 2, 3], probe.shape[1], p=[0.6, 0.3, 0.1])
        planes = [int(each) for each in probe.shape[1] - np.cumsum(steps) if each >= 0]
        shape = round((probe.reach_mm - PROBE_RADIUS_MM) / PIXEL_MM), round(WIDTH_MM / PIXEL_MM)
        shown = [display.show(rng, scanned.section(plane), shape, PIXEL_MM) for plane in planes]
        return cls(scanned, [picture[::-1] for picture in shown], planes)

    def angle_deg(self, plane: int) -> float:
        """The roll angle of one of the planes. It grows toward the patient's right."""
        return round(-float(np.degrees(self.scanned.pelvis.probe.beam_axes()[1][0, plane, 0])), 3)

    @property
    def gland_ml(self) -> float:
        """The volume of the part of the gland that was scanned."""
        pelvis = self.scanned.pelvis
        along, angle, reach = pelvis.probe.beam_axes()
        cell_mm3 = reach * np.prod([np.diff(axis.ravel()).mean() for axis in (along, angle, reach)])
        return float(np.where(pelvis.distance_mm < OUTLINE_MM, cell_mm3, 0).sum()) / 1000

    def write_frames(self, folder: Path, patient: str) -> None:
        from trusviewer.formats.dicom.simulated_sweep import write_simulated_sweep

        angles = [self.angle_deg(plane) for plane in self.planes]
        paths = [folder / f"{_name(number)}.dcm" for number in range(len(angles))]
        write_simulated_sweep(paths, self.pictures, angles, PIXEL_MM, patient)

    def write_labels(self, folder: Path) -> None:
        rows, columns = self.pictures[0].shape
        for number, plane in enumerate(self.planes):
            with replacing(folder / f"{_name(number)}.png") as path:
                gland = self.scanned.gland(plane, (rows, columns))[::-1]
                Image.fromarray(gland.astype(np.uint8) * 255).save(path)


def _name(number: int) -> str:
    return f"frame{number + 1:04d}"
