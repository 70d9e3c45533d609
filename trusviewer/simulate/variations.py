"""Ways in which clinics' volumes differ from a plain scan of a round gland."""

from dataclasses import replace
from enum import Enum

import numpy as np

from trusviewer.domain.geometry import vector3
from trusviewer.simulate.gland import Balloon, SimulatedGland


class Variation(Enum):
    BALLOON = "A water-filled balloon"
    WRAPPED = "A flat gland wrapped round the probe"
    LONG_APEX = "A long thin apex"
    SATURATED = "Saturated gain"
    BRIGHT_PERIPHERY = "A bright peripheral zone"


Variations = frozenset[Variation]
_CHANCES = dict(zip(Variation, (0.4, 0.4, 0.4, 0.25, 0.4), strict=True))


def random_variations(rng: np.random.Generator) -> Variations:
    return frozenset(kind for kind, chance in _CHANCES.items() if rng.random() < chance)


def varied_gland(
    rng: np.random.Generator, gland: SimulatedGland, variations: Variations
) -> SimulatedGland:
    """The gland, reshaped and moved by those of the variations that concern its shape."""
    if Variation.WRAPPED in variations:
        gland = _wrapped(rng, gland)
    if Variation.LONG_APEX in variations:
        gland = _with_long_apex(rng, gland)
    if Variation.BRIGHT_PERIPHERY in variations:  # The probe presses the fat out of the way.
        gland = _swept_whole(rng, _behind_wall(gland, min(gland.wall_mm, rng.uniform(4, 8))))
    if Variation.BALLOON in variations:
        gland = _behind_balloon(rng, gland)
    return gland


def _moved(gland: SimulatedGland, ahead_mm: float = 0, up_mm: float = 0) -> SimulatedGland:
    return replace(gland, centre_lps=vector3(np.add(gland.centre_lps, (0, -ahead_mm, up_mm))))


def _behind_wall(gland: SimulatedGland, wall_mm: float) -> SimulatedGland:
    return replace(_moved(gland, wall_mm - gland.wall_mm), wall_mm=wall_mm)


def _wrapped(rng: np.random.Generator, gland: SimulatedGland) -> SimulatedGland:
    u, gland = rng.uniform, _behind_wall(gland, min(gland.wall_mm, rng.uniform(4, 8)))
    width, height, length = gland.semi_axes_mm
    semi = width * u(1, 1.15), height * u(0.65, 0.95), length * u(1, 1.12)
    gland = replace(_moved(gland, 0.9 * (semi[1] - height)), semi_axes_mm=semi, wrap=u(0.1, 0.48))
    return _swept_whole(rng, gland)


def _swept_whole(rng: np.random.Generator, gland: SimulatedGland) -> SimulatedGland:
    """A gland nearer the probe needs a wider sweep, which may still just miss its corners."""
    width, height, _ = gland.semi_axes_mm
    corner_mm = -gland.centre_lps[1] - height * (0.55 + gland.wrap)
    half_angle = np.arctan2(width, corner_mm) * rng.uniform(0.92, 1.2)
    return replace(gland, probe=gland.probe.widened(half_angle))


def _with_long_apex(rng: np.random.Generator, gland: SimulatedGland) -> SimulatedGland:
    u = rng.uniform
    apex = u(-0.1, 0.35), u(0.28, 0.5), u(0.25, 0.5)
    return replace(_moved(gland, up_mm=apex[2] * gland.semi_axes_mm[2] / 2), apex=apex)


def _behind_balloon(rng: np.random.Generator, gland: SimulatedGland) -> SimulatedGland:
    u, gland = rng.uniform, _behind_wall(gland, min(gland.wall_mm, rng.uniform(2, 7)))
    balloon = Balloon(u(4, 20), u(-0.25, 0.6), rng.normal(0, 10), u(35, 120))
    gland = _moved(gland, balloon.thickness_mm)
    front_mm = -gland.centre_lps[1] + gland.semi_axes_mm[1]
    probe = replace(gland.probe, reach_mm=max(gland.probe.reach_mm, front_mm + u(3, 14)))
    return replace(gland, balloon=balloon, probe=probe)
