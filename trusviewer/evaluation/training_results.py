"""The intervals of a training's test figures."""

import math
from collections.abc import Sequence

from trusviewer.inference.card import Card
from trusviewer.inference.verdicts import INTERVAL_ENDINGS, SCORE_RANGE
from trusviewer.metrics.intervals import Cases, Interval, classifier_intervals, mean_interval


def intervals_of(models: Sequence[Cases], card: Card) -> dict[str, Interval]:
    """By figure, the 95% interval of its mean over these models. `card` is any one of theirs."""
    if not any("cancer_probability" in case for cases in models for case in cases.values()):
        return _outline_intervals(models)
    threshold = getattr(card, "threshold", 0.5)
    chosen = [{key: case for key, case in each.items() if case.get("filtered")} for each in models]
    filtered = classifier_intervals(chosen, threshold)
    return classifier_intervals(models, threshold) | {
        f"filtered_{name}": interval for name, interval in filtered.items()
    }


def _outline_intervals(models: Sequence[Cases]) -> dict[str, Interval]:
    intervals = {}
    for site in dict.fromkeys(_site(key) for cases in models for key in cases):
        here = [{key: case for key, case in each.items() if _site(key) == site} for each in models]
        for name, most in (("dice_before", 1), ("dice", 1), ("hd95_mm", math.inf)):
            if interval := mean_interval(here, name, most):
                intervals[site + name] = interval
    return intervals


def _site(case_id: str) -> str:
    """An adapted model's cases from earlier sites have that site and `_` before their ids."""
    return case_id[: case_id.rfind("_") + 1]


def card_figures(cases: Cases, card: Card) -> dict[str, float | None]:
    """What a card records beside its test figures: their intervals, and the range of its scores."""
    figures: dict[str, float | None] = {
        name + ending: end
        for name, interval in intervals_of([cases], card).items()
        for ending, end in zip(INTERVAL_ENDINGS, interval, strict=True)
    }
    if ends := score_range(cases):
        figures |= dict(zip(SCORE_RANGE, ends, strict=True))
    return figures


def score_range(cases: Cases) -> Interval | None:
    scores = [s for case in cases.values() if (s := case.get("cancer_probability")) is not None]
    return (min(scores), max(scores)) if scores else None


def is_recorded_end(name: str) -> bool:
    """Whether a key of a card's `test` is one end of a range, and not a figure."""
    return name.endswith(INTERVAL_ENDINGS) or name in SCORE_RANGE
