"""How bright each tissue round a simulated gland is, in beam space, before any artefact.

Values are grey levels after log compression, roughly 0 to 1. Every contrast is drawn widely,
through zero where real scans allow it, so that a model cannot lean on any one border.
"""

import numpy as np

from trusviewer.simulate.fields import Field, band, blend, inside, smooth_noise
from trusviewer.simulate.gland import SimulatedGland


class Pelvis:
    def __init__(self, rng: np.random.Generator, gland: SimulatedGland) -> None:
        self._rng, self._gland, self.probe = rng, gland, gland.probe
        points = self.probe.beam_points()
        self.x, self.y, self.z = gland.own_axes(points)
        self.distance_mm = gland.distance_mm(points)
        self.beam_mm = self.probe.beam_axes()[2] - self.probe.radius_mm
        """The distance from the probe's face."""
        self.depth_mm = self.beam_mm - gland.water_mm(points)
        """The distance from the rectum's inner surface, which is negative in a balloon."""
        self.facing = np.gradient(self.distance_mm, self.probe.step_mm, axis=2)
        """Near 1 or -1 where the beam meets the capsule squarely, and 0 where it grazes."""
        self._warp = self.noise(9)
        self._level = rng.uniform(0.28, 0.6)
        self.fluid: Field = np.zeros(self.probe.shape, np.float32)
        """1 in the bladder, where sound is not attenuated."""
        self.catheter: Field = self.fluid

    def noise(self, grain_mm: float, stretch: tuple[float, float] = (1, 1)) -> Field:
        """Return unit noise in beam space, its blobs stretched by (sweep, beam) factors."""
        grain = grain_mm / self.probe.step_mm
        return smooth_noise(
            self._rng, self.probe.shape, (grain * stretch[0], grain * stretch[1], grain)
        )

    def echoes(self) -> Field:
        u = self._rng.uniform
        image = self._surroundings()
        image = self._neighbours(image)
        image = self._rectal_wall(image)
        # Where the border is weak the gland fades into what lies round it.
        sharp = inside(self.distance_mm + u(0, 0.7) * self.noise(4), u(0.4, 1.4))
        soft = inside(self.distance_mm, u(2, 5))
        weak = inside(self.noise(18) + u(-0.3, 1.5) - u(0, 1.2) * self.z**2, 0.5)
        image = blend(image, self._parenchyma(), blend(sharp, soft, weak))
        if self._rng.random() < 0.4:
            rim = band(self.distance_mm - u(-0.8, 0.8), u(0.7, 1.6)) * (1 - weak)
            image += rim * u(-0.16, 0.1)
        if self._rng.random() < 0.7:  # The capsule and the fascia over it are mirrors.
            squarely = abs(self.facing).clip(0, 1) ** u(1, 4) * inside(self.noise(9) - u(0, 1), 0.7)
            image += u(0.05, 0.3) * squarely * band(self.distance_mm - u(0.3, 1.8), u(0.8, 1.8))
        image = self._urethra(self._bladder(image))
        return self._balloon(image) if self._gland.balloon else image

    def with_bright_periphery(self, image: Field) -> Field:
        """Paint the peripheral zone and the rectal wall so alike that their border is lost."""
        u = self._rng.uniform
        central = self._blob((u(0, 0.2), u(-0.7, -0.3), u(0.1, 0.5)), (u(0.5, 0.8), u(0.8, 1.1), 1))
        behind = inside(u(-0.5, 0.3) - self.y, u(0.2, 0.5)) * inside(self.z - u(0.5, 1.2), 0.3)
        wall = inside(self.distance_mm - u(3, 12), 2) * inside(u(0.3, 0.7) - self.y, 0.25)
        zone = np.maximum(inside(self.distance_mm, u(0.6, 1.5)) * (1 - central), wall) * behind
        bright = self._level + u(0.1, 0.38) + u(0.01, 0.05) * self.noise(u(1.2, 3), (2, 2))
        layers = self.noise(u(0.7, 1.3), (u(8, 30), u(10, 40)))
        bright += u(0.01, 0.08) * layers * inside(u(0, 2) - self.distance_mm, 1.5)
        return blend(image, bright, zone * inside(-self.depth_mm, 0.5) * u(0.6, 0.95))

    def _balloon(self, image: Field) -> Field:
        """Dark water with the cover's reverberations and some bubbles, behind a bright skin."""
        u, water = self._rng.uniform, inside(self.depth_mm, 0.5)
        rings = np.cos(self.beam_mm * u(1, 3)).clip(0) ** 2 * np.exp(-self.beam_mm / u(2, 14))
        bubbles = inside(self.noise(u(1, 2.5)) + u(1.8, 4), 0.3)
        image = blend(image, u(0, 0.15) + u(0, 0.45) * rings + u(0.1, 0.5) * bubbles, water)
        self.fluid = np.maximum(self.fluid, water)
        return np.asarray(image + u(0.05, 0.45) * band(self.depth_mm - 0.3, u(0.6, 1.6)))

    def _blob(self, centre: tuple[float, float, float], size: tuple[float, float, float]) -> Field:
        """A ragged ellipsoid in the gland's frame, mirrored left and right."""
        axes = (abs(self.x), self.y, self.z)
        radius = np.sqrt(
            sum(((a - c) / s) ** 2 for a, c, s in zip(axes, centre, size, strict=True))
        )
        return inside(radius - 1 + 0.14 * self._warp, self._rng.uniform(0.08, 0.3))

    def _surroundings(self) -> Field:
        """Return the tissue round the gland: streaky fat near it, and a darker pelvis beyond."""
        u = self._rng.uniform
        streaks = self.noise(u(0.9, 2.6), (u(1.2, 5), u(1.5, 4.5)))
        patches = self.noise(u(7, 16))
        far = self._level * u(0.1, 1.0) * (1 + u(0.1, 0.4) * self.noise(14))
        far += u(0.02, 0.12) * streaks * inside(patches, 0.8)
        fat = self._level + u(-0.14, 0.26) + u(0.03, 0.15) * patches + u(0.03, 0.16) * streaks
        # Sheets of fascia lie round the gland like the skins of an onion.
        skins = np.cos(self.distance_mm * u(0.7, 1.8) + u(1, 3) * self._warp)
        fat += u(0, 0.1) * skins * inside(patches, 1)
        reach = u(2, 11) * np.exp(u(0.2, 0.7) * self.noise(16))
        # Fat is brightest in front, where the beam meets it squarely, and beside the rectum.
        reach += (
            u(0, 14) * band(self.x, u(0.3, 0.9)) * band(self.z + u(-0.1, 0.6), 0.7) * (self.y < 0)
        )
        reach += u(0, 22) * inside(self.depth_mm - u(8, 22), 5)
        flank = band(self.y + u(-0.2, 0.4), u(0.3, 0.7)) * u(0, 1)
        return blend(far, fat, inside(self.distance_mm - reach, u(1.5, 5)) * (1 - flank))

    def _neighbours(self, image: Field) -> Field:
        u = self._rng.uniform
        grain = self.noise(3)
        organs = (
            ((u(0.3, 0.7), u(0.4, 0.75), u(1.2, 1.5)), (u(0.4, 0.7), u(0.18, 0.35), u(0.4, 0.7))),
            ((u(0.75, 1.3), u(-0.3, 0.4), u(-1.1, -0.4)), (u(0.2, 0.5), u(0.6, 1.1), u(0.6, 1.3))),
            ((0.0, u(-0.1, 0.4), u(-1.45, -1.15)), (u(0.2, 0.4), u(0.25, 0.5), u(0.4, 0.7))),
            ((u(0, 0.5), u(-1.5, -1.1), u(-0.7, 0.3)), (u(0.15, 0.4), u(0.1, 0.25), u(0.2, 0.6))),
        )  # Seminal vesicles, levator ani, sphincter, and the veins in front.
        for centre, size in organs:
            if self._rng.random() < 0.75:
                tissue = self._level * u(0.25, 1.05) + u(0.01, 0.08) * grain
                apart = inside(u(-1, 2.5) - self.distance_mm, 0.8)  # Fat may lie between.
                image = blend(image, tissue, self._blob(centre, size) * apart * u(0.5, 1))
        if self._rng.random() < 0.65:  # The levator's sling cups the apex, with fat beyond it.
            gap, thickness = u(-0.5, 2), u(3, 9) * (1 + 0.25 * self._warp)
            low = inside(self.z + u(0.1, 0.7), 0.25) * inside(u(0, 0.5) - abs(self.x), 0.2)
            beyond = band(self.distance_mm - gap - thickness - 2, u(1.5, 4)) * low
            sling = inside(gap - self.distance_mm, 0.8) * inside(
                self.distance_mm - gap - thickness, 1
            )
            muscle = self._level * u(0.3, 0.9) + u(0.01, 0.07) * grain
            image = blend(image + u(0, 0.25) * beyond, muscle, sling * low * u(0.6, 1))
        if self._rng.random() < 0.5:  # A bright wedge of fat between the base and the rectum.
            wedge = self._blob((0, u(0.7, 1.1), u(0.9, 1.4)), (u(0.8, 1.6), u(0.3, 0.6), u(0.5, 1)))
            image = blend(image, self._level + u(0.1, 0.4) + 0.06 * grain, wedge * u(0.5, 1))
        return image

    def _rectal_wall(self, image: Field) -> Field:
        u = self._rng.uniform
        layers = self.noise(u(0.7, 1.4), (u(8, 30), u(10, 40)))
        wall = self._level + u(-0.03, 0.35) + u(0.04, 0.2) * layers
        # Toward the anus the wall thickens, and its muscle climbs to the apex.
        thickness = self._gland.wall_mm + u(-1, 1.5) + u(0, 8) * inside(self.z + u(0.8, 1.3), 0.4)
        image = blend(image, wall, inside(self.depth_mm - thickness, 0.8))
        muscle = band(self.depth_mm - thickness * u(0.5, 0.9), u(0.6, 1.6))
        darkened = np.asarray(image * (1 - u(0, 0.6) * muscle))
        return darkened if self._rng.random() < 0.5 else image

    def _parenchyma(self) -> Field:
        u = self._rng.uniform
        texture = u(0.01, 0.09) * self.noise(u(1.2, 3.5), (u(1, 2), u(1, 2)))
        outer = self._level + texture + u(0.02, 0.1) * self.noise(u(5, 14))
        # The transition zone can look like a whole gland: the model has to see past it.
        size, middle = u(0.5, 0.95), (u(0, 0.25), u(-0.55, -0.15), u(0, 0.45))
        lobes = self._blob(middle, (size * u(0.6, 0.95), size * u(0.9, 1.2), size))
        contrast = u(-0.05, 0.32)
        inner = outer - 0.55 * contrast + u(0.01, 0.12) * self.noise(u(2.5, 7))
        image = blend(outer + 0.45 * contrast + u(-0.03, 0.14) * np.tanh(self.y), inner, lobes)
        rim = u(0, 0.22) * 4 * lobes * (1 - lobes)
        image -= rim if self._rng.random() < 0.5 else 0
        stroma = self._blob((0, u(-1, -0.6), u(-0.4, 0.7)), (u(0.25, 0.7), u(0.3, 0.6), u(0.5, 1)))
        neck = self._blob((0, u(-0.5, 0.1), u(0.6, 1)), (u(0.2, 1), u(0.4, 1), u(0.3, 0.7)))
        image *= (1 - u(0, 0.65) * stroma) * (1 - u(0, 0.7) * neck)
        image *= 1 - max(u(-0.3, 0.45), 0) * inside(u(0.2, 0.7) - self.z, 0.3)  # A dim base.
        if self._rng.random() < 0.5:  # Dark lesions and cysts.
            image *= 1 - u(0.2, 0.6) * inside(self.noise(u(5, 12)) + u(1.5, 2.3), 0.3)
        return image

    def _bladder(self, image: Field) -> Field:
        u = self._rng.uniform
        if self._rng.random() < 0.15:
            return image
        size = (u(0.8, 1.6), u(0.7, 1.6), u(0.5, 1.3))
        organ = self._blob((0, u(-1.2, -0.3), u(0.65, 1.05) + size[2]), size)
        wall = self._level * u(0.5, 1.3)
        image = blend(image, wall, organ * inside(-self.distance_mm, 0.8) * u(0.3, 1))
        self.fluid = organ**3 * inside(u(0.5, 6) - self.distance_mm, 1.0)
        return blend(image, self._level * u(0, 0.4), self.fluid)

    def _urethra(self, image: Field) -> Field:
        u = self._rng.uniform
        course = self.y - u(-0.1, 0.35) + u(-0.1, 0.35) * self.z + u(0, 0.2) * self.z**2
        width, height, _ = self._gland.semi_axes_mm
        off_mm = np.hypot((self.x - u(-0.06, 0.06)) * width, course * height)
        image *= 1 - u(0, 0.55) * band(off_mm, u(1.5, 5))
        if self._rng.random() < 0.45:  # A catheter's two walls, which run on into the bladder.
            self.catheter = band(off_mm - u(0.5, 2.5), 0.8) * band(self.x * width, u(1.5, 2.5))
            image += u(0.1, 0.45) * self.catheter * inside(self._warp - u(0, 2), 0.6)
        if self._rng.random() < 0.3:  # Debris in the bladder, or its far wall's echo.
            debris = self._blob((0, u(-0.2, 0.5), u(1.2, 1.7)), (u(0.3, 1), u(0.1, 0.3), 0.6))
            image += (
                u(0.1, 0.4) * debris * inside(1 - self.distance_mm, 1) * (1 + self.noise(2) / 2)
            )
        return image
