"""TRUSformer's grid of regions of interest (ROIs) on an RF frame."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import HOW_TO_CALIBRATE
from trusviewer.domain.needle import Needle, PaintedNeedle

ROI_CELLS = 5
MIN_COVERAGE = 0.6
POSITION_TABLE = (28, 46)
"""The rows and columns of cells for which TRUSformer has a position embedding."""
Positions = NDArray[np.int64]
"""Rows of (row, column): the top-left cell of each ROI."""


@dataclass(frozen=True)
class RoiGrid:
    """A frame divided into cells of about 1 mm, in whole samples. An ROI is 5 x 5 cells.

    Spare rows are dropped at the deep edge, and spare columns at the start.
    """

    frame_shape: tuple[int, int]
    spacing_mm: tuple[float, float]

    @classmethod
    def of(cls, frame: Frame) -> Self:
        if frame.spacing_mm is None:
            raise TrusError(f"{frame.spacing_source}; {HOW_TO_CALIBRATE}")
        if max(frame.spacing_mm) > 1:
            raise TrusError("its samples are over 1 mm apart, too coarse for 1 mm cells")
        return cls(frame.shape, frame.spacing_mm)

    @property
    def cell_shape(self) -> tuple[int, int]:
        # Headers hold single precision, where 1 / 0.1 falls just short of 10.
        across, down = (int(1 / step + 1e-4) for step in self.spacing_mm)
        return down, across

    @property
    def cells(self) -> tuple[int, int]:
        return self.frame_shape[0] // self.cell_shape[0], self.frame_shape[1] // self.cell_shape[1]

    @property
    def first_column(self) -> int:
        return self.frame_shape[1] % self.cell_shape[1]

    def coverage(self, mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The fraction of every candidate ROI that a frame-sized mask covers."""
        (rows, columns), (height, width) = self.cells, self.cell_shape
        if min(rows, columns) < ROI_CELLS:
            return np.zeros((0, 0))
        by_cell = mask[: rows * height, self.first_column :].reshape(rows, height, columns, width)
        cells = by_cell.sum(axis=1).sum(axis=2) / (height * width)
        return np.asarray(sliding_window_view(cells, (ROI_CELLS, ROI_CELLS)).mean(axis=(2, 3)))

    def along(
        self, needle: Needle | PaintedNeedle, min_coverage: float = MIN_COVERAGE
    ) -> Positions:
        """Return the ROIs that the needle covers by at least `min_coverage`, row by row."""
        mask = needle.mask(self.frame_shape, self.spacing_mm)
        return np.argwhere(self.coverage(mask) >= min_coverage).astype(np.int64)

    def window(self, row: int, column: int) -> tuple[slice, slice]:
        """Return the (rows, columns) slices of the samples in the ROI that starts at this cell."""
        height, width = self.cell_shape
        top, left = row * height, self.first_column + column * width
        return slice(top, top + ROI_CELLS * height), slice(left, left + ROI_CELLS * width)

    def cut(self, samples: NDArray[Any], positions: Positions) -> NDArray[np.float32]:
        """The ROIs' samples, indexed [roi, row, column]."""
        return np.stack([samples[self.window(*place)] for place in positions], dtype=np.float32)

    def box_mm(self, row: int, column: int) -> tuple[float, float, float, float]:
        """Return an ROI's left, top, width and height in mm. Cells are not exactly 1 mm."""
        (rows, columns), (across, down) = self.window(row, column), self.spacing_mm
        width, height = columns.stop - columns.start, rows.stop - rows.start
        return columns.start * across, rows.start * down, width * across, height * down

    def cell_means(self, positions: Positions, values: NDArray[Any]) -> NDArray[np.float64]:
        """For each cell, the mean value of the ROIs that cover it; NaN where none does."""
        total, count = np.zeros(self.cells), np.zeros(self.cells)
        for (row, column), value in zip(positions, values, strict=True):
            total[row : row + ROI_CELLS, column : column + ROI_CELLS] += value
            count[row : row + ROI_CELLS, column : column + ROI_CELLS] += 1
        return total / np.where(count > 0, count, np.nan)

    def roi_at(self, positions: Positions, x_mm: float, z_mm: float) -> int | None:
        """Of the ROIs that hold a point, the index of the one whose centre is nearest."""
        if not len(positions):
            return None
        boxes = np.array([self.box_mm(*place) for place in positions])
        offsets = abs(boxes[:, :2] + boxes[:, 2:] / 2 - (x_mm, z_mm))
        holds = (offsets <= boxes[:, 2:] / 2).all(axis=1)
        if not holds.any():
            return None
        return int(np.where(holds, np.hypot(*offsets.T), np.inf).argmin())
