"""A 2D ultrasound image, or several in time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import hypot
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.dicom_origin import DicomOrigin
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.domain.needle import Needle, PaintedNeedle, scanner_guide
from trusviewer.domain.rf_settings import RfSettings
from trusviewer.domain.screen import Box, Point, ScreenLayout, holds

MICRO_SHAPE = (2504, 512)
"""Rows and columns of the micro-ultrasound frame that TRUSformer was designed for."""
MICRO_SPACING_MM = (46.08 / 512, 28 / 2504)
MICRO_BMODE_COLUMNS, MICRO_BMODE_PIXEL_MM = 1372, 0.033586
"""The width and the pixel size of the ExactVu scanner's B-mode pictures."""


MAX_GAP_DEG = 10.0
"""The widest angle between a sweep's frames that is interpolated, unless all are that wide."""
_MIN_SWEEP_FRAMES = 5


def fills_range(angles_deg: ArrayLike) -> bool:
    """Whether angles fill their range, as a sweep's do and those of biopsy frames do not."""
    gaps = np.diff(np.unique(np.unwrap(np.asarray(angles_deg), period=360)))
    if len(gaps) + 1 < _MIN_SWEEP_FRAMES or gaps.sum() < MAX_GAP_DEG:
        return False
    return bool(gaps[gaps <= MAX_GAP_DEG].sum() >= gaps.sum() / 2 or np.ptp(gaps) < 0.01)


def may_be_radians(angles: ArrayLike) -> bool:
    """Whether many angles span too little for a sweep in degrees, and enough for one in radians."""
    values = np.unique(np.asarray(angles, float))
    return bool(len(values) >= 20 and abs(values).max() <= 2 * np.pi and np.ptp(values) > 0.5)


class LazyPictures:
    """Pictures in time that are read or decoded only when asked for."""

    def __init__(self, count: int, load: Callable[[int], NDArray[Any]]) -> None:
        self._count, self._load = count, lru_cache(maxsize=2)(load)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self._load(range(self._count)[index])


@dataclass(frozen=True)
class Region:
    """A part of a picture that has its own calibration."""

    box: Box
    spacing_mm: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: NDArray[Any] | LazyPictures
    """A [row, column] or [row, column, RGB] array for each time. In RF, row 0 is at the probe."""
    spacing_mm: tuple[float, float] | None
    """A pixel's width (between columns) and height (between rows). None if uncalibrated."""
    spacing_source: SpacingSource
    is_rf: bool = False
    simulated: bool = False
    needle: Needle | PaintedNeedle | None = None
    """The needle that the file gives. `needle_region` falls back on the scanner's guide."""
    depth_first: bool = False
    """Whether the file's first (fastest) axis is depth, where it is usually the lateral one."""
    placement: Grid | None = None
    """The file's own grid, where its format has one."""
    regions: tuple[Region, ...] = ()
    """The separately calibrated regions, given only if their scales differ (no `spacing_mm`)."""
    pixel_aspect: float = 1.0
    """A pixel's height over its width, for a picture with no calibration."""
    interval_ms: float | None = None
    layout: ScreenLayout = field(default_factory=ScreenLayout)
    from_iq: bool = False
    """Whether the pictures are the envelope of IQ samples, from which no RF could be made."""
    rf_settings: RfSettings | None = None
    quantity: str = ""
    """For a saved map of values: their name and units. Its blank pixels are NaN."""
    slice_grid: Grid | None = None
    """The grid to use if the frames are read as slices, where the header gives their distance."""
    dicom_frames: tuple[tuple[str, int], ...] = ()
    """For each picture of a DICOM file, its SOP Instance UID and its frame there, from 0."""
    angle_deg: float | None = None
    """The probe's roll when a still, or a cine's last picture, was taken."""
    positions: tuple[float, ...] = ()
    """For each picture of a sweep, the angle or position that its header gives."""
    positions_are_degrees: bool = False
    lacks_angles: bool = False
    """Whether it is an HDF5 sweep beside which no file of angles was found."""
    picture_names: tuple[str, ...] = ()
    """For pictures that each have a file of their own, its name without the ending."""
    picture_numbers: tuple[int, ...] = ()
    """For pictures that each have a DICOM file of their own, its instance number."""
    clinical: Clinical = field(default_factory=Clinical)
    """The patient's PSA and age, for a model that asks for them. No image file holds them."""
    dicom_origin: DicomOrigin | None = None

    @property
    def is_fan(self) -> bool:
        """Whether the file itself says that the pictures are a sweep, with an angle for each."""
        return self.positions_are_degrees and fills_range(self.positions)

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns in one picture."""
        rows, columns = self.pixels[0].shape[:2]
        return rows, columns

    @property
    def step(self) -> tuple[float, float]:
        """A pixel's drawn width and height: millimetres if calibrated, else pixel widths."""
        if self.spacing_mm is None and self.is_rf:  # At one to one, RF is a thin strip.
            return 1.0, min(0.75 * self.shape[1] / self.shape[0], 1)
        return self.spacing_mm or (1.0, self.pixel_aspect)

    @property
    def extent(self) -> tuple[float, float]:
        """The picture's width and depth, in the units of `step`."""
        return self.shape[1] * self.step[0], self.shape[0] * self.step[1]

    @cached_property
    def needle_region(self) -> Needle | PaintedNeedle | None:
        """The file's needle or, for 46 x 28 mm RF without one, the scanner's fixed guide."""
        fits = self.is_rf and self.spacing_mm and np.allclose(self.extent, (46.08, 28), atol=0.5)
        return self.needle or (scanner_guide() if fits else None)

    @property
    def grid(self) -> Grid:
        """The frame as a grid in file order, with time as the third axis."""
        (height, width), (first, second) = self.shape, self.spacing_mm or (1.0, 1.0)
        if self.depth_first:
            width, height, first, second = height, width, second, first
        placed = self.placement or Grid((1, 1, 1), (first, second, 1.0))
        return Grid(
            (width, height, len(self.pixels)),
            (first, second, placed.step_xyz[2]) if self.spacing_mm else placed.step_xyz,
            placed.origin_lps,
            placed.axes_lps,
            self.spacing_source,
            self.placement.orientation_source if self.placement else OrientationSource.MISSING,
            placed.forms,
        )

    @property
    def scaled_regions(self) -> tuple[Region, ...]:
        """The calibrated regions. Empty if one scale covers the whole picture, or there is none."""
        if self.spacing_mm and self.spacing_source is SpacingSource.REGIONS:
            return tuple(Region(box, self.spacing_mm) for box in self.layout.tissue)
        return self.regions

    def distance_mm(self, start: Point, end: Point) -> float | None:
        """Measure between two (column, row) points. None unless one calibration covers both."""
        if self.layout.on_trace(start) or self.layout.on_trace(end):
            return None
        spacing = self.spacing_mm
        if regions := self.scaled_regions:
            spacings = {r.spacing_mm for r in regions if holds(r.box, start) and holds(r.box, end)}
            spacing = spacings.pop() if len(spacings) == 1 else None
        return spacing and hypot((end[0] - start[0]) * spacing[0], (end[1] - start[1]) * spacing[1])
