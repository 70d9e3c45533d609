"""Linear resizing as one matrix product an axis."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

_BAND_ROWS = 32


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
    if rows < old_rows:  # Shrinking first leaves less for the other axis.
        planes = _fewer_rows(planes, rows)
    if columns != old_columns:
        planes = planes @ resize_matrix(old_columns, columns, planes.device).T
    return resize_matrix(old_rows, rows, planes.device) @ planes if rows > old_rows else planes


def _fewer_rows(planes: Tensor, rows: int) -> Tensor:
    if not planes.is_cpu:
        return resize_matrix(planes.shape[-2], rows, planes.device) @ planes
    bands = _bands(planes.shape[-2], rows)
    return torch.cat([weights @ planes[..., reach, :] for weights, reach in bands], dim=-2)


@lru_cache(maxsize=64)
def _bands(old: int, new: int) -> list[tuple[Tensor, slice]]:
    """The matrix is mostly zeros, which a CPU is spared: a few rows, and the columns they use."""
    bands = []
    for weights in resize_matrix(old, new).split(_BAND_ROWS):
        used = weights.any(dim=0).nonzero()
        reach = slice(int(used[0]), int(used[-1]) + 1)
        bands.append((weights[:, reach], reach))
    return bands


def interpolation_matrix(count: int, places: NDArray[np.float64], device: torch.device) -> Tensor:
    """The [places, count] weights that read `count` samples at fractional indices."""
    weights = (1 - abs(places.clip(0, count - 1)[:, None] - np.arange(count))).clip(0)
    return torch.tensor(weights, dtype=torch.float32, device=device)
