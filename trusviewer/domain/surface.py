"""A triangle mesh in the patient's millimetres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Surface:
    vertices_lps: NDArray[np.float64]
    triangles: NDArray[np.int64]
    oriented: bool = True
    """False if the mesh was made from an image whose orientation is unknown."""

    @cached_property
    def volume_ml(self) -> float | None:
        """The enclosed volume. None unless the mesh is closed and consistently wound."""
        starts, ends = self.triangles.ravel(), np.roll(self.triangles, -1, axis=1).ravel()
        count = len(self.vertices_lps)
        if not np.array_equal(np.sort(starts * count + ends), np.sort(ends * count + starts)):
            return None
        a, b, c = (self.vertices_lps - self.vertices_lps.mean(axis=0))[self.triangles.T]
        return abs(float((a * np.cross(b, c)).sum())) / 6000
