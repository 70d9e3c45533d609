"""Random training views for CoordDR-UNet and its baselines."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from trusviewer.inference.card import SliceCard
from trusviewer.inference.slices import network_input
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.glands import GlandExample
from trusviewer.training.volume_augmentation import Views, regraded

_BLUR_TAIL = 0.107
"""The outer taps of a Gaussian of sigma 0.5."""


def slice_augmentation(
    examples: list[GlandExample], card: SliceCard, settings: dict[str, Any], draws: BatchRandom
) -> Views:
    """Any slices, empty ones too; or for a 3D network, whole stacks."""
    solid, pictures, masks = card.sizes.dimensions == 3, [], []
    for example, place in zip(draws.choice(examples), draws.numbers(0, 1), strict=True):
        stack, share = example.pixels
        index = int(place * len(stack))
        pictures.append(network_input(stack, index, card))
        masks.append(share if solid else share[index, None])
    images, truth = (draws.tensor(np.stack(each)) / 255 for each in (pictures, masks))
    if settings["augmentation"] != "none":
        images, truth = _augmented(
            images, truth, settings["augmentation"], settings["noise"], draws
        )
    return Views(images[:, None], truth[:, None]) if solid else Views(images, truth)


def _augmented(
    images: Tensor, truth: Tensor, kind: str, noise: float, draws: BatchRandom
) -> tuple[Tensor, Tensor]:
    rows, columns = images.shape[2:]
    affine = draws.tensor(_affines(kind, columns / rows, draws))
    points = F.affine_grid(affine, list(images.shape), align_corners=False)
    truth = F.grid_sample(truth, points, align_corners=False).clamp(0, 1)
    if kind == "paper":  # With a sigma of 0.25 pixels, its elastic field is a jitter of each pixel.
        pixels = draws.uniform(0.5, 3.5, 1, 1, 1) * draws.chance(0.5, 1, 1, 1)
        per_pixel = draws.tensor(np.array([2 / columns, 2 / rows]))
        points = points + pixels * per_pixel * (2 * torch.rand_like(points) - 1)
    fill = draws.uniform(0, 1, 1, 1, 1) * (kind == "authors")
    images = F.grid_sample(images - fill, points, align_corners=False) + fill
    if kind == "authors":
        for axis in (-2, -1):
            images = images + _BLUR_TAIL * (
                images.roll(1, axis) + images.roll(-1, axis) - 2 * images
            )
    elif kind == "paper":
        images = images + draws.uniform(0, noise, 1, 1, 1) * torch.randn_like(images)
    else:
        images = regraded(images[:, None], draws)[:, 0]
        backwards = draws.chance(0.5, 1, 1, 1)
        images, truth = (torch.where(backwards, each.flip(1), each) for each in (images, truth))
    return images.clamp(0, 1), truth


def _affines(kind: str, aspect: float, draws: BatchRandom) -> NDArray[np.float64]:
    """[batch, 2, 3] maps from a view to its slice, both spanning -1 to 1."""
    flips = np.where((draws.numbers(0, 1, 2) < 0.5) & [True, kind != "upright"], -1, 1)
    if kind == "paper":
        return np.eye(2, 3) * (flips / draws.numbers(0.8, 1.2, 1))[..., None]
    moved = draws.numbers(0, 1, 1) < (0.5 if kind == "authors" else 1)
    scales = 1 + moved * draws.numbers(-0.2, 0.2, 2) * (1 if kind == "authors" else 0.6)
    turn, shear = (np.radians(moved * draws.numbers(-1, 1, 2) * (10, 12 * (kind == "authors")))).T
    shifts = 2 * moved * (draws.numbers(0, 1, 2) * (0.15, 0.2) - 0.1)
    linear = np.array(
        [
            [np.cos(turn), -np.sin(turn + shear) / aspect],
            [np.sin(turn) * aspect, np.cos(turn + shear)],
        ]
    )
    return np.dstack([linear.transpose(2, 0, 1) * (flips / scales)[:, None], shifts])
