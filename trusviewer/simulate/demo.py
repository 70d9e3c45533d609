"""The demo patient: one simulated pelvis with two lesions, its sweep, and a 12-core biopsy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trusviewer.domain.core import SITES, Core
from trusviewer.domain.frame import MICRO_SPACING_MM
from trusviewer.domain.needle import Needle
from trusviewer.domain.pathology import Grade
from trusviewer.simulate.bmode import resized
from trusviewer.simulate.echoes import (
    MAP_SHAPE,
    MAP_SPACING_MM,
    MAP_X_MM,
    MAP_Z_MM,
    CoreMaps,
    SimulatedCore,
    Tissue,
    core_from_maps,
)
from trusviewer.simulate.fields import Field, inside
from trusviewer.simulate.frames import OUTLINE_MM, gland_against_probe, in_plane
from trusviewer.simulate.scanner import Scanner
from trusviewer.simulate.sweeps import SimulatedSweep, scan_pelvis

DEMO_PATIENT = "SIM-SWEEP"
DEMO_AXES = "IRP"
"""Where the axes of the demo's rebuilt sweep point. No sweep's file can say that."""
_GLAND_SEED, _SCAN_SEED = 31, 9
_DECIBELS_A_GREY = 25
_THROW_MM, _NEEDLE_RAD, _NEEDLE_WIDTH_MM = 18, np.radians(50), 3.3
_ACROSS = {"L": 0.56, "M": 0.22}
"""How far from the midline the lateral and medial cores lie, as a share of the half width."""
_ALONG = {"B": 0.27, "M": 0.5, "A": 0.73}
"""Where the base's, middle and apex's cores lie, as a share of the gland's length in the frame."""


class Lesion(NamedTuple):
    grade: str
    centre: tuple[float, float, float]
    """To the left, to the back and toward the base, where the capsule is near 1."""
    semi_axes_mm: tuple[float, float, float]


_LESIONS = {
    "L": Lesion("4+3", (0.5, 0.6, 0), (8, 12, 10)),
    "R": Lesion("3+3", (-0.22, 0.3, -0.55), (4, 4, 3.5)),
}


class DemoPatient:
    def __init__(self) -> None:
        self._rng = rng = np.random.default_rng(_SCAN_SEED)
        self._gland = gland_against_probe(np.random.default_rng(_GLAND_SEED))
        scanned = scan_pelvis(rng, self._gland)
        self._pelvis, self._echoes = scanned.pelvis, scanned.echoes
        self._lesions_mm = {side: self._distance_mm(each) for side, each in _LESIONS.items()}
        either_mm = np.maximum(np.minimum(*self._lesions_mm.values()), self._pelvis.distance_mm)
        darkened = scanned.echoes * (1 - 0.3 * inside(either_mm, 1))
        self.sweep = SimulatedSweep.of(rng, replace(scanned, echoes=darkened))

    def _distance_mm(self, lesion: Lesion) -> Field:
        axes = self._pelvis.x, self._pelvis.y, self._pelvis.z
        scales = np.divide(self._gland.semi_axes_mm, lesion.semi_axes_mm).tolist()
        squares = [((a - c) * s) ** 2 for a, c, s in zip(axes, lesion.centre, scales, strict=True)]
        radius = np.sqrt(sum(squares))
        return np.asarray((radius - 1) * min(lesion.semi_axes_mm) + 0.5 * self._pelvis.noise(4))

    def cores(self) -> Iterator[tuple[Core, SimulatedCore]]:
        """Each core's RF frame is one of the sweep's planes, and its grade is what it samples."""
        scanner, tissue = Scanner.random(self._rng), Tissue.random(self._rng)
        for site in SITES:
            side, level, zone = tuple(site)
            plane = self._plane_at(_ACROSS[zone] if side == "L" else -_ACROSS[zone])
            capsule_mm = self._on_map(self._pelvis.distance_mm, plane) - OUTLINE_MM
            grey = self._on_map(self._echoes, plane)
            outside_db = _DECIBELS_A_GREY * (grey - np.median(grey[capsule_mm < 0]))
            maps = CoreMaps(
                capsule_mm,
                self._on_map(self._lesions_mm[side], plane),
                Grade.parse(_LESIONS[side].grade),
                _needle(capsule_mm, _ALONG[level]),
                level_db=outside_db * (1 - 0.8 * inside(capsule_mm, 0.5)),
            )
            made = core_from_maps(self._rng, scanner, tissue, maps)
            frame = replace(made.frame, angle_deg=self.sweep.angle_deg(plane))
            name, involvement = f"{DEMO_PATIENT}_{site}", made.involvement_percent
            core = Core(name, DEMO_PATIENT, "SIM", site, made.grade, involvement)
            yield core, replace(made, frame=frame)

    def _plane_at(self, share_left: float) -> int:
        """The sweep's plane through a point behind the gland's centre, this far to its left."""
        (left, back, _), (half_width, half_height, _) = (
            self._gland.centre_lps,
            self._gland.semi_axes_mm,
        )
        wanted = np.arctan2(left + share_left * half_width, -back - 0.2 * half_height)
        angles = self._pelvis.probe.beam_axes()[1].ravel()
        return min(self.sweep.planes, key=lambda plane: abs(angles[plane] - wanted))

    def _on_map(self, field: Field, plane: int) -> Field:
        """One plane of a field, on the cells of an RF frame, which is shallower than the sweep."""
        probe = self._pelvis.probe
        rows = round((probe.reach_mm - probe.radius_mm) / MAP_SPACING_MM[1])
        return resized(in_plane(field, plane), (rows, MAP_SHAPE[1]))[: MAP_SHAPE[0]]


def _needle(capsule_mm: Field, share_along: float) -> Needle:
    """A needle that is aimed forward and toward the base, and fired from the capsule."""
    columns = np.flatnonzero((capsule_mm < 0).any(axis=0))
    middle_mm = MICRO_SPACING_MM[0] * (columns[0] + share_along * (columns[-1] - columns[0]))
    heading = np.array([-np.cos(_NEEDLE_RAD), np.sin(_NEEDLE_RAD)])
    across_mm = middle_mm - 0.4 * _THROW_MM * heading[0]
    column = capsule_mm[:, int(abs(MAP_X_MM.ravel() - across_mm).argmin())]
    entry = np.array([across_mm, MAP_Z_MM.ravel()[np.argmax(column <= max(column.min(), 0))]])
    (x0, z0), (x1, z1) = entry.round(2).tolist(), (entry + _THROW_MM * heading).round(2).tolist()
    return Needle((x0, z0), (x1, z1), _NEEDLE_WIDTH_MM)
