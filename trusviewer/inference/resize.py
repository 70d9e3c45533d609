"""Linear resizing as one matrix product an axis."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor


@lru_cache(maxsize=64)
def resize_matrix(old: int, new: int, device: torch.device | None = None) -> Tensor:
    """The [new, old] weights of linear resizing over the same extent, with mirrored edges.

    A shrinking axis is first smoothed by a Gaussian of sigma = (old / new - 1) / 2 samples.
    """
    source = abs((np.arange(new) + 0.5) * old / new - 0.5)
    source = np.minimum(source, abs(2 * (old - 1) - source)).clip(0, old - 1)
    weights = (1 - abs(source[:, None] - np.arange(old))).clip(0)
    if old > new:
        weights = weights @ ndimage.gaussian_filter1d(
            np.eye(old), (old / new - 1) / 2, axis=0, mode="mirror"
        )
    with torch.inference_mode(False):  # Cached tensors are shared with training.
        return torch.tensor(weights, dtype=torch.float32, device=device)


def resize_planes(planes: Tensor, shape: tuple[int, int]) -> Tensor:
    """Resize the last two axes."""
    (old_rows, old_columns), (rows, columns) = planes.shape[-2:], shape
    if rows < old_rows and columns > old_columns:  # Shrinking first leaves less to enlarge.
        planes, old_rows = resize_matrix(old_rows, rows, planes.device) @ planes, rows
    if columns != old_columns:
        planes = planes @ resize_matrix(old_columns, columns, planes.device).T
    return planes if rows == old_rows else resize_matrix(old_rows, rows, planes.device) @ planes


def interpolation_matrix(count: int, places: NDArray[np.float64], device: torch.device) -> Tensor:
    """The [places, count] weights that read `count` samples at fractional indices."""
    weights = (1 - abs(places.clip(0, count - 1)[:, None] - np.arange(count))).clip(0)
    return torch.tensor(weights, dtype=torch.float32, device=device)
