"""The charts of a core classifier."""

from functools import partial

import numpy as np

from trusviewer.evaluation.assessment import Measure
from trusviewer.evaluation.columns import UNKNOWN, number_text
from trusviewer.evaluation.cores.assessment import (
    AUROC,
    BINS,
    OUTCOMES,
    PRECISION,
    CoreAssessment,
    Group,
)
from trusviewer.evaluation.cores.embedding import Embedding
from trusviewer.metrics.resampling import Estimate, quotient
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
    subset,
)

_FEW = 20
"""A calibration point of fewer cores than this says how many it has."""
COLOURINGS = ("error", "grade", "centre")
_OUTCOME_LOOKS = {
    0: (charts.GREY, "circle"),
    3: (charts.GREEN, "square"),
    1: (charts.BLUE, "triangle"),
    2: (charts.RED, "diamond"),
}
"""Errors are drawn last, so that nothing hides them."""


def curves(assessment: CoreAssessment) -> list[Chart]:
    """ROC, precision-recall and calibration. A square marks the threshold."""
    sample = assessment.sample
    roc = Chart("roc", "ROC", Axis("1 - specificity"), Axis("Sensitivity"))
    recall = Chart("precision-recall", "Precision-recall", Axis("Sensitivity"), Axis("Precision"))
    calibration = Chart("calibration", "Calibration", Axis("Mean score"), Axis("Cancer rate"))
    roc.caption = recall.caption = (
        "The square marks the threshold, and the thin dashed line chance."
    )
    calibration.caption = (
        f"Cores in {BINS} bins of score. Cancer means grade group 2 or higher. The diagonal is "
        "perfect calibration."
    )
    calibration.series.append(charts.diagonal())
    if np.isnan(sample.rankings[0].areas[0]):
        roc.notes = recall.notes = [(0.05, 0.5, "Needs both classes")]
    else:
        chance = np.full(2, sample.truth.mean())
        roc.series.append(charts.diagonal())
        recall.series.append(Series(np.arange(2.0), chance, charts.GREY, dashed=True))
    for n in assessment.models:
        calibration.series += _calibration(assessment, n)
        if not roc.notes:
            _add_curves(assessment, n, roc, recall)
    if not assessment.compares:
        bins, _, share = sample.calibrations[0]
        calibration.notes = _small_counts(np.bincount(bins).tolist(), share.tolist())
    return [roc, recall, calibration]


def _small_counts(counts: list[int], shares: list[float]) -> list[tuple[float, float, str]]:
    """Labels for the calibration points of few cores. Each keeps to its own bin's width.

    Two neighbours are never level, where their digits would read as one number.
    """
    notes: list[tuple[float, float, str]] = []
    for number, count in enumerate(counts):
        if 0 < count < _FEW:
            x = (number + 0.2) / BINS
            heights = [shares[number] + rise for rise in (0.07, -0.07, 0.16, -0.16, 0.25, -0.25)]
            taken = [y for left, y, _ in notes if x - left < 1.5 / BINS]
            free = (y for y in heights if 0 < y < 1 and all(abs(y - each) > 0.08 for each in taken))
            notes.append((x, next(free), str(count)))
    return notes


def _give_area(chart: Chart, measure: Measure, letter: str, area: Estimate) -> str:
    """Add the area under a curve to its caption, and return it in short for the legend."""
    value, interval = measure.text(area)
    short = f"{measure.title} {value}"
    chart.caption += f" {letter}{short}" + (f" (95% interval {interval})." if interval else ".")
    return short


def _add_curves(assessment: CoreAssessment, which: int, roc: Chart, recall: Chart) -> None:
    alarms, found, precision = assessment.sample.rankings[which].curves
    letter, colour, areas = assessment.cohort.letter(which), COLOURS[which], assessment.areas(which)
    line = partial(Series, colour=colour, label=letter[:1], dashed=bool(which))
    step = partial(_scoring_at_least, assessment, which)
    roc.series.append(
        line(
            np.r_[0, alarms],
            np.r_[0, found],
            label=letter + _give_area(roc, AUROC, letter, areas[0]),
            pick=lambda n: step(max(n - 1, 0)),
        )
    )
    _give_area(recall, PRECISION, letter, areas[1])
    across = np.r_[0, found].repeat(2)[1:-1]  # As steps, whose area is the average precision.
    recall.series.append(line(across, precision.repeat(2), pick=lambda n: step(n // 2)))

    def called(_: int) -> Pick:
        return _scoring(assessment, which, assessment.thresholds[which], None)

    tn, fp, fn, tp = np.array(assessment.confusion(which))[:, None]
    mark = partial(Series, colour=colour, shape="square", pick=called)
    roc.series.append(mark(fp / (fp + tn), tp / (tp + fn)))
    recall.series.append(mark(tp / (tp + fn), quotient(tp, tp + fp)))


def _scoring(assessment: CoreAssessment, which: int, least: float, row: int | None) -> Pick:
    label = f"{assessment.cohort.letter(which)}Score of {least:.3f} or more"
    return among(label, assessment.cohort.scores[which] >= least, row)


def _scoring_at_least(assessment: CoreAssessment, which: int, step: int) -> Pick:
    ranking = assessment.sample.rankings[which]
    row = int(assessment.sample.rows[ranking.order[ranking.steps[step]]])
    return _scoring(assessment, which, assessment.cohort.scores[which, row], row)


def _calibration(assessment: CoreAssessment, which: int) -> list[Series]:
    sample, letter = assessment.sample, assessment.cohort.letter(which)
    bins, score, share = sample.calibrations[which]
    held = np.flatnonzero(~np.isnan(score))

    def pick(n: int) -> Pick:
        flags, low = np.zeros(len(assessment.cohort), bool), held[n] / BINS
        flags[sample.rows[bins == held[n]]] = True
        return among(f"{letter}Score from {low:.1f} to {low + 1 / BINS:.1f}", flags)

    series = partial(Series, score[held], share[held], COLOURS[which])
    return [series(dashed=bool(which)), series(SHAPES[which], letter[:1], pick=pick)]


def _group_words(group: Group) -> str:
    facts = group.summary()
    words = f"{group.outcomes[1] + group.outcomes[2]:,} of {facts['cores']:,} wrong"
    for key, title in (("auroc", "AUROC"), ("sensitivity", "sens."), ("specificity", "spec.")):
        words += "" if facts[key] is None else f"   {title} {number_text(facts[key], '.2f')}"
    return words


def breakdown(assessment: CoreAssessment, factor: str) -> Chart:
    """For each group and model, a bar for the share of cores that were called wrongly."""
    column, count = assessment.cohort.factors[factor], len(assessment.models)
    by_model = [assessment.breakdown(factor, n) for n in assessment.models]
    groups = [each for pair in zip(*by_model, strict=True) for each in pair]
    slots = np.arange(len(groups))
    middles = -(slots // count + (slots % count - (count - 1) / 2) * 0.9 / count)
    low, high = middles - 0.33 / count, middles + 0.33 / count
    counts = np.array([group.outcomes for group in groups]).reshape(-1, 4)
    _, alarms, missed, _ = (100 * counts / counts.sum(axis=1, keepdims=True)).T
    ends = 100 * np.array([g.error_rate.interval or (np.nan,) * 2 for g in groups]).reshape(-1, 2)
    top = min(20 * (np.nanmax([0, *(missed + alarms), *ends[:, 1]]) // 20 + 1), 100)

    def pick(slot: int) -> Pick:
        return among(
            f"{column.title}: {groups[slot].name}",
            column.values == groups[slot].place,
            which=slot % count,
        )

    zero, gaps = np.zeros(len(groups)), np.full(len(groups), np.nan)
    steps = np.linspace(0, top, 5).tolist()
    names = [(-float(n), group.name) for n, group in enumerate(by_model[0])]
    chart = Chart(
        f"by-{factor}",
        f"Errors by {factor}",
        Axis(
            "Cores called wrongly, with 95% interval", 0, 2.1 * top, [(x, f"{x:g}%") for x in steps]
        ),
        Axis("", 0.4 - max(len(names), 4), 0.6, names),
        [Series(np.c_[ends, gaps].ravel(), middles.repeat(3), charts.GREY)],
        wide=True,
        caption="The percentage of each group's cores that were called wrongly, by kind of error.",
    )
    chart.bars = [
        Bars(np.c_[zero, missed, low, high], charts.RED, OUTCOMES[2]),
        Bars(np.c_[missed, missed + alarms, low, high], charts.BLUE, OUTCOMES[1], hollow=True),
        Bars(np.c_[zero, zero + 2.1 * top, low - 0.1 / count, high + 0.1 / count], None, pick=pick),
    ]
    chart.notes = [
        (1.03 * top, middles[slot], assessment.cohort.letter(slot % count) + _group_words(group))
        for slot, group in enumerate(groups)
    ]
    return chart


def features(assessment: CoreAssessment, embedding: Embedding, colouring: str) -> Chart:
    x, y = embedding.points.T
    axes = [charts.spanning(f"{embedding.method} {n + 1}", each) for n, each in enumerate((x, y))]
    letter = assessment.cohort.letter(embedding.which)
    title = f"{letter}{embedding.method} of pooled features, by {colouring}"
    chart = Chart(f"features-by-{colouring}", title, axes[0], axes[1], wide=True)
    chart.caption = "Each point is one core. Cores that the model sees as alike lie close together."
    if colouring == "error":
        looks = [
            (subset(letter + OUTCOMES[place]), *look) for place, look in _OUTCOME_LOOKS.items()
        ]
    else:
        column = assessment.cohort.factors[colouring]
        looks = [
            (
                among(name or UNKNOWN, column.values == n),
                COLOURS[n % len(COLOURS)],
                SHAPES[n % len(SHAPES)],
            )
            for n, name in enumerate(column.labels or ())
        ]
    every = (charts.cases(x, y, assessment, *look) for look in looks)
    chart.series = [series for series in every if len(series.x)]
    return chart


def comparison(assessment: CoreAssessment) -> Chart:
    return charts.agreement(assessment, Axis("score"), *assessment.cohort.scores)
