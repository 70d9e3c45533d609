"""The simulated pelvis with the detail that micro-ultrasound resolves near the probe."""

import numpy as np

from trusviewer.simulate.fields import Field, band, blend, inside
from trusviewer.simulate.gland import SimulatedGland
from trusviewer.simulate.pelvis import Pelvis


class FinePelvis(Pelvis):
    """Adds a layered rectal wall, the seminal vesicle's slab, the fat round it, and vessels."""

    def __init__(self, rng: np.random.Generator, gland: SimulatedGland) -> None:
        super().__init__(rng, gland)
        u = rng.uniform
        self.in_gland = inside(self.distance_mm, 0.6)
        self._beyond_base_mm = (self.z - 1) * gland.semi_axes_mm[2]
        # Fat and the rectal wall fill the wedges that the gland leaves at both of its ends.
        wedge_mm = blend(np.float32(u(1.5, 9)) + 0 * self.z, u(2, 6), inside(-self.z, 0.5))
        slope = u(-0.2, 0.15) * self._beyond_base_mm.clip(-5, 25)
        self._floor_mm = gland.wall_mm + wedge_mm + slope + u(0.3, 1.2) * self.noise(9, (1, 2))
        self._floor_mm = np.maximum(self._floor_mm, 1.5)
        patchy = (1 + u(0.1, 0.6) * self.noise(u(3, 9))).clip(0.1)
        self.streakiness = patchy * blend(u(0.4, 1) + 0 * patchy, u(0, 0.55), self.in_gland)
        """From 0 in evenly speckled tissue to 1 where sheets of fat and fascia reflect."""
        near = band(self.distance_mm, u(5, 14)) * inside(3 - self.depth_mm, 3)
        self.layer_mm = blend(self.depth_mm + 0 * near, self._along_capsule(), near * u(0.1, 0.5))
        """A depth that is constant along each of those sheets."""
        self.layer_mm += u(0.3, 1.2) * self._warp * inside(5 - self.depth_mm, 3)

    def _along_capsule(self) -> Field:
        return np.asarray(self.distance_mm * np.tanh(-3 * self.y) + self.depth_mm.mean())

    def _parenchyma(self) -> Field:
        """Adds small cysts, and clusters of bright deposits in the ducts."""
        u, image = self._rng.uniform, super()._parenchyma()
        if self._rng.random() < 0.5:
            cluster = inside(self.noise(u(4, 10)) + u(0.5, 1.8), 0.4)
            deposits = inside(self.noise(0.5, (u(1, 4), 2)) + u(0.7, 1.8), 0.4)
            image += u(0.1, 0.4) * cluster * deposits
        if self._rng.random() < 0.35:
            cluster = inside(self.noise(u(6, 14)) + u(-0.5, 1), 0.4)
            image *= 1 - u(0.3, 0.8) * cluster * inside(self.noise(u(0.7, 1.8)) + u(1, 2), 0.3)
        return np.asarray(image * u(0.75, 1.05))

    def _neighbours(self, image: Field) -> Field:
        u, level = self._rng.uniform, self._level
        image = super()._neighbours(image)
        if self._rng.random() < 0.85:
            image = self._vesicle(image)
        if self._rng.random() < 0.6:  # Fat in front of the gland, which the beam meets squarely.
            sheet = inside(self.distance_mm - u(1.5, 7), 1) * inside(self.y + u(0, 0.6), 0.3)
            sheet = sheet * inside(self.z - u(0, 0.9), 0.3) * inside(self.noise(9) - u(0, 1.5), 0.7)
            image = blend(image, level + u(0.05, 0.3) + 0.07 * self.noise(1.2, (2.5, 2)), sheet)
        vessels = inside(self.noise(u(1.2, 3), (u(1, 2.5), 2)) + u(1, 2.6), 0.25)
        return np.asarray(image * (1 - u(0.3, 0.85) * vessels * inside(self.z - u(0, 3), 0.4)))

    def _vesicle(self, image: Field) -> Field:
        """A dark slab that runs on from the base, under bright fat and then the bladder's wall."""
        u, level = self._rng.uniform, self._level
        thickness = u(3, 9) * (1 + u(0.1, 0.3) * self.noise(u(6, 12))).clip(0.3)
        above_mm = self.depth_mm - self._floor_mm - thickness
        beyond = inside(u(0.2, 0.7) - self.z, 0.15) * inside(abs(self.x) - u(1.2, 2), 0.2)
        fat_mm = u(2, 7) + u(0, 0.3) * self._beyond_base_mm.clip(0) + 1.5 * self._warp
        clear = inside(u(-2, 5) - self.distance_mm, u(1, 3))  # The fat may stop short of the base.
        wall = level * u(0.5, 1.15) + 0.04 * self.noise(4)
        wall = wall * inside(above_mm - fat_mm - u(2, 14), u(2, 6))
        fat = level + u(0.1, 0.45) + u(0.02, 0.1) * self.noise(u(1, 3), (u(1, 3), 2))
        fat = blend(wall, fat, inside(above_mm - fat_mm, u(1, 3.5)) * clear)
        image = blend(image, fat, beyond * inside(-above_mm, 0.5) * u(0.6, 1))
        self.streakiness *= 1 - u(0.3, 1) * beyond * inside(fat_mm - above_mm, 2)

        slab = inside(above_mm, u(0.3, 0.9)) * beyond * inside(self._beyond_base_mm - u(18, 50), 4)
        if self._rng.random() < 0.35:  # A film of fat may part it from the gland.
            slab *= inside(u(0, 2) - self.distance_mm, 0.6)
        tubules = u(0.01, 0.08) * self.noise(u(1.2, 3), (u(1, 2), 2))
        self.streakiness *= 1 - slab * inside(self._floor_mm - self.depth_mm, 0.5)
        image += u(0, 0.2) * beyond * clear * band(above_mm - 0.6, 0.8)
        return blend(image, level * u(0.3, 1.05) + tubules, slab)

    def _rectal_wall(self, image: Field) -> Field:
        u = self._rng.uniform
        wall = (
            self._level
            + u(0.02, 0.3)
            + u(0.01, 0.07) * self.noise(u(0.5, 1.2), (u(5, 30), u(8, 30)))
        )
        wall += u(0, 0.2) * band(self._floor_mm - self.depth_mm - 0.7, u(0.5, 1.2))
        middle = u(0.8, 2.2) + 0.3 * self._warp
        muscle_mm = u(0.15, 0.7) + u(0, 2.5) * inside(self.z + u(-0.3, 1), 0.4)
        if self._rng.random() < 0.6:  # The muscle is a dark layer, which thickens toward the anus.
            wall *= 1 - u(0.1, 0.65) * band(self.depth_mm - middle - muscle_mm, 1) ** (
                muscle_mm**-2
            )
        vessels = inside(self.noise(u(0.8, 2), (u(1, 2.5), 2)) + u(1.5, 3), 0.25)
        wall *= 1 - u(0.3, 0.7) * vessels * (self.depth_mm > 1)
        self.streakiness *= 1 - u(0.2, 0.8) * inside(self.depth_mm - u(1.5, 4), 1)
        softness_mm = u(0.3, 0.9) + u(0, 3) * inside(self.z, 0.4)
        return blend(image, wall, inside((self.depth_mm - self._floor_mm) / softness_mm, 1))
