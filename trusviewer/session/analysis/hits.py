"""What a click or a lasso on a chart selects, and which points are worth drawing."""

from collections.abc import Sequence

import numpy as np

from trusviewer.domain.shapes import Point
from trusviewer.evaluation.assessment import Assessment
from trusviewer.metrics.resampling import Flags, Rows
from trusviewer.session.analysis.chart import Chart, Pick, Series

_REACH_PIXELS = 14
_LINE_CELLS, _POINT_CELLS, _FEW = 400, 90, 1000


def clicked(chart: Chart, at: Point, pixel: Sequence[float]) -> Pick | None:
    """The nearest point within reach, or else the bar under the click."""
    best, reach = None, float(_REACH_PIXELS)
    # A marker is drawn over a line, and so is nearer.
    for series in sorted(chart.series, key=lambda each: bool(each.shape)):
        if series.pick and len(series.x):
            away = np.hypot((series.x - at[0]) / pixel[0], (series.y - at[1]) / pixel[1])
            nearest = int(np.nan_to_num(away, nan=np.inf).argmin())
            if (gap := away[nearest] - (4 if series.shape else 0)) <= reach:
                best, reach = (series.pick, nearest), gap
    for bars in chart.bars if best is None else ():
        left, right, low, high = bars.boxes.T
        under = (left <= at[0]) & (at[0] <= right) & (low <= at[1]) & (at[1] <= high)
        if bars.pick and under.any():
            best = bars.pick, int(under.argmax())
    return best[0](best[1]) if best else None


def lassoed(chart: Chart, corners: Sequence[Point]) -> Pick | None:
    """Select every case inside a lasso, even one whose point is hidden under another."""
    caught = [
        series.rows[_inside(series, corners)] for series in chart.series if series.rows is not None
    ]
    if not any(map(len, caught)):
        return None
    rows = np.concatenate(caught)

    def rule(assessment: Assessment) -> Flags:
        flags = np.zeros(len(assessment.cohort), bool)
        flags[rows] = True
        return flags & assessment.sample.counted

    return Pick("Lasso", rule)


def _inside(series: Series, corners: Sequence[Point]) -> Flags:
    """Which points lie in a polygon, by counting the edges that a ray to the right crosses."""
    x, y, inside = series.x, series.y, np.zeros(len(series.x), bool)
    for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], corners[0]], strict=True):
        level = np.flatnonzero((y0 > y) != (y1 > y))
        if len(level):
            inside[level] ^= x[level] < x0 + (y[level] - y0) * (x1 - x0) / (y1 - y0)
    return inside


def places_of(chart: Chart, row: int | None) -> list[Point]:
    """Where a case is drawn."""
    return [
        (float(series.x[n]), float(series.y[n]))
        for series in chart.series
        if series.rows is not None and row is not None
        for n in np.flatnonzero(series.rows == row)
    ]


def distinct(chart: Chart, series: Series) -> Rows:
    """Of very many points, one for each place that the eye can tell apart."""
    if len(series.x) < _FEW:
        return np.flatnonzero(np.isfinite(series.x + series.y) | (not series.shape))
    count = _POINT_CELLS if series.shape else _LINE_CELLS
    across, down = (
        (count * (np.nan_to_num(values) - axis.low) / (axis.high - axis.low))
        .astype(np.intp)
        .clip(0, count)
        for values, axis in ((series.x, chart.x), (series.y, chart.y))
    )
    cells = across * (count + 1) + down
    if not series.shape:
        return np.flatnonzero(np.r_[True, np.diff(cells[:-1]) != 0, True])
    owners = np.full((count + 1) ** 2, -1)
    owners[cells] = np.arange(len(cells))
    return owners[owners >= 0]
