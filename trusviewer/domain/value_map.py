"""A map of one quantity over a frame, on a grid that is usually coarser than the frame's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ValueMap:
    """Values in equal cells that tile a rectangle of a frame. A cell that holds NaN is blank."""

    name: str
    units: str
    """Such as "dB/MHz". Empty for a pure number."""
    values: NDArray[np.floating]
    """Indexed [row, column], the same way round as the frame's pixels."""
    box: tuple[float, float, float, float]
    """The rectangle's left, top, width and height, in the frame's columns and rows. A map of the
    whole frame has (0, 0, columns, rows)."""
    limits: tuple[float, float]
    """The values at the bottom and at the top of its colour bar."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.units})" if self.units else self.name

    def text(self, value: float) -> str:
        """A value to three figures, with its units."""
        return f"{value:.3g} {self.units}".rstrip()

    def at(self, row: int, column: int) -> float:
        """The value at the centre of one of the frame's pixels. NaN where the map is blank."""
        return float(self._sample(np.array([row]), np.array([column]))[0, 0])

    def on_frame(self, shape: tuple[int, int]) -> NDArray[np.float32]:
        """The map with one value for each pixel of a frame of this shape: that of its cell."""
        return self._sample(np.arange(shape[0]), np.arange(shape[1]))

    def mean_in(self, inside: NDArray[np.bool_]) -> tuple[float, float]:
        """The mean over a frame-sized mask, and the share of the mask that is not blank.

        Blank pixels are left out of the mean, which is NaN if all are blank.
        """
        values = self.on_frame((inside.shape[0], inside.shape[1]))[inside]
        known = values[~np.isnan(values)]
        if not known.size:
            return math.nan, 0.0
        return float(known.mean(dtype=np.float64)), known.size / values.size

    def _sample(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float32]:
        left, top, width, height = self.box
        bordered = np.pad(self.values.astype(np.float32), 1, constant_values=np.nan)
        down, across = (
            np.floor((pixels + 0.5 - start) * count / size).astype(np.intp).clip(-1, count) + 1
            for pixels, start, size, count in zip(
                (rows, columns), (top, left), (height, width), self.values.shape, strict=True
            )
        )
        return bordered[down][:, across]
