"""Side-fire and end-fire probes: where their beams go, and the grid that a sweep is stored on.

Space is LPS in millimetres, with the probe's centre of curvature at the origin and the gland in
front of it (negative P). Beam space is indexed [sweep, beam, depth].
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from trusviewer.domain.geometry import Grid, vector3
from trusviewer.simulate.fields import Field

Points = tuple[Field, Field, Field]
"""L, P and S coordinates that broadcast together."""


@dataclass(frozen=True)
class Probe:
    end_fire: bool
    radius_mm: float
    reach_mm: float
    """The deepest sample's distance from the origin."""
    fan_rad: tuple[float, float]
    """The first and last beam's angle in the axial plane."""
    sweep: tuple[float, float]
    """The sweep's first and last position: mm along a side-fire probe, or end-fire radians."""
    step_mm: float

    @classmethod
    def random(cls, rng: np.random.Generator, end_fire: bool, step_mm: float) -> Self:
        u = rng.uniform
        if end_fire:
            half = u(0.95, 1.35)
            return cls(True, u(8, 12), u(62, 88), (-half, half), (-half, half), step_mm)
        half, lean, length = u(0.5, 1.15), u(-0.12, 0.12), round(u(54, 88))
        fan = (lean - half, lean + half)
        return cls(False, u(7.5, 11), u(56, 86), fan, (-length / 2, length / 2), step_mm)

    def widened(self, half_angle_rad: float) -> Self:
        """This probe with a side-fire sweep of at least the given half angle."""
        extra = max(min(half_angle_rad, 1.3) - (self.fan_rad[1] - self.fan_rad[0]) / 2, 0)
        fan = (self.fan_rad[0] - extra, self.fan_rad[1] + extra)
        return self if self.end_fire else replace(self, fan_rad=fan)

    @property
    def _limits(self) -> tuple[tuple[float, float], ...]:
        return self.sweep, self.fan_rad, (self.radius_mm, self.reach_mm)

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of beam space. Beams are as far apart as depth samples at a range of 38 mm."""
        mm_per_unit = (38.0 if self.end_fire else 1.0, 38.0, 1.0)
        return tuple(
            int((last - first) * scale / self.step_mm) + 1
            for (first, last), scale in zip(self._limits, mm_per_unit, strict=True)
        )

    def beam_axes(self) -> Points:
        """Sweep position, beam angle and range, which broadcast to beam space."""
        sweep, angle, distance = (
            np.linspace(*limits, count, dtype=np.float32)
            for limits, count in zip(self._limits, self.shape, strict=True)
        )
        return sweep[:, None, None], angle[None, :, None], distance[None, None, :]

    def beam_points(self) -> Points:
        sweep, angle, distance = self.beam_axes()
        left, ahead = distance * np.sin(angle), distance * np.cos(angle)
        if self.end_fire:
            return left, -ahead * np.cos(sweep), ahead * np.sin(sweep)
        return left, -ahead, sweep

    def range_mm(self, points: Points) -> Field:
        """Distance from the probe's axis (side-fire) or from its tip's centre (end-fire)."""
        left, back, up = points
        return np.sqrt(left**2 + back**2 + (up**2 if self.end_fire else 0))

    def grid(self, rng: np.random.Generator) -> Grid:
        """Return a voxel grid round the sweep, which may crop its corners as scanners do."""
        half_width = min(self.reach_mm * np.sin(max(np.abs(self.fan_rad))), rng.uniform(42, 56))
        half_length = half_width if self.end_fire else self.sweep[1]
        low = np.array([-half_width, -self.reach_mm, -half_length])
        high = np.array([half_width, rng.uniform(-3, 4), half_length])
        x, y, z = (int(count) for count in (high - low) / self.step_mm)
        return Grid((x, y, z), vector3([self.step_mm] * 3), vector3(low.round(2)))

    def scan_convert(self, beams: Field, points: Points) -> Field:
        """Resample beam space at `points`. Outside the sweep the result is -1."""
        left, back, up = points
        ahead = np.hypot(back, up) if self.end_fire else -back
        sweep = np.arctan2(up, -back) if self.end_fire else up
        axes = (sweep, np.arctan2(left, ahead), self.range_mm(points))
        index = [
            (values - first) * ((count - 1) / (last - first))
            for values, (first, last), count in zip(axes, self._limits, self.shape, strict=True)
        ]
        image = ndimage.map_coordinates(beams, np.broadcast_arrays(*index), order=1, cval=-1)
        if self.end_fire:  # The plane turns about the probe's axis, so it sweeps out a cone.
            image[-back < axes[2] * np.cos(self.fan_rad[1])] = -1
        return np.asarray(image, dtype=np.float32)


def grid_points(grid: Grid) -> Points:
    """The voxel centres of an axis-aligned grid, which broadcast to [z, y, x]."""
    left, back, up = (
        (origin + step * np.arange(count)).astype(np.float32)
        for origin, step, count in zip(grid.origin_lps, grid.step_xyz, grid.size_xyz, strict=True)
    )
    return left[None, None, :], back[None, :, None], up[:, None, None]
