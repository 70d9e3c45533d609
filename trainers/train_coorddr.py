"""CoordDR-UNet from random weights. Its baselines are trained alike, and differ in the network."""

from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor

from trusviewer.inference.card import Preparation, SliceCard, SliceNetSizes
from trusviewer.inference.slices import network_input
from trusviewer.inference.weights import build_network
from trusviewer.jobs.typed_settings import SliceSettings
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.losses import two_class_dice_loss
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.gland_training import GlandTraining
from trusviewer.training.glands import GlandExample
from trusviewer.training.job import Job
from trusviewer.training.slice_augmentation import affine_grid, blurred, jittered, warped
from trusviewer.training.volume_augmentation import Views, regraded


def train(job: Job) -> None:
    settings, architecture = job.settings_as(SliceSettings), job.recipe.architecture
    sizes, preparation = job.card_fields(SliceNetSizes), job.card_fields(Preparation)
    card = job.card(SliceCard, architecture=architecture, sizes=sizes, preparation=preparation)
    network, task = cast(GlandNetwork, build_network(card)), GlandTraining(job, card)

    def loss(views: Views) -> Tensor:
        """Soft Dice over the whole batch, averaged over gland and background. No cross-entropy."""
        output = network(views.images)
        if architecture == "dafnet":  # Its own paper supervises nine outputs.
            return network.loss(output, views.truth)
        return two_class_dice_loss(network.gland_logits(output).sigmoid(), views.truth)

    task.finish(network, task.fit(network, partial(draw_slices, card, settings), loss))


def draw_slices(
    card: SliceCard, settings: SliceSettings, examples: list[GlandExample], draws: BatchRandom
) -> Views:
    """Draw and augment any slices, empty ones too; or for a 3D network, whole stacks."""
    solid, pictures, masks = card.sizes.dimensions == 3, [], []
    for example, place in zip(draws.choice(examples), draws.numbers(0, 1), strict=True):
        stack, share = example.pixels
        index = int(place * len(stack))
        pictures.append(network_input(stack, index, card))
        masks.append(share if solid else share[index, None])
    images, truth = (draws.tensor(np.stack(each)) / 255 for each in (pictures, masks))
    if settings.augmentation == "paper":
        images, truth = papers_augmentation(images, truth, settings.noise, draws)
    elif settings.augmentation == "authors":
        images, truth = authors_augmentation(images, truth, draws)
    elif settings.augmentation == "upright":
        images, truth = upright_augmentation(images, truth, draws)
    images, truth = images.clamp(0, 1), truth.clamp(0, 1)
    return Views(images[:, None], truth[:, None]) if solid else Views(images, truth)


def papers_augmentation(
    images: Tensor, truth: Tensor, noise: float, draws: BatchRandom
) -> tuple[Tensor, Tensor]:
    """Both flips, a scale of 0.8 to 1.2, an elastic warp of half the images, and Gaussian noise."""
    grid = affine_grid(images, draws, draws.signs(2) * draws.numbers(0.8, 1.2, 1))
    elastic_pixels = draws.uniform(0.5, 3.5, 1, 1)
    images = warped(images, jittered(grid, elastic_pixels.where(draws.chance(0.5, 1, 1), 0)))
    return images + draws.uniform(0, noise, 1, 1, 1) * torch.randn_like(images), warped(truth, grid)


def authors_augmentation(
    images: Tensor, truth: Tensor, draws: BatchRandom
) -> tuple[Tensor, Tensor]:
    """The published code's: both flips, an affine map of half the slices, grey fill and a blur."""
    flips, moved = draws.signs(2), draws.numbers(0, 1, 1) < 0.5
    scales = np.where(moved, draws.numbers(0.8, 1.2, 2), 1)
    turn_deg, shear_deg = np.where(moved, draws.numbers(-1, 1, 2) * (10, 12), 0).T
    shifts = np.where(moved, draws.numbers(0, 1, 2) * (0.15, 0.2) - 0.1, 0)
    grid = affine_grid(images, draws, flips * scales, turn_deg, shear_deg, shifts)
    fill = draws.uniform(0, 1, 1, 1, 1)
    return blurred(warped(images - fill, grid) + fill), warped(truth, grid)


def upright_augmentation(
    images: Tensor, truth: Tensor, draws: BatchRandom
) -> tuple[Tensor, Tensor]:
    """Keeps the probe below: a left-right flip, a mild affine map, and another scanner's greys."""
    scales = np.hstack([draws.signs(1), np.ones((len(images), 1))]) * draws.numbers(0.88, 1.12, 2)
    turn_deg, shifts = draws.numbers(-10, 10), draws.numbers(0, 1, 2) * (0.15, 0.2) - 0.1
    grid = affine_grid(images, draws, scales, turn_deg, 0, shifts)
    images, truth = regraded(warped(images, grid)[:, None], draws)[:, 0], warped(truth, grid)
    backwards = draws.chance(0.5, 1, 1, 1)  # Reverses the order of neighbouring slices.
    return images.flip(1).where(backwards, images), truth.flip(1).where(backwards, truth)
