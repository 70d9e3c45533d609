"""Random fields and soft edges that both simulators paint with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.floating[Any]]


def smooth_noise(rng: np.random.Generator, shape: Sequence[int], grain: Sequence[float]) -> Field:
    """Gaussian noise of mean 0 and variance 1, with blobs about `grain` elements wide."""
    grain = [max(size, 1.0) for size in grain]
    knots = [int(length / size) + 4 for length, size in zip(shape, grain, strict=True)]
    field = rng.standard_normal(knots, dtype=np.float32)
    for length, size, count in zip(shape, grain, knots, strict=True):
        offsets = (np.arange(length) / size + 1 + rng.random())[:, None] - np.arange(count)
        weights = np.exp(-np.minimum((offsets / 0.8) ** 2, 20))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        # Contracting the first axis appends the new one, so the axes end in their own order.
        field = np.tensordot(field, weights.astype(np.float32), axes=(0, 1))
    return field


def inside(distance: Field, softness: float) -> Field:
    """1 where a signed distance is well below 0, 0 where it is well above, smooth between."""
    return np.asarray(0.5 - 0.5 * np.tanh(distance / softness), dtype=np.float32)


def band(distance: Field, half_width: float) -> Field:
    """1 where a distance is 0, fading to either side."""
    return np.asarray(np.exp(-np.minimum((distance / half_width) ** 2, 30)), dtype=np.float32)


def blend(image: Field, paint: Field | float, weight: Field) -> Field:
    return np.asarray(image + (paint - image) * weight, dtype=np.float32)
