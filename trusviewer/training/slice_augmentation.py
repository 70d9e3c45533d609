"""The steps from which trainers/train_coorddr.py builds its augmentations of slices."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from trusviewer.training.batch_random import BatchRandom

Numbers = NDArray[np.float64]
_BLUR_TAIL = 0.107  # The outer taps of a Gaussian of sigma 0.5.


def affine_grid(
    images: Tensor,
    draws: BatchRandom,
    scales_xy: Numbers,
    turn_deg: Numbers | float = 0,
    shear_deg: Numbers | float = 0,
    shifts_xy: Numbers | float = 0,
) -> Tensor:
    """Where each new pixel lies in its slice. A negative scale mirrors; a shift of 1 is a side."""
    aspect, zeros = images.shape[3] / images.shape[2], np.zeros_like(scales_xy)
    across, down = (np.radians(zeros[:, 0] + each) for each in (turn_deg, turn_deg + shear_deg))
    linear = [[np.cos(across), -np.sin(down) / aspect], [np.sin(across) * aspect, np.cos(down)]]
    scaled = np.transpose(linear, (2, 0, 1)) / scales_xy[:, None]
    affine = np.dstack([scaled, zeros + 2 * shifts_xy])
    return F.affine_grid(draws.tensor(affine), list(images.shape), align_corners=False)


def jittered(grid: Tensor, pixels: Tensor) -> Tensor:
    """Move each point by up to `pixels`, as an elastic field with a sigma of 0.25 pixels does."""
    x, y = (pixels[..., None] * (2 * torch.rand_like(grid) - 1)).unbind(-1)
    return grid + torch.stack([2 * x / grid.shape[2], 2 * y / grid.shape[1]], -1)


def warped(images: Tensor, grid: Tensor) -> Tensor:
    return F.grid_sample(images, grid, align_corners=False)


def blurred(images: Tensor) -> Tensor:
    """A Gaussian blur with a sigma of 0.5 pixels."""
    for axis in (-2, -1):
        images = images + _BLUR_TAIL * (images.roll(1, axis) + images.roll(-1, axis) - 2 * images)
    return images
