"""A simulated 3D TRUS volume and its gland mask."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from trusviewer.domain.volume import Mask, Volume
from trusviewer.simulate.fields import Field, band, blend, inside, smooth_noise
from trusviewer.simulate.gland import SimulatedGland
from trusviewer.simulate.pelvis import Pelvis
from trusviewer.simulate.probe import Points, Probe, grid_points
from trusviewer.simulate.variations import Variation, Variations, random_variations, varied_gland


@dataclass(frozen=True)
class SimulatedVolume:
    volume: Volume
    mask: Mask
    gland: SimulatedGland


@dataclass(frozen=True)
class Site:
    """What the volumes of one hospital have in common."""

    end_fire: bool | None = None
    """Whether the hospital's probe is end-fire. None draws either kind at random."""
    scanner: int = 0
    """A number that fixes the beam width, speckle, gain and grey map. 0 draws them afresh."""
    variations: Variations | None = None
    """None draws them for each volume."""


ANY_SITE = Site()


def simulate_volume(
    rng: np.random.Generator, spacing_mm: float | None = None, site: Site = ANY_SITE
) -> SimulatedVolume:
    """Scan a random pelvis with a random probe. The voxel size is random unless given."""
    step_mm = round(rng.uniform(0.7, 1.1), 2)
    end_fire = rng.random() < 0.35 if site.end_fire is None else site.end_fire
    gland = SimulatedGland.random(rng, Probe.random(rng, end_fire, spacing_mm or step_mm))
    # A stream of its own, so that a seed gives the same patient with and without a variation.
    varying = rng.spawn(1)[0]
    variations = random_variations(varying) if site.variations is None else site.variations
    gland = varied_gland(varying, gland, variations)
    probe, pelvis = gland.probe, Pelvis(rng, gland)
    echoes = pelvis.echoes()
    if Variation.BRIGHT_PERIPHERY in variations:
        echoes = pelvis.with_bright_periphery(echoes)
    echoes = _swept(rng, probe, shadowed(rng, probe, pelvis, echoes))
    beams = _display(np.random.default_rng(site.scanner or rng), probe, pelvis, echoes)
    if Variation.SATURATED in variations:
        beams = _saturated(varying, beams)

    grid = probe.grid(rng)
    points = grid_points(grid)
    image = np.maximum(probe.scan_convert(beams, points), 0)
    black = _sometimes(rng, 0.5, 16)
    voxels = np.rint(black + image * (255 - black)).astype(np.uint8)
    mask = Mask(gland.distance_mm(points) < _outline_offset_mm(gland, points), grid, simulated=True)
    return SimulatedVolume(Volume(voxels, grid, simulated=True), mask, gland)


def _outline_offset_mm(gland: SimulatedGland, points: Points) -> Field:
    """How far outside the visible tissue readers draw.

    They follow the capsule's bright echo. The apex and the back corners have no such echo and fade
    into the sphincter and the nerve bundles, so there the outline runs further out.
    """
    x, y, z = gland.own_axes(points)
    apex = inside(z + 0.7, 0.3) * band(x, 0.6)
    corners = inside(0.65 - abs(x), 0.25) * inside(0.1 - y, 0.35)
    return np.asarray(1.35 + 2.6 * apex + 1.3 * corners - 0.5 * inside(y + 0.6, 0.3))


def _sometimes(rng: np.random.Generator, chance: float, most: float) -> float:
    """Return a uniform draw from 0 to `most` with the given chance, and otherwise 0."""
    value = rng.uniform(0, most)
    return value if rng.random() < chance else 0.0


def shadowed(rng: np.random.Generator, probe: Probe, pelvis: Pelvis, image: Field) -> Field:
    """Add what blocks the beam, and darken all that lies behind it."""
    u = rng.uniform
    loss_per_mm = u(0, 0.009) * (1 - 1.6 * pelvis.fluid)
    if rng.random() < 0.6:  # Calcifications, in clusters.
        cluster = inside(pelvis.noise(12) + u(0.3, 1.4), 0.3) * inside(pelvis.distance_mm + 4, 1)
        stones = inside(pelvis.noise(u(1.3, 2.6)) + u(1.8, 2.6), 0.2) * cluster
        image = image + u(0.25, 0.6) * stones
        loss_per_mm += u(0, 0.3) * stones
    if rng.random() < 0.6:  # Refraction where the beam grazes the capsule.
        loss_per_mm += u(0, 0.06) * band(pelvis.facing, 0.3) * band(pelvis.distance_mm, 1.5)
    loss_per_mm += u(-0.05, 0.2) * pelvis.catheter
    if rng.random() < 0.6:  # The pubic bone.
        bone = band(pelvis.distance_mm - u(7, 18), 1.5) * inside(pelvis.y + 0.8, 0.2)
        bone *= inside(pelvis.z - u(-0.6, 0.3), 0.2)
        image = image + u(0, 0.3) * bone
        loss_per_mm += u(0.1, 0.5) * bone
    image = image * np.exp(-probe.step_mm * np.cumsum(loss_per_mm, axis=2))

    beams, per_mm = probe.shape[:2], 1 / probe.step_mm
    image *= (
        1 + u(0, 0.14) * smooth_noise(rng, beams, (u(3, 20) * per_mm, u(1, 6) * per_mm))[..., None]
    )
    if rng.random() < 0.45:  # Gas or poor contact: a dark wedge with reverberations in it.
        gap = inside(
            smooth_noise(rng, beams, (u(10, 30) * per_mm, u(6, 16) * per_mm)) + u(1, 2), 0.3
        )
        ringing = np.cos(pelvis.depth_mm * u(1.5, 3)).clip(0) * np.exp(-pelvis.depth_mm / u(8, 35))
        image = blend(image, u(0, 0.5) * ringing + 0.05, gap[..., None] * u(0.4, 1))
    if rng.random() < 0.4:  # The outermost beams lose contact.
        across = np.linspace(-1, 1, beams[1], dtype=np.float32)[None, :, None]
        image *= 1 - u(0.2, 0.8) * abs(across) ** u(2, 8)
    return np.asarray(image, dtype=np.float32)


def _swept(rng: np.random.Generator, probe: Probe, image: Field) -> Field:
    """Vary gain and depth from plane to plane, as movement during a sweep does."""
    u, planes = rng.uniform, image.shape[1]
    grain = [u(1, 4) / probe.step_mm]
    image = image * (1 + u(0, 0.07) * smooth_noise(rng, [planes], grain))[:, None]
    shifts_mm = _sometimes(rng, 0.4, 0.6) * smooth_noise(rng, [planes], grain)
    depths = np.arange(image.shape[2]) + np.rint(shifts_mm / probe.step_mm).astype(int)[:, None]
    return np.asarray(image[:, np.arange(planes)[:, None], depths.clip(0, image.shape[2] - 1)])


def _display(rng: np.random.Generator, probe: Probe, pelvis: Pelvis, image: Field) -> Field:
    """Apply the scanner's beam width, speckle, gain and grey map to the echoes."""
    u = rng.uniform
    depth_mm, per_mm = pelvis.beam_mm, 1 / probe.step_mm
    image = ndimage.gaussian_filter(image, (u(0.2, 0.8) * per_mm, u(0.2, 1) * per_mm, 0.3))
    image *= 1 + u(0, 0.11) * pelvis.noise(u(1.5, 4), (u(1, 2.5), u(1, 2.5)))
    image *= 1 + u(0.02, 0.16) * pelvis.noise(u(0.5, 1.1), (u(1, 2), u(1, 2.5)))
    relative_depth = depth_mm / depth_mm.max()
    image *= np.exp(u(-0.5, 0.6) * (relative_depth - 0.35) + u(0, 0.12) * pelvis.noise(30))
    # Depth gain lifts the noise floor into a smooth haze, which drowns weak echoes.
    haze = u(0.02, 0.12) + _sometimes(rng, 0.5, 0.45) * relative_depth ** u(0.7, 2)
    image = np.cbrt(image.clip(0) ** 3 + haze**3)
    if rng.random() < 0.7:  # The probe's cover: bright rings with dark gel between.
        gel_mm = u(1, 4.5)
        rings = band(depth_mm - u(0.3, 1), 0.6) * u(0.3, 0.9) + u(0, 0.15)
        image = blend(image, rings, inside(depth_mm - gel_mm, 0.4))
        image += band(depth_mm - gel_mm - 0.5, 0.6) * u(0, 0.35)
    gain, gamma = u(0.75, 1.2), u(0.8, 1.4)
    image += u(0, 0.015) * rng.standard_normal(image.shape, dtype=np.float32)
    return np.asarray((image * gain).clip(0, 1) ** gamma, dtype=np.float32)


def _saturated(rng: np.random.Generator, image: Field) -> Field:
    """Raise the gain until 4 to 35% of the picture is white, or is pressed nearly flat below it."""
    white = np.percentile(image[::3, ::3, ::3], rng.uniform(65, 96))
    knee = np.exp(rng.uniform(1, 3.5))
    raised = (image / white).clip(0, 4) ** knee
    return np.asarray((raised / (1 + raised)) ** (1 / knee), np.float32)
