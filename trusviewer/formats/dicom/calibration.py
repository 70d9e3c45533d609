"""The scale of a 2D DICOM picture."""

import math
from collections.abc import Sequence

import numpy as np
from pydicom.dataset import Dataset

from trusviewer.domain.frame import Region
from trusviewer.domain.geometry import MAX_FIELD_MM, SpacingSource
from trusviewer.formats.dicom.header import functional
from trusviewer.formats.dicom.screen import TRACES, TWO_D, is_resized, regions_of

Spacing2 = tuple[float, float]
Calibration = tuple[Spacing2 | None, SpacingSource, tuple[Region, ...]]
"""A picture's (across, down) spacing in mm, its source, and the regions if their scales differ."""
_CENTIMETRES = 3


def calibrate_frames(frames: Sequence[tuple[Dataset, int]]) -> Calibration:
    """Return the calibration that all the frames share. Each frame is (header, index in it)."""
    first = calibrate(*frames[0])
    for header, index in frames[1:]:
        if header is frames[0][0] and "PerFrameFunctionalGroupsSequence" not in header:
            continue
        spacing = calibrate(header, index)[0]
        if spacing != first[0] and not np.allclose(spacing or 0, first[0] or 0, rtol=1e-3):
            return None, SpacingSource.PER_FRAME, ()
    return first


def calibrate(header: Dataset, frame: int = 0) -> Calibration:
    regions, stated = _regions(header), pixel_spacing(header, frame)
    stated = None if stated == (1, 1) and regions else stated
    if regions and is_resized(header):
        return None, SpacingSource.STALE, ()
    if regions and not all(
        np.allclose(r.spacing_mm, regions[0].spacing_mm, rtol=1e-3) for r in regions
    ):
        return None, SpacingSource.PER_REGION, regions
    spacing = regions[0].spacing_mm if regions else stated
    if spacing is None or (not regions and _holds_only_traces(header)):
        return None, SpacingSource.MISSING, ()
    if stated and not np.allclose(spacing, stated, rtol=0.01):
        return None, SpacingSource.CONTRADICTORY, ()
    too_wide = max(spacing[0] * header.Columns, spacing[1] * header.Rows) > MAX_FIELD_MM
    if too_wide or (stated == (1, 1) and "ImagePositionPatient" not in header):
        return None, SpacingSource.PLACEHOLDER, ()
    return spacing, SpacingSource.REGIONS if regions else SpacingSource.PIXEL_SPACING, ()


def pixel_spacing(header: Dataset, frame: int = 0) -> Spacing2 | None:
    """Return Pixel Spacing as (across, down) in mm. DICOM stores it the other way round."""
    stated = np.ravel(functional(header, frame, "PixelMeasuresSequence", "PixelSpacing") or [])
    return _positive(float(stated[1]), float(stated[0])) if len(stated) == 2 else None


def pixel_aspect(header: Dataset) -> float:
    stated = np.ravel(header.get("PixelAspectRatio") or [])
    sides = _positive(float(stated[0]), float(stated[1])) if len(stated) == 2 else None
    return sides[0] / sides[1] if sides else 1.0


def _regions(header: Dataset) -> tuple[Region, ...]:
    """Return the 2D regions that are in centimetres on both axes, which leaves out traces."""
    regions = []
    for item, box in regions_of(header):
        units = item.get("PhysicalUnitsXDirection"), item.get("PhysicalUnitsYDirection")
        spacing = _positive(*(abs(item.get(f"PhysicalDelta{axis}") or 0) * 10 for axis in "XY"))
        if item.RegionSpatialFormat == TWO_D and set(units) == {_CENTIMETRES} and spacing:
            regions.append(Region(box, spacing))
    return tuple(regions)


def _holds_only_traces(header: Dataset) -> bool:
    formats = {item.RegionSpatialFormat for item, _ in regions_of(header)}
    return TWO_D not in formats and bool(formats & TRACES)


def _positive(first: float, second: float) -> Spacing2 | None:
    return (first, second) if 0 < first < math.inf and 0 < second < math.inf else None
