"""Whether a classifier's test shows that it works."""

from collections.abc import Mapping

LEAST_SCORE_RANGE = 0.05
"""A classifier whose test scores span less than this is called constant."""
INTERVAL_ENDINGS = ("_low", "_high")
SCORE_RANGE = ("lowest_score", "highest_score")
Figures = Mapping[str, float | None]
Interval = tuple[float, float]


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


def recorded_warning(test: Figures) -> str:
    """The warning from a card's test figures. A card that records no intervals gives none."""
    auroc = recorded_interval(test, "auroc")
    if "cores" not in test or (auroc is None and test.get("auroc") is not None):
        return ""
    return warning(auroc, _recorded(test, *SCORE_RANGE))


def verdict(warning_text: str) -> str:
    """A warning's first few words, for a cell of a table."""
    return warning_text.partition(":")[0]
