"""The charts of training: a run's curves by epoch, and a comparison of methods."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np

from trusviewer.jobs.comparison import ComparisonTable
from trusviewer.jobs.results import Spread
from trusviewer.jobs.run import Event
from trusviewer.jobs.tables import HEADINGS, TESTED, MethodResult
from trusviewer.session.analysis.chart import (
    BLUE,
    COLOURS,
    ORANGE,
    SHAPES,
    Axis,
    Chart,
    Series,
    spanning,
)

_SCORES = {
    "dice": "Validation Dice",
    "training_dice": "Dice of a training image",
    "auroc": "Validation AUROC",
}


def _joined(points: Series) -> list[Series]:
    """The points, and a line through them."""
    return [replace(points, shape="", label=""), points]


def epoch_charts(epochs: Sequence[Event]) -> tuple[Chart, Chart]:
    """A run's losses, and its validation score."""

    def validated(name: str, label: str = "") -> Series:
        scored = [each for each in epochs if each["validation"].get(name) is not None]
        x = np.array([each["epoch"] for each in scored], float)
        y = np.array([each["validation"][name] for each in scored], float)
        return Series(x, y, BLUE, "square", label, dashed=True)

    x, y = (np.array([each[key] for each in epochs], float) for key in ("epoch", "loss"))
    training, validation = (
        Series(x, y, ORANGE, "circle", "training"),
        validated("loss", "validation"),
    )
    name = next((name for name in _SCORES if len(validated(name).x)), "")
    score, last = validated(name), epochs[-1]["epochs"] if epochs else 1
    ticks = [(float(epoch), str(epoch)) for epoch in range(0, last + 1, max(last // 5, 1))]
    across = Axis("Epoch", 0, 1.04 * last, ticks)
    losses, scores = spanning("", np.r_[training.y, validation.y]), spanning("", score.y)
    scores = replace(scores, low=max(scores.low, -0.005), high=min(scores.high, 1.005))
    return (
        Chart("loss", "Loss", across, losses, _joined(training) + _joined(validation)),
        Chart("score", _SCORES.get(name, "Validation"), across, scores, _joined(score)),
    )


def comparison_chart(table: ComparisonTable, rows: Sequence[MethodResult]) -> Chart:
    """Each tested figure's mean and interval. Methods run down the page, and a sweep across it.

    Unless every figure has an interval, the bars are standard deviations.
    """
    places, series = np.arange(len(rows), dtype=float), []
    names = [name for name in TESTED if any(name in row.figures for row in rows)]
    bounded = all(row.figures[n].interval for n in names for row in rows if n in row.figures)
    for name, colour, shape in zip(names, COLOURS, SHAPES, strict=False):
        spreads = [row.figures.get(name, Spread(nan, None)) for row in rows]
        means, deviations = np.array([(each.mean, each.sd or 0) for each in spreads]).T
        ends = np.c_[means - deviations, means + deviations, np.full(len(rows), nan)]
        if bounded:
            ends[:, :2] = [each.interval or (nan, nan) for each in spreads]
        points = Series(places, means, colour, shape, HEADINGS[name])
        series.append(Series(places.repeat(3), ends.ravel(), colour))
        series += _joined(points) if table.swept else [points]
    bars = "Mean and 95% interval" if bounded else "Mean ± standard deviation"
    values = spanning(bars, np.hstack([nan, *(each.y for each in series)]))
    ticks = [(float(place), row.label) for place, row in enumerate(rows)]
    title = f"{table.name} (simulated)" if any(row.simulated for row in rows) else table.name
    if table.swept:
        settings = Axis(table.swept, -0.5, len(rows) - 0.5, ticks)
        return Chart(table.name, title, settings, values, series, wide=True)
    methods = Axis("", len(rows) - 0.5, -0.5, ticks)
    turned = [replace(each, x=each.y, y=each.x) for each in series]
    return Chart(table.name, title, values, methods, turned, wide=True)
