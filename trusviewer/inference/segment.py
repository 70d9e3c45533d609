"""Outlines the gland in a volume. May be called from any one thread at a time."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.inference.card import Model
from trusviewer.inference.coarse import CoarseGrid, normalise
from trusviewer.inference.weights import load_network
from trusviewer.nets.volume_unet import SIZE_MULTIPLE

MIN_GLAND_ML = 5.0
_MIN_SIZE = 56
_VIEWS = (((0, 1, 2), ()), ((1, 2, 0), (0, 1)), ((2, 0, 1), (0, 2)), ((0, 2, 1), (1, 2)))
"""Axis orders and flips whose answers are averaged. The network is trained on all 48."""


def segment(
    volume: Volume, model: Model, device: torch.device, progress: Progress = unwatched
) -> Mask:
    """Return an unreviewed mask on the volume's own grid. The header's orientation is not used."""
    card = model.gland_card
    if volume.modality not in ("", "US", "OT"):
        raise NoGlandError(f"no gland found: this is {volume.modality}, not ultrasound")
    coarse = CoarseGrid.of(volume, card.spacing_mm)
    image = normalise(coarse.shrink(volume.voxels_zyx, lambda done: progress(0.2 * done)))
    network = load_network(model, device)

    logits = torch.zeros_like(image)
    for number, (order, flips) in enumerate(_VIEWS):
        progress(0.2 + 0.7 * number / len(_VIEWS))
        view = predict_logits(network, image.permute(order).flip(flips).to(device)).cpu()
        logits += view.flip(flips).permute(np.argsort(order).tolist()) / len(_VIEWS)

    progress(0.9)
    inside = coarse.positive_part(_one_solid_body(logits))
    mask = Mask(inside, volume.grid, volume.simulated, Review.UNREVIEWED, card.credit)
    if (mask.volume_ml or 0) < MIN_GLAND_ML:
        raise NoGlandError(f"no gland found by {card.credit}")
    return mask


@torch.no_grad()
def predict_logits(network: nn.Module, image: Tensor) -> Tensor:
    """Run the network on one [D, H, W] image of any size, centred in black."""
    spare = [max(_MIN_SIZE - size, -size % SIZE_MULTIPLE) for size in image.shape]
    padding = [side for total in spare[::-1] for side in (total // 2, total - total // 2)]
    logits = network(F.pad(image, padding)[None, None])[0, 0]
    return F.pad(logits.float(), [-side for side in padding])


def _one_solid_body(logits: Tensor) -> Tensor:
    """Smooth the logits; then keep only their largest face-connected part, without holes."""
    smooth = ndimage.gaussian_filter(logits.numpy(), 0.7)
    parts, count = ndimage.label(smooth > 0)
    if count:
        body = ndimage.binary_fill_holes(parts == 1 + np.bincount(parts.ravel())[1:].argmax())
        smooth = np.where(body, abs(smooth), -abs(smooth))
    return torch.from_numpy(smooth)
