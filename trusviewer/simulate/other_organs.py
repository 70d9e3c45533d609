"""Sections through the body wall, a breast or a liver, on which no gland may be outlined."""

import numpy as np

from trusviewer.simulate.bmode import Section
from trusviewer.simulate.fields import Field, band, blend, inside, smooth_noise


def other_organ(rng: np.random.Generator, shape: tuple[int, int], step_mm: float) -> Section:
    """Skin, fat and a few layers of tissue, often with a mass or a cyst among them."""
    u = rng.uniform
    depth_mm, along_mm = (axis.astype(np.float32) * step_mm for axis in np.indices(shape))

    def noise(thickness_mm: float, length_mm: float) -> Field:
        return smooth_noise(rng, shape, (thickness_mm / step_mm, length_mm / step_mm))

    skin_mm, bend = u(0.5, 3), inside(4 - depth_mm, 3)
    layer_mm = depth_mm + bend * (u(0.3, 3) * noise(25, u(8, 30)) + u(-0.15, 0.15) * along_mm)
    echoes, streakiness = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    top_mm = 0.0
    while top_mm < depth_mm.max():
        grain_mm = u(0.5, 3)
        tissue = u(0.2, 0.65) + u(0.01, 0.13) * noise(grain_mm, grain_mm * u(1.5, 6))
        septa = band(noise(u(2, 6), u(6, 20)), 0.15) * inside(noise(6, 8), 0.5)
        below_mm = top_mm + u(0, 2.5) * bend * noise(10, u(5, 20)) - layer_mm
        weight = inside(below_mm, u(0.3, 2)) if top_mm else np.ones(shape, np.float32)
        echoes = blend(echoes, tissue + u(0, 0.3) * septa, weight)
        echoes += u(0, 0.25) * band(below_mm, 0.6)
        streakiness = blend(streakiness, u(0, 1), weight)
        top_mm += float(np.exp(u(1, 3.4)))

    loss_per_mm = u(0, 0.025) * np.exp(0.5 * noise(30, u(4, 15)))
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        half_mm = float(np.exp(u(0.7, 2.9)))
        height_mm = half_mm * u(0.4, 1.1)
        centre = skin_mm + height_mm + u(0.5, 14), u(0.15, 0.85) * along_mm.max()
        radius = np.hypot((depth_mm - centre[0]) / height_mm, (along_mm - centre[1]) / half_mm)
        edge_mm = (radius - 1) * height_mm + u(0, 0.25) * height_mm * noise(*[u(2, 10)] * 2)
        mass = inside(edge_mm, u(0.3, 1.5))
        echoes += u(0, 0.2) * band(edge_mm - 1, u(0.5, 2.5))
        echoes = blend(echoes, u(0, 0.4) + u(0.01, 0.09) * noise(u(1, 3), u(2, 6)), mass)
        streakiness *= 1 - u(0.4, 1) * mass
        loss_per_mm += u(-0.05, 0.07) * mass
    skin = u(0.35, 0.9) + u(0, 0.15) * noise(0.4, 30)
    echoes = blend(echoes, skin, inside(depth_mm - skin_mm, 0.3))
    return Section(echoes * np.exp(-step_mm * loss_per_mm.cumsum(axis=0)), streakiness, layer_mm)
