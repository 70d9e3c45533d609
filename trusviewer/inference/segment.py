"""Outlines the gland in a volume. May be called from any one thread at a time."""

from typing import cast

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.inference.card import Model
from trusviewer.inference.coarse import CoarseGrid, normalise
from trusviewer.inference.weights import load_network
from trusviewer.nets.volume_unet import POSES, SIZE_MULTIPLE, VolumeUNet, glance

MIN_GLAND_ML = 5.0
_MIRRORS = ((), (0,), (2,), (0, 2))
"""An upright volume may still be mirrored left to right or base to apex; all four are averaged."""


def segment(
    volume: Volume, model: Model, device: torch.device, progress: Progress = unwatched
) -> Mask:
    """Return an unreviewed mask on the volume's own grid. The header's orientation is not used."""
    card = model.gland_card
    if volume.modality not in ("", "US", "OT"):
        raise NoGlandError(f"no gland found: this is {volume.modality}, not ultrasound")
    coarse = CoarseGrid.of(volume, card.spacing_mm)
    image = normalise(coarse.shrink(volume.voxels_zyx, lambda done: progress(0.2 * done)))
    # Anatomy is still like itself two coarse voxels away; noise is not.
    if not torch.corrcoef(torch.stack([image[2:].flatten(), image[:-2].flatten()]))[0, 1] > 0.3:
        raise NoGlandError("no gland found: the volume holds only noise")
    network = cast(VolumeUNet, load_network(model, device))
    logits = predict_logits(
        network, image.to(device), lambda done: progress(0.2 + 0.7 * done)
    ).cpu()

    progress(0.9)
    inside = coarse.positive_part(_one_solid_body(logits))
    mask = Mask(inside, volume.grid, volume.simulated, Review.UNREVIEWED, card.credit)
    if (mask.volume_ml or 0) < MIN_GLAND_ML:
        raise NoGlandError(f"no gland found by {card.credit}")
    return mask


@torch.no_grad()
def predict_logits(network: VolumeUNet, image: Tensor, progress: Progress = unwatched) -> Tensor:
    """Turn one [D, H, W] image upright, run the network on it, and turn the answer back."""
    cube = glance(F.pad(image, _centring([network.cube - size for size in image.shape]))[None])[0]
    views = [
        cube.permute(order).flip(flips).flip(mirror)
        for order, flips in POSES
        for mirror in _MIRRORS
    ]
    votes = network.uprightness(torch.stack(views)[:, None]).view(len(POSES), -1).sum(dim=1)
    order, flips = POSES[int(votes.argmax())]
    upright = image.permute(order).flip(flips)
    padding = _centring([max(network.cube - size, -size % SIZE_MULTIPLE) for size in upright.shape])
    total = torch.zeros_like(upright)
    for number, mirror in enumerate(_MIRRORS):
        progress(number / len(_MIRRORS))
        logits = network.gland_logits(F.pad(upright.flip(mirror), padding)[None, None])[0, 0]
        total += F.pad(logits.float(), [-side for side in padding]).flip(mirror)
    return total.flip(flips).permute(np.argsort(order).tolist()) / len(_MIRRORS)


def _centring(spare: list[int]) -> list[int]:
    """torch's padding list that adds (or, if negative, removes) these lengths evenly."""
    return [side for total in spare[::-1] for side in (total // 2, total - total // 2)]


def _one_solid_body(logits: Tensor) -> Tensor:
    """Smooth the logits; then keep only their largest face-connected part, without holes."""
    smooth = ndimage.gaussian_filter(logits.numpy(), 0.5)
    parts, count = ndimage.label(smooth > 0)
    if count:
        body = ndimage.binary_fill_holes(parts == 1 + np.bincount(parts.ravel())[1:].argmax())
        smooth = np.where(body, abs(smooth), -abs(smooth))
    return torch.from_numpy(smooth)
