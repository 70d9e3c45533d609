"""The charts of a gland model."""

import numpy as np

from trusviewer.evaluation.assessment import Measure
from trusviewer.evaluation.glands.assessment import (
    DICE,
    FAILED,
    VOLUME_ERROR,
    GlandAssessment,
    is_distance,
    over_cohort,
)
from trusviewer.metrics.outlines import WHOLE
from trusviewer.metrics.resampling import Numbers
from trusviewer.session.analysis import chart as charts
from trusviewer.session.analysis.chart import (
    COLOURS,
    SHAPES,
    Axis,
    Bars,
    Chart,
    Pick,
    Series,
    among,
)

_NUMBERED_BARS = 30


def _shown(measure: Measure, values: Numbers) -> Numbers:
    return 100 * values if measure.form.endswith("%") else values


def _axis(measure: Measure, values: Numbers, margin: float = 0.05) -> Axis:
    title = f"{measure.title}, %" if measure.form.endswith("%") else measure.title
    return charts.spanning(title, values, margin)


def _as_bad_as(
    assessment: GlandAssessment, measure: Measure, n: int, region: str, row: int
) -> Pick:
    badness = assessment.badness_by(measure, n, region)
    where = "" if region == WHOLE else f", {region}"
    label = f"{assessment.cohort.letter(n)}{measure.title}{where}: no. {row + 1} and worse"
    return among(label, badness >= badness[row], row, n)


def by_case(assessment: GlandAssessment, measure: Measure) -> Chart:
    """A bar for each case, worst first. A failure has no distance, so it is a full hollow bar."""
    badness = np.where(assessment.sample.counted, assessment.badness_by(measure), np.nan)
    rows = np.argsort(-badness, kind="stable")[: np.count_nonzero(~np.isnan(badness))]
    values = np.array(
        [_shown(measure, assessment.values(measure, n)[rows]) for n in assessment.models]
    )
    y, count = _axis(measure, np.r_[0, values.ravel()], 0.08), len(values)
    ticks = [(float(n), str(row + 1)) for n, row in enumerate(rows)]
    x = Axis(
        "Case number, worst first",
        -0.6,
        max(len(rows), 6) - 0.4,
        ticks[:: len(rows) // _NUMBERED_BARS + 1],
    )
    chart = Chart(f"cases-{measure.key}", f"{measure.title} by case", x, y, wide=True)
    chart.caption = "Each bar is one case, under its number in the table of results."
    places = np.arange(len(rows), dtype=float)
    full = np.c_[places - 0.5, places + 0.5, np.tile((y.low, y.high), (len(rows), 1))]
    for n in assessment.models:
        left, failed = places - 0.4 + 0.8 * n / count, assessment.failed(n)[rows]
        sides, letter = np.c_[left, left + 0.8 / count], assessment.cohort.letter(n)
        boxes = np.c_[sides, np.minimum(values[n], 0), np.maximum(values[n], 0)]
        chart.bars.append(Bars(boxes[~failed & np.isfinite(values[n])], COLOURS[n]))
        tops = np.where(failed, y.high - 0.04 * (y.high - y.low), values[n])
        chart.series.append(
            Series(sides.mean(axis=1), tops, COLOURS[n], SHAPES[n], letter[:1], rows=rows)
        )
        if failed.any():
            chart.bars.append(
                Bars(np.c_[sides, full[:, 2:]][failed], charts.RED, letter + FAILED, True)
            )
    chart.bars.append(
        Bars(full, None, pick=lambda n: _as_bad_as(assessment, measure, 0, WHOLE, int(rows[n])))
    )
    return chart


def by_third(assessment: GlandAssessment, measure: Measure) -> Chart:
    """For each third, the cases' points and the cohort's line. An infinite distance is a cross."""
    regions, count = assessment.regions, len(assessment.models)
    every = [assessment.values(measure, n, region) for region in regions for n in assessment.models]
    counted = np.array(every).reshape(-1, len(assessment.cohort))[:, assessment.sample.rows]
    y = _axis(measure, _shown(measure, counted), 0.2 if is_distance(measure) else 0.08)
    ticks = []
    for place, region in enumerate(regions):
        overall = (
            measure.text(assessment.estimate(measure, n, region))[0] for n in assessment.models
        )
        ticks.append((float(place), f"{region.capitalize()}: {' / '.join(overall)}"))
    x = Axis(over_cohort(measure).title, -0.5, max(len(regions), 1) - 0.5, ticks)
    chart = Chart(f"thirds-{measure.key}", f"{measure.title} along the gland", x, y, wide=True)
    chart.caption = "Each point is one case, and each line the cohort's value."
    for place, region in enumerate(regions):
        for n in assessment.models:
            middle = place + 0.4 * (n - (count - 1) / 2)
            chart.series += _strip(assessment, measure, n, region, middle, y)
    return chart


def _strip(
    assessment: GlandAssessment, measure: Measure, n: int, region: str, middle: float, y: Axis
) -> list[Series]:
    values = _shown(measure, assessment.values(measure, n, region))
    spread = middle + 0.28 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
    heights = np.minimum(values, y.high - 0.04 * (y.high - y.low))
    level = _shown(measure, np.full(2, assessment.estimate(measure, n, region).value))
    held, failed, letter = assessment.has(region), np.isinf(values), assessment.cohort.letter(n)

    def points(rows: np.ndarray, colour: tuple[int, int, int], shape: str, label: str) -> Series:
        def pick(at: int) -> Pick:
            return _as_bad_as(assessment, measure, n, region, int(rows[at]))

        name = label if region == WHOLE else ""
        return Series(spread[rows], heights[rows], colour, shape, name, pick=pick, rows=rows)

    strip = [
        Series(
            middle + np.array([-0.17, 0.17]), np.where(np.isinf(level), np.nan, level), charts.GREY
        ),
        points(np.flatnonzero(held & np.isfinite(values)), COLOURS[n], SHAPES[n], letter[:1]),
    ]
    if (rows := np.flatnonzero(held & failed)).size:
        strip.append(points(rows, charts.RED, "cross", letter + FAILED))
    return strip


def volumes(assessment: GlandAssessment) -> Chart:
    def pick(row: int) -> Pick:
        return _as_bad_as(assessment, VOLUME_ERROR, 0, WHOLE, row)

    pairs = [(assessment.cohort.letter(n), *assessment.volumes_ml(n)) for n in assessment.models]
    return charts.bland_altman("Predicted minus true, mL", pairs, pick)


def comparison(assessment: GlandAssessment) -> Chart:
    first, second = (assessment.values(DICE, n) for n in assessment.models)
    axis = charts.spanning(DICE.title, np.r_[first, second][np.tile(assessment.sample.counted, 2)])
    return charts.agreement(assessment, axis, first, second)
