"""The band of a frame that a biopsy needle sampled."""

from dataclasses import dataclass
from math import cos, dist, isfinite, radians, sin

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import stretched
from trusviewer.domain.shapes import window_round

Point2 = tuple[float, float]
"""Millimetres across from the frame's first edge, and down from its probe-side edge."""


@dataclass(frozen=True)
class Needle:
    """A band `width_mm` across, from `entry_mm` to an arc about the entry through `tip_mm`."""

    entry_mm: Point2
    tip_mm: Point2
    width_mm: float

    def __post_init__(self) -> None:
        if not all(isfinite(size) and size > 0 for size in (self.length_mm, self.width_mm)):
            raise TrusError("a needle needs a length and a width")

    @property
    def length_mm(self) -> float:
        return dist(self.entry_mm, self.tip_mm)

    @property
    def heading(self) -> Point2:
        (x0, z0), (x1, z1) = self.entry_mm, self.tip_mm
        return (x1 - x0) / self.length_mm, (z1 - z0) / self.length_mm

    def entry_within(self, extent_mm: Point2) -> Point2:
        """Where the centre line comes into a frame, or the entry if that is inside it."""
        axes = zip(self.entry_mm, self.heading, extent_mm, strict=True)
        reach = max(max(min(-at / way, (end - at) / way), 0) if way else 0 for at, way, end in axes)
        reach = reach if reach < self.length_mm else 0
        (x, z), (hx, hz) = self.entry_mm, self.heading
        return x + reach * hx, z + reach * hz

    def along_across_mm(
        self, x_mm: NDArray[np.floating], z_mm: NDArray[np.floating]
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """Convert frame points to mm along the needle from its entry, and across from its axis."""
        hx, hz = self.heading
        dx, dz = x_mm - self.entry_mm[0], z_mm - self.entry_mm[1]
        return dx * hx + dz * hz, dz * hx - dx * hz

    def contains(self, x_mm: NDArray[np.floating], z_mm: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Test which points are in the band. A row of x and a column of z make no 2D floats."""
        (hx, hz), half = self.heading, self.width_mm / 2
        dx, dz = x_mm - self.entry_mm[0], z_mm - self.entry_mm[1]
        between_sides = (dz * hx - half < dx * hz) & (dx * hz < dz * hx + half)
        within_reach = dx**2 < self.length_mm**2 - dz**2
        return np.asarray(between_sides & (dx * hx >= -dz * hz) & within_reach)

    def mask(self, shape: tuple[int, int], spacing_mm: tuple[float, float]) -> NDArray[np.bool_]:
        window, x_mm, z_mm = window_round(
            self.outline_mm().tolist(), self.width_mm, shape, spacing_mm
        )
        inside = np.zeros(shape, bool)
        inside[window] = self.contains(x_mm, z_mm)
        return inside

    def outline_mm(self) -> NDArray[np.float64]:
        """Return the band's closed border, as rows of (x, z) in millimetres."""
        hx, hz = self.heading
        side = np.linspace(-self.width_mm / 2, self.width_mm / 2, 9)
        reach = np.sqrt(np.maximum(self.length_mm**2 - side**2, 0))
        along, across = np.r_[0, reach, 0, 0], np.r_[side[0], side, side[-1], side[0]]
        return np.c_[along * hx - across * hz, along * hz + across * hx] + self.entry_mm


@dataclass(frozen=True, eq=False)
class PaintedNeedle:
    """A needle region given as a mask that covers the whole frame, at any resolution."""

    inside: NDArray[np.bool_]

    def mask(self, shape: tuple[int, int], spacing_mm: tuple[float, float]) -> NDArray[np.bool_]:
        return stretched(self.inside, shape)


def scanner_guide() -> Needle:
    """The micro-ultrasound scanner's fixed needle guide, reconstructed from published figures.

    It pivots 55.5 mm across, on the probe's face, which is 2 mm above the first row. It runs at
    35 degrees for 40 mm and is 4 mm thick along depth.
    """
    angle = radians(35)
    tip = (55.5 - 40 * cos(angle), 40 * sin(angle) - 2)
    return Needle((55.5, -2.0), tip, 4 * cos(angle))
