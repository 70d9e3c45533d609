"""Tells whether a B-mode frame has the probe on the same edge as a model's training frames.

Echoes fade and speckle coarsens away from the probe. How much depends on the scanner, so a
linear discriminant is fitted to each model's own frames.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.inference.card import EDGE_BANDS, ProbeEdge

Grey = NDArray[np.float32]
"""A frame as `prepare_frame` gives it: [row, column]."""
_SHRINKAGE = 0.1
_LEAST_FRAMES = 30
"""A discriminant of fewer is overfitted, and refuses frames that are the right way up."""
_STRAY_SHARE = 0.02
"""The share of the training frames that may be turned by mistake, and not loosen the check."""


class TurnedFrameError(TrusError):
    """A frame has the probe on another edge than the model's training frames."""


def learn_edge(frames: Sequence[Grey]) -> ProbeEdge | None:
    """None if the frames are too few, or come with the probe on either edge."""
    if len(frames) < _LEAST_FRAMES:
        return None
    trends = np.stack([_trends(frame) for frame in frames])
    down = trends[:, 0]
    spread = np.cov(down, rowvar=False)
    spread += _SHRINKAGE * (np.diag(spread.diagonal()) + 1e-4 * np.eye(len(spread)))
    weights = np.linalg.solve(spread, down.mean(axis=0))
    upright, sideways = (trends @ weights).T
    if np.quantile(upright, 0.1) <= 0:
        return None
    stray = float(np.quantile(upright - np.maximum(-upright, abs(sideways)), _STRAY_SHARE))
    limit = max(0.75 * float(np.median(upright)), -1.5 * stray)
    return ProbeEdge(weights=tuple(weights.tolist()), limit=limit)


def check_edge(grey: Grey, edge: ProbeEdge, model_name: str) -> None:
    upright, sideways = _trends(grey) @ edge.weights
    if max(-upright, abs(sideways)) - upright > edge.limit:
        how = "upside down" if -upright > abs(sideways) else "on its side"
        raise TurnedFrameError(
            f"not scored: it seems to be {how}, compared with the frames that {model_name} "
            "learned from; save it with the probe on the same edge as theirs"
        )


def _trends(grey: Grey) -> NDArray[np.float64]:
    """How a frame's upper bands differ from its lower, and then its left from its right."""
    return np.stack([_features(each) - _features(each[::-1]) for each in (grey, grey.T)])


def _features(grey: Grey) -> NDArray[np.float64]:
    """For bands of rows: the mean grey, and the logarithm of the roughness down and across."""
    down, across = (np.abs(np.diff(grey, axis=axis)).mean(axis=1) for axis in (0, 1))
    level, *rough = (_in_bands(each) for each in (grey.mean(axis=1), down, across))
    return np.concatenate([level, *np.log(np.add(rough, 1e-3))])


def _in_bands(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    parts = np.array_split(np.repeat(rows, EDGE_BANDS), EDGE_BANDS)
    return np.array([part.mean() for part in parts], np.float64)
