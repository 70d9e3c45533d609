"""Linear resizing as one matrix product an axis."""

from functools import lru_cache

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor


@lru_cache(maxsize=64)
def resize_matrix(old: int, new: int) -> Tensor:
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
        return torch.tensor(weights, dtype=torch.float32)


def resize_planes(planes: Tensor, shape: tuple[int, int]) -> Tensor:
    """Resize the last two axes."""
    rows, columns = (
        resize_matrix(old, new).to(planes.device)
        for old, new in zip(planes.shape[-2:], shape, strict=True)
    )
    return rows @ (planes @ columns.T)
