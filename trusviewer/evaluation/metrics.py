"""Agreement with the truth. A figure that is undefined is None, never 0."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_auc_score


def dice(predicted: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float | None:
    """2 |P and T| / (|P| + |T|)."""
    total = np.count_nonzero(predicted) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(predicted & truth) / total) if total else None


def auroc(positive: ArrayLike, scores: ArrayLike) -> float | None:
    """The chance that a positive outscores a negative. It needs both classes."""
    return float(roc_auc_score(positive, scores)) if len(np.unique(positive)) == 2 else None
