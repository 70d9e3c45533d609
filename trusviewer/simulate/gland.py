"""The shape and pose of a simulated prostate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.simulate.fields import Field
from trusviewer.simulate.probe import Points, Probe


@dataclass(frozen=True)
class Balloon:
    """Water between the probe's face and the rectal wall."""

    thickness_mm: float
    """The most that there is, straight ahead of the probe."""
    thinning: float
    """The share of that thickness that is lost at right angles to either side."""
    middle_mm: float
    half_length_mm: float

    def water_mm(self, points: Points) -> Field:
        """The water's thickness on the beam through each point."""
        left, back, up = points
        aside = left**2 / (left**2 + back**2 + 1)
        along = 1 / (1 + ((up - self.middle_mm) / self.half_length_mm) ** 2)
        return np.asarray(self.thickness_mm * (1 - self.thinning * aside) * along, np.float32)


@dataclass(frozen=True, eq=False)
class SimulatedGland:
    """A tapered, flared, lumpy superellipsoid, dented from behind by the probe."""

    probe: Probe
    wall_mm: float
    """The rectal wall and fat between the probe's face and the gland."""
    centre_lps: Vector3
    semi_axes_mm: Vector3
    turn: NDArray[np.float32]
    squareness: float
    taper: tuple[float, float]
    """How much wider, and how much taller, the gland grows toward the base."""
    flare: tuple[float, float]
    """Widening toward the back, and how much more of that there is toward the base."""
    lean: tuple[float, float]
    """How far forward the base lies, and how much both ends curve forward."""
    lumps: NDArray[np.float32]
    """Waves that roughen the surface, as rows of a wave vector, a phase and an amplitude."""
    lobes: NDArray[np.float32]
    """Rows of a centre and a radius, mirrored left and right: a median lobe, or horns."""
    wrap: float = 0
    """How far back both sides curve round the probe, as a share of the gland's half height."""
    apex: tuple[float, float, float] | None = None
    """A long thin apex: how far back it lies, its radius, and how far it runs beyond the body."""
    balloon: Balloon | None = None

    @classmethod
    def random(cls, rng: np.random.Generator, probe: Probe) -> Self:
        u = rng.uniform
        volume_ml = float(np.clip(rng.lognormal(np.log(41), 0.42), 15, 150))
        rounder = 0.12 * np.log(volume_ml / 41)  # A gland enlarges mostly forward.
        proportions = np.array([u(1.1, 1.55), u(0.88, 1.08) + rounder, u(1.05, 1.45)])
        semi = proportions * (volume_ml * 1000 / (4.3 * proportions.prod())) ** (1 / 3)
        wall = u(2.5, 10.5)
        ahead = probe.radius_mm + wall + semi[1] * u(0.72, 1.02)
        pitch = u(-35, 35) if probe.end_fire else u(-16, 16)
        turn = Rotation.from_euler("xyz", [pitch, u(-8, 8), u(-10, 10)], degrees=True).as_matrix()
        lumps = np.c_[rng.normal(0, 2.2, (8, 3)), u(0, 2 * np.pi, 8), u(0, 0.035, 8)]
        median_lobe = (0, u(-0.4, 0.2), u(0.75, 0.95), u(0.25, 0.45))
        horns = (u(0.45, 0.8), u(0.35, 0.65), u(0.35, 0.7), u(0.25, 0.42))
        if rng.random() < 0.9:  # An operator usually sweeps until the whole gland is covered.
            probe = probe.widened(np.arctan2(semi[0], ahead - 0.55 * semi[1]) * u(0.95, 1.25))
        return cls(
            probe,
            wall,
            (rng.normal(0, 2.5), -ahead, rng.normal(0, 5)),
            vector3(semi),
            turn.astype(np.float32),
            u(1.9, 2.7),
            (u(0.08, 0.4), u(0.02, 0.25)),
            (u(-0.08, 0.18), u(0, 0.33)),
            (u(-0.08, 0.18), u(-0.05, 0.2)),
            lumps.astype(np.float32),
            np.array([median_lobe, horns], np.float32)[rng.random(2) < (0.15, 0.5)],
        )

    def own_axes(self, points: Points) -> Points:
        """Points in the gland's frame, where its surface is near 1 on each axis."""
        left, back, up = (p - float(c) for p, c in zip(points, self.centre_lps, strict=True))
        x, y, z = (
            (row[0] * left + row[1] * back + row[2] * up) / semi
            for row, semi in zip(self.turn, self.semi_axes_mm, strict=True)
        )
        return x, y + self.wrap * (0.2 - np.minimum(x**2, 2)) if self.wrap else y, z

    def water_mm(self, points: Points) -> Field | float:
        return self.balloon.water_mm(points) if self.balloon else 0

    def distance_mm(self, points: Points) -> Field:
        """Roughly the signed distance to the capsule: negative inside."""
        x, y, z = self.own_axes(points)
        rise = np.tanh(1.3 * z)
        flare = 1 + (self.flare[0] + self.flare[1] * rise) * np.tanh(1.3 * y)
        bent = (
            x / ((1 + self.taper[0] * rise) * flare),
            (y + self.lean[0] * rise + self.lean[1] * rise**2) / (1 + self.taper[1] * rise),
            z,
        )
        radius = sum(abs(axis) ** self.squareness for axis in bent) ** (1 / self.squareness)
        for kx, ky, kz, phase, amplitude in self.lumps:
            radius += amplitude * np.cos(kx * x + ky * y + kz * z + phase)
        radius -= 1
        for across, back, up, size in self.lobes:
            lobe = np.sqrt((abs(x) - across) ** 2 + (y - back) ** 2 + (z - up) ** 2) - size
            radius = _joined(radius, lobe, 0.012)
        if self.apex:
            back, size, beyond = self.apex
            along = (z + 0.6) * size / (0.4 + beyond)
            radius = _joined(radius, np.sqrt(x**2 + (y - back) ** 2 + along**2) - size, 0.04)
        capsule = radius * float(np.mean(self.semi_axes_mm))
        dent = self.probe.radius_mm + self.wall_mm - self.probe.range_mm(points)
        dent = dent + self.water_mm(points)
        return np.asarray((capsule + dent + np.sqrt((capsule - dent) ** 2 + 6)) / 2, np.float32)


def _joined(first: Field, second: Field, smoothing: float) -> Field:
    """The lesser of two signed distances, with the crease between them rounded."""
    return np.asarray((first + second - np.sqrt((first - second) ** 2 + smoothing)) / 2)
