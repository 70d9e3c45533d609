"""Where a point lies in a gland. Points are millimetres toward the left, the back and the base."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

import numpy as np
from numpy.typing import ArrayLike

from trusviewer.domain.core import DEPTHS, LEVELS
from trusviewer.domain.geometry import Vector3

LEFT, RIGHT, MIDLINE = "Left", "Right", "Midline"
MIDLINE_MARGIN_MM = 3.0
"""A point that is no farther than this from the midline is given no side."""


@dataclass(frozen=True)
class Place:
    """A place found from coordinates. Along an axis that is not named, it may be mirrored."""

    side: str
    """LEFT, RIGHT or MIDLINE."""
    site: str = ""
    """One of the 12 sites. Empty on the midline, and where no outline gives the gland's size."""
    sector: str = ""
    """One of the transperineal sectors. Empty where `site` is."""
    sides_named: bool = True
    depth_named: bool = True
    levels_named: bool = True

    @property
    def certain_side(self) -> str:
        """LEFT or RIGHT, or else empty."""
        return self.side if self.sides_named and self.side != MIDLINE else ""

    @property
    def certain_site(self) -> str:
        return self.site if self.sides_named and self.levels_named else ""

    @property
    def certain_sector(self) -> str:
        return self.sector if self.sides_named and self.depth_named else ""


def side_of(toward_left_mm: float, margin_mm: float = MIDLINE_MARGIN_MM) -> str:
    """The side of a point that lies this far to the left of the midline."""
    if abs(toward_left_mm) <= margin_mm:
        return MIDLINE
    return LEFT if toward_left_mm > 0 else RIGHT


@dataclass(frozen=True)
class GlandBox:
    """The box round a gland's outline."""

    low: Vector3
    high: Vector3
    named: tuple[bool, bool, bool] = (True, True, True)
    """Whether it is known which way each of the three axes runs."""

    @property
    def midline(self) -> float:
        return (self.low[0] + self.high[0]) / 2

    def place(self, point: ArrayLike) -> Place:
        """Levels are thirds of the length, sectors thirds of the height, zones halves of a side."""
        at = np.asarray(point, float)
        side = side_of(at[0] - self.midline)
        if side == MIDLINE:
            return Place(side, "", "", *self.named)
        across, back, up = (at - self.low) / np.subtract(self.high, self.low).clip(1e-6)
        level, depth = (int(np.clip(3 * share, 0, 2)) for share in (1 - up, back))
        zone = "L" if abs(across - 0.5) > 0.25 else "M"
        site = side[0] + list(LEVELS)[level] + zone
        return Place(side, site, f"{side} {DEPTHS[depth]}", *self.named)


@dataclass(frozen=True)
class LabelledMidline:
    """The midline halfway between the mean of the left cores and the mean of the right ones."""

    left_x: float
    right_x: float

    @classmethod
    def of(cls, left_xs: Sequence[float], right_xs: Sequence[float]) -> "LabelledMidline | None":
        """None without two cores a side, or if the two means lie within the midline's margin."""
        if min(len(left_xs), len(right_xs)) < 2:
            return None
        found = cls(mean(left_xs), mean(right_xs))
        return found if found.side(found.left_x) == LEFT else None

    @property
    def mirrored(self) -> bool:
        """Whether x grows toward the cores that are labelled right."""
        return self.left_x < self.right_x

    @property
    def x(self) -> float:
        return (self.left_x + self.right_x) / 2

    def side(self, x: float) -> str:
        return side_of(self.x - x if self.mirrored else x - self.x)
