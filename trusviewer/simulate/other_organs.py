"""B-mode pictures of the body wall, a breast or a liver, on which no gland may be outlined."""

import numpy as np
from numpy.typing import NDArray

from trusviewer.simulate.bmode import BModeDisplay, Section
from trusviewer.simulate.fields import Field, band, blend, inside, smooth_noise

_PIXELS_A_CELL = 2


def other_organ(
    rng: np.random.Generator, shape: tuple[int, int], pixel_mm: float
) -> NDArray[np.uint8]:
    """A picture with the probe at row 0, from a linear or a curved array of a lower frequency."""
    u = rng.uniform
    cells = shape[0] // _PIXELS_A_CELL, shape[1] // _PIXELS_A_CELL
    section = _Layers(rng, cells, pixel_mm * _PIXELS_A_CELL).section()
    display = BModeDisplay.random(rng, u(0.9, 2.8)).compounded(u(0.15, 1))
    picture = display.show(rng, section, shape, pixel_mm)
    if rng.random() < 0.25:  # A sector or a trapezium.
        rows, columns = np.indices(shape)
        behind, across = shape[1] * u(0.1, 1.2), abs(columns - shape[1] / 2)
        picture[across > (rows + behind) * shape[1] / 2 / (behind + shape[0] * u(0.6, 1))] = 0
        picture[np.hypot(rows + behind, across) > behind + shape[0]] = 0
    return picture


class _Layers:
    """Skin, fat and a few layers of tissue, often with a mass, a cyst or a rib among them."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int], step_mm: float) -> None:
        self._rng, self._shape, self._step_mm, u = rng, shape, step_mm, rng.uniform
        self._depth_mm, self._along_mm = np.indices(shape, np.float32) * step_mm
        self._skin_mm, self._bend = u(0.5, 3), inside(4 - self._depth_mm, 3)
        slope = u(0.3, 3) * self._noise(25, u(8, 30)) + u(-0.15, 0.15) * self._along_mm
        self._layer_mm = self._depth_mm + self._bend * slope
        self._echoes: Field = np.zeros(shape, np.float32)
        self._streakiness: Field = np.zeros(shape, np.float32)
        self._loss_per_mm = u(0, 0.025) * np.exp(u(0.2, 0.8) * self._noise(30, u(3, 15)))

    def _noise(self, thickness_mm: float, length_mm: float) -> Field:
        grain = thickness_mm / self._step_mm, length_mm / self._step_mm
        return smooth_noise(self._rng, self._shape, grain)

    def section(self) -> Section:
        u, top_mm = self._rng.uniform, 0.0
        while top_mm < self._depth_mm.max():
            self._add_layer(top_mm)
            top_mm += float(np.exp(u(1, 3.3)))
        for _ in range(self._rng.choice([0, 1, 1, 1, 2, 3])):
            self._add_mass()
        skin = u(0.3, 0.7) + u(0, 0.15) * self._noise(0.3, 30)
        echoes = blend(self._echoes, skin, inside(self._depth_mm - self._skin_mm, 0.2))
        for line_mm in (u(0, 0.6), self._skin_mm):
            echoes += u(0, 0.4) * band(self._depth_mm - line_mm, u(0.2, 0.5))
        echoes *= np.exp(-self._step_mm * self._loss_per_mm.clip(-0.02).cumsum(axis=0))
        echoes *= u(0.65, 0.9) / np.percentile(echoes, 98)
        return Section(echoes, self._streakiness, self._layer_mm)

    def _add_layer(self, top_mm: float) -> None:
        u, noise = self._rng.uniform, self._noise
        grain_mm = u(0.4, 2.5)
        tissue = u(0.22, 0.65) + 0.12 * u(0, 1) ** 2 * noise(grain_mm, grain_mm * u(1.5, 6))
        tissue += u(0, 0.08) * noise(u(4, 12), u(5, 20))
        septa = band(noise(u(1.5, 5), u(5, 20)), u(0.08, 0.3)) * inside(noise(4, 6) + u(-1, 1), 0.5)
        above_mm = top_mm + u(0, 3) * self._bend * noise(10, u(5, 20)) - self._layer_mm
        weight = inside(above_mm, u(0.2, 2)) if top_mm else np.ones(self._shape, np.float32)
        self._echoes = blend(self._echoes, tissue + u(0, 0.4) * septa, weight)
        self._echoes += u(0, 0.35) * band(above_mm, u(0.25, 0.8))
        self._streakiness = blend(self._streakiness, max(u(-0.3, 1), 0), weight)

    def _add_mass(self) -> None:
        u, half_mm = self._rng.uniform, float(np.exp(self._rng.uniform(0.9, 3.1)))
        height_mm = half_mm * u(0.35, 1)
        down = self._depth_mm - (self._skin_mm + height_mm + 16 * u(0.1, 1) ** 2)
        along = self._along_mm - u(0.15, 0.85) * self._along_mm.max()
        edge_mm = (np.hypot(down / height_mm, along / half_mm) - 1) * height_mm
        edge_mm += u(0, 0.25) * height_mm * self._noise(*[u(2, 12)] * 2)
        mass = inside(edge_mm, u(0.2, 1.5))
        self._echoes += u(0, 0.25) * band(edge_mm - 0.6, u(0.3, 2.5))
        inner = u(0, 0.55) + 0.09 * u(0, 1) ** 2 * self._noise(u(0.7, 3), u(1.5, 6))
        self._echoes = blend(self._echoes, inner, mass)
        self._streakiness *= 1 - u(0.5, 1) * mass
        self._loss_per_mm += u(-0.05, 0.09) * mass
