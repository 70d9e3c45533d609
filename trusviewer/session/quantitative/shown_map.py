"""What a case holds of the quantitative map on show. None of it is saved."""

from dataclasses import dataclass

import numpy as np

from trusviewer.domain.shapes import Point
from trusviewer.figures.contours import Polylines
from trusviewer.rf.qus.maps import QusMap


@dataclass(frozen=True)
class Region:
    """An area that the user drew round, to read a map's mean in it."""

    corners: tuple[Point, ...]
    """Columns and rows from the picture's first corner, so that calibrating does not move it."""

    def border(self, step: Point) -> Polylines:
        return [np.array([*self.corners, self.corners[0]]) * step]


@dataclass(frozen=True)
class ShownMap:
    map: QusMap
    means: tuple[str, ...] = ()
    """Its mean in each region of the frame, in words."""
