"""A chart as plain data, so that the window and a saved figure show the same thing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trusviewer.evaluation.assessment import DISAGREE, Assessment
from trusviewer.evaluation.cohort import LETTERS
from trusviewer.metrics.reliability import BlandAltman
from trusviewer.metrics.resampling import Flags, Numbers, Rows
from trusviewer.render.scene_description import Colour

# Okabe and Ito's colours. A shape, a dash or a fill always says the same as the colour.
BLUE, ORANGE, GREEN, RED = (86, 180, 233), (230, 159, 0), (0, 158, 115), (213, 94, 0)
PINK, NAVY, OLIVE, GREY = (204, 121, 167), (0, 114, 178), (190, 180, 40), (140, 146, 156)
COLOURS = (BLUE, ORANGE, GREEN, RED, PINK, NAVY, OLIVE)
SHAPES = ("circle", "triangle", "square", "diamond", "plus", "cross", "wedge", "star")
Rule = Callable[[Any], Flags]


@dataclass(frozen=True)
class Pick:
    """What a click selects. The rule is asked of each new assessment, so it follows a slider."""

    label: str
    rule: Rule
    row: int | None = None
    """The case to open. If None, the first selected case opens."""
    which: int = 0
    """The model whose worst cases come first."""


def subset(name: str, row: int | None = None) -> Pick:
    def rule(assessment: Assessment) -> Flags:
        return assessment.subsets.get(name, np.zeros(len(assessment.cohort), bool))

    return Pick(name, rule, row, int(name.startswith(f"{LETTERS[1]}: ")))


def among(label: str, flags: Flags, row: int | None = None, which: int = 0) -> Pick:
    """Select the flagged cases that count in the assessment."""
    return Pick(label, lambda assessment: flags & assessment.sample.counted, row, which)


@dataclass(frozen=True, eq=False)
class Series:
    x: Numbers
    y: Numbers
    colour: Colour
    shape: str = ""
    """One of SHAPES for points; empty for a line, which NaN breaks."""
    label: str = ""
    dashed: bool = False
    pick: Callable[[int], Pick] | None = None
    rows: Rows | None = None
    """Each point's row in the cohort, if each point is one case."""


@dataclass(frozen=True, eq=False)
class Bars:
    boxes: Numbers
    """Rows of left, right, low and high."""
    colour: Colour | None
    """With no colour, the bars are not drawn and only take clicks."""
    label: str = ""
    hollow: bool = False
    pick: Callable[[int], Pick] | None = None


@dataclass(frozen=True)
class Axis:
    title: str
    low: float = -0.02
    high: float = 1.02
    ticks: Sequence[tuple[float, str]] | None = None


@dataclass
class Chart:
    name: str
    """The chart's file name, without an ending."""
    title: str
    x: Axis
    y: Axis
    series: list[Series] = field(default_factory=list)
    bars: list[Bars] = field(default_factory=list)
    notes: list[tuple[float, float, str]] = field(default_factory=list)
    """Labels, each as its left end's x and y, and its text."""
    wide: bool = False
    caption: str = ""
    """What its marks mean. It is saved beside the figure."""


def spanning(title: str, values: Numbers, margin: float = 0.05) -> Axis:
    held = values[np.isfinite(values)]
    low, high = (float(held.min()), float(held.max())) if held.size else (0.0, 1.0)
    room = margin * (high - low) or 0.05
    return Axis(title, low - room, high + room)


def diagonal(low: float = 0, high: float = 1) -> Series:
    return Series(np.array([low, high]), np.array([low, high]), GREY, dashed=True)


def cases(
    x: Numbers, y: Numbers, assessment: Assessment, pick: Pick, colour: Colour, shape: str
) -> Series:
    """One point for each case. A click selects what `pick` does, and opens that case."""
    rows = np.flatnonzero(pick.rule(assessment) & np.isfinite(x) & np.isfinite(y))

    def opening(n: int) -> Pick:
        return replace(pick, row=int(rows[n]))

    return Series(x[rows], y[rows], colour, shape, pick.label, pick=opening, rows=rows)


def agreement(assessment: Assessment, axis: Axis, first: Numbers, second: Numbers) -> Chart:
    """One model's value for each case against the other's."""
    titles = (Axis(f"{letter}: {axis.title}", axis.low, axis.high) for letter in "AB")
    chart = Chart("comparison", "Each case", next(titles), next(titles))
    chart.caption = "Each point is one case, as model A and model B have it."

    agreeing = Pick("The models agree", lambda each: each.sample.counted & ~each.disagreeing)
    chart.series += [
        diagonal(axis.low, axis.high),
        cases(first, second, assessment, agreeing, GREY, "circle"),
        cases(first, second, assessment, subset(DISAGREE), RED, "diamond"),
    ]
    return chart


def bland_altman(
    title: str,
    volumes_ml: Sequence[tuple[str, Numbers, Numbers]],
    pick: Callable[[int], Pick] | None = None,
) -> Chart:
    """For each named pair of volumes: the second minus the first, against their mean.

    The solid line is the bias, and the dashed ones are the 95% limits of agreement.
    """
    means = [(first + second) / 2 for _, first, second in volumes_ml]
    changes = [second - first for _, first, second in volumes_ml]
    fits = [BlandAltman.of(each) for each in changes]
    x = spanning("Mean of the two volumes, mL", np.concatenate(means))
    y = spanning(title, np.r_[0, *changes, *(fit.limits for fit in fits)], 0.1)
    chart = Chart("volumes", "Bland-Altman", x, y, wide=True)
    chart.caption = (
        "Each point is one gland. The solid line is the bias, and the dashed lines are the 95% "
        "limits of agreement."
    )
    for n, fit in enumerate(fits):
        across, label = np.array([x.low, x.high]), volumes_ml[n][0] + fit.text("mL")
        if fit.count:
            chart.series.append(Series(across, np.full(2, fit.bias), COLOURS[n], label=label))
        chart.series += [Series(across, np.full(2, v), COLOURS[n], dashed=True) for v in fit.limits]
        rows = np.arange(len(means[n]))
        chart.series.append(
            Series(means[n], changes[n], COLOURS[n], SHAPES[n], pick=pick, rows=rows)
        )
    return chart
