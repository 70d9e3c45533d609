"""A whole frame's map of cancer probability, and the score of any needle on it. No torch."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.value_map import ValueMap
from trusviewer.inference.bags import NO_NEEDLE
from trusviewer.inference.card import HeatmapCard

MISSES_PICTURE = "the needle covers no part of the picture"
MISSES_GLAND = "the needle lies outside the gland's outline"
Plane = NDArray[np.bool_]
"""A mask with the frame's rows and columns."""


def sampled_region(
    needle: Needle | PaintedNeedle | None,
    gland: Plane | None,
    shape: tuple[int, int],
    spacing_mm: tuple[float, float],
    window: tuple[slice, slice],
) -> Plane:
    """The pixels of `window` that a score is the mean of: the needle's, within any gland."""
    if needle is None:
        raise TrusError(NO_NEEDLE)
    region = needle.mask(shape, spacing_mm)[window]
    if not region.any():
        raise TrusError(MISSES_PICTURE)
    if gland is not None and not (region := region & gland[window]).any():
        raise TrusError(MISSES_GLAND)
    return region


def cell_counts(region: Plane, cells: tuple[int, int]) -> NDArray[np.float32]:
    """How many of a region's pixels lie in each cell of a map that tiles the region's array."""
    rows, columns = (
        ((pixels + 0.5) * count / size).astype(np.intp)
        for pixels, count, size in zip(region.nonzero(), cells, region.shape, strict=True)
    )
    counts = np.bincount(rows * cells[1] + columns, minlength=math.prod(cells))
    return counts.reshape(cells).astype(np.float32)


@dataclass(frozen=True, eq=False)
class FrameHeatmap:
    cells: NDArray[np.float32]
    """Cancer probabilities as [row, column], in equal cells that tile `window`."""
    frame_shape: tuple[int, int]
    window: tuple[slice, slice]
    """The rows and columns that are mapped: all, but for the rest of a scanner's screen."""
    spacing_mm: tuple[float, float]
    clinical: Clinical
    """The PSA and age that the model was given. One that it does not use is None."""
    card: HeatmapCard
    time_index: int = 0
    features: NDArray[np.float32] | None = None
    """A few numbers for each cell, as [feature, row, column]. A study does not store them."""

    @property
    def values(self) -> NDArray[np.float32]:
        """The probability at each of the frame's pixels, as [row, column]; NaN outside `window`."""
        return self.value_map().on_frame(self.frame_shape)

    def value_map(self, within: Plane | None = None) -> ValueMap:
        """The map to draw. It is blank in the cells that hold no pixel of `within`."""
        cells, (rows, columns) = self.cells, self.window
        if within is not None:
            cells = np.where(cell_counts(within[self.window], cells.shape) > 0, cells, np.nan)
        box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
        return ValueMap("Cancer probability", "", cells, box, (0, 1))

    def score(
        self, needle: Needle | PaintedNeedle | None, gland: Plane | None = None
    ) -> "MapScore":
        """Score a needle by the map's mean in it, and within the gland if that is given."""
        region = sampled_region(needle, gland, self.frame_shape, self.spacing_mm, self.window)
        weights = cell_counts(region, self.cells.shape) / np.float64(region.sum())
        pooled = None
        if self.features is not None:
            pooled = (self.features * weights).sum(axis=(1, 2)).astype(np.float32)
        return MapScore(float((self.cells * weights).sum()), self, gland is not None, pooled)


@dataclass(frozen=True, eq=False)
class MapScore:
    """A core's score from a whole-frame map."""

    cancer_probability: float
    heatmap: FrameHeatmap
    within_gland: bool
    """Whether an outline of the gland limited the needle region."""
    pooled: NDArray[np.float32] | None = None
    """The mean of the heatmap's features in the region."""

    @property
    def card(self) -> HeatmapCard:
        return self.heatmap.card

    @property
    def map_name(self) -> str:
        return self.card.map_name

    @property
    def shows_relevancy(self) -> bool:
        return False

    @property
    def time_index(self) -> int:
        return self.heatmap.time_index
