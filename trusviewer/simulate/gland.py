"""The shape and pose of a simulated prostate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.simulate.fields import Field
from trusviewer.simulate.probe import Points, Probe


@dataclass(frozen=True, eq=False)
class Gland:
    """A tapered, lumpy superellipsoid, dented from behind by the probe."""

    probe: Probe
    wall_mm: float
    """The rectal wall and fat between the probe's face and the gland."""
    centre_lps: Vector3
    semi_axes_mm: Vector3
    turn: NDArray[np.float32]
    squareness: float
    taper: tuple[float, float, float]
    """Widening toward the base, widening toward the back, and the base's forward lean."""
    lumps: NDArray[np.float32]
    """Rows of a wave vector, a phase and an amplitude."""
    median_lobe: float

    @classmethod
    def random(cls, rng: np.random.Generator, probe: Probe) -> Self:
        u = rng.uniform
        volume_ml = float(np.clip(rng.lognormal(np.log(42), 0.38), 15, 130))
        proportions = np.array([u(1.15, 1.6), u(0.85, 1.05), u(1.05, 1.5)])
        semi = proportions * (volume_ml * 1000 / (4.3 * proportions.prod())) ** (1 / 3)
        wall = u(2.5, 10)
        ahead = probe.radius_mm + wall + semi[1] * u(0.65, 0.95)
        pitch = u(-35, 35) if probe.end_fire else u(-14, 14)
        turn = Rotation.from_euler("xyz", [pitch, u(-8, 8), u(-10, 10)], degrees=True).as_matrix()
        lumps = np.c_[rng.normal(0, 2.0, (6, 3)), u(0, 2 * np.pi, 6), u(0, 0.035, 6)]
        if rng.random() < 0.9:  # An operator usually sweeps until the whole gland is covered.
            probe = probe.widened(np.arctan2(semi[0], ahead) * u(1.1, 1.45))
        return cls(
            probe,
            wall,
            (rng.normal(0, 2.5), -ahead, rng.normal(0, 5)),
            vector3(semi),
            turn.astype(np.float32),
            u(1.9, 2.6),
            (u(0.02, 0.26), u(-0.03, 0.28), u(-0.05, 0.2)),
            lumps.astype(np.float32),
            u(0.25, 0.45) if rng.random() < 0.15 else 0.0,
        )

    def own_axes(self, points: Points) -> Points:
        """Points in the gland's frame, where its surface is near 1 on each axis."""
        left, back, up = (p - float(c) for p, c in zip(points, self.centre_lps, strict=True))
        x, y, z = (
            (row[0] * left + row[1] * back + row[2] * up) / semi
            for row, semi in zip(self.turn, self.semi_axes_mm, strict=True)
        )
        return x, y, z

    def distance_mm(self, points: Points) -> Field:
        """Roughly the signed distance to the capsule: negative inside."""
        x, y, z = self.own_axes(points)
        girth = 1 + self.taper[0] * np.tanh(1.3 * z)
        bent = (
            x / (girth * (1 + self.taper[1] * np.tanh(1.3 * y))),
            (y + self.taper[2] * np.tanh(z)) / girth,
            z,
        )
        radius = sum(abs(axis) ** self.squareness for axis in bent) ** (1 / self.squareness)
        for kx, ky, kz, phase, amplitude in self.lumps:
            radius += amplitude * np.cos(kx * x + ky * y + kz * z + phase)
        radius -= 1
        if self.median_lobe:
            lobe = np.sqrt(x**2 + (y + 0.1) ** 2 + (z - 0.9) ** 2) - self.median_lobe
            radius = -np.logaddexp(-12 * radius, -12 * lobe) / 12
        capsule = radius * float(np.mean(self.semi_axes_mm))
        dent = self.probe.radius_mm + self.wall_mm - self.probe.range_mm(points)
        return np.asarray((capsule + dent + np.sqrt((capsule - dent) ** 2 + 6)) / 2, np.float32)
