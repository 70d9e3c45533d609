"""The intervals of a training's test figures, and whether they show that a classifier works."""

import math
from collections.abc import Mapping, Sequence

from trusviewer.inference.card import Card
from trusviewer.metrics.intervals import Cases, Interval, classifier_intervals, mean_interval

LEAST_SCORE_RANGE = 0.05
"""A classifier whose test scores span less than this is called constant."""
INTERVAL_ENDINGS = ("_low", "_high")
SCORE_RANGE = ("lowest_score", "highest_score")
Figures = Mapping[str, float | None]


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


def recorded_interval(test: Figures, name: str) -> Interval | None:
    return _recorded(test, *(name + ending for ending in INTERVAL_ENDINGS))


def _recorded(test: Figures, first: str, second: str) -> Interval | None:
    low, high = test.get(first), test.get(second)
    return None if low is None or high is None else (low, high)


def warning(auroc: Interval | None, scores: Interval | None) -> str:
    """Why a classifier's test does not show that it works, or else nothing.

    It starts with a verdict of a few words and a colon. `auroc` is None if that is undefined.
    """
    if auroc is None:
        return "Not shown to beat chance: its test had no scored benign core, or no scored cancer."
    if scores and scores[1] - scores[0] < LEAST_SCORE_RANGE:
        return (
            f"Constant: it gave every test core nearly the same score, from {scores[0]:.3f} to "
            f"{scores[1]:.3f}, so its AUROC means little."
        )
    span = f"the 95% interval of its AUROC, {auroc[0]:.2f} to {auroc[1]:.2f},"
    if auroc[1] < 0.5:
        return f"Worse than chance: {span} lies below 0.5."
    return f"No better than chance on this test: {span} includes 0.5." if auroc[0] <= 0.5 else ""


def card_warning(card: Card) -> str:
    """The warning from a card alone. A card that records no intervals gives none."""
    auroc = recorded_interval(card.test, "auroc")
    if "cores" not in card.test or (auroc is None and card.test.get("auroc") is not None):
        return ""
    return warning(auroc, _recorded(card.test, *SCORE_RANGE))


def verdict(warning_text: str) -> str:
    """A warning's first few words, for a cell of a table."""
    return warning_text.partition(":")[0]
