"""Random training views for a model that outlines B-mode frames."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from trusviewer.inference.frame_outline import BLACK
from trusviewer.nets.frame_unet import SIZE_MULTIPLE, padded_side
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.frames import FrameExample
from trusviewer.training.glands import WHITE
from trusviewer.training.volume_augmentation import Views


def frame_augmentation(examples: list[FrameExample], draws: BatchRandom) -> Views:
    """Frames that are mirrored, shifted, warped and regraded, but still have the probe on top.

    A batch takes the size of one of the frames, so the others show another depth or width.
    """
    typical = examples[draws.rng.integers(len(examples))].pixels.shape[2:]
    shallower = min(draws.rng.uniform(0.6, 2), 1)
    size = padded_side(round(shallower * typical[0])), padded_side(typical[1])
    pairs = [
        example.pixels[:, int(share * example.pixels.shape[1])]
        for example, share in zip(draws.choice(examples), draws.numbers(0, 1), strict=True)
    ]
    shapes = np.array([pair.shape[1:] for pair in pairs])
    packed = np.zeros((len(pairs), 2, *shapes.max(axis=0)), np.uint8)
    for room, pair, (rows, columns) in zip(packed, pairs, shapes, strict=True):
        room[:, :rows, :columns] = pair
    points, imaged = _sample_points(shapes, size, draws)
    sampled = F.grid_sample(draws.tensor(packed).float(), points, align_corners=True)
    images = _regraded(sampled[:, :1] / WHITE, imaged, draws)
    return Views((images + BLACK) * imaged, sampled[:, 1:] / 255 * imaged)


def _sample_points(
    shapes: NDArray[np.int64], size: tuple[int, int], draws: BatchRandom
) -> tuple[Tensor, Tensor]:
    """Where each view's pixels lie in the packed batch, and which of them show the frame.

    As in inference, a view starts at the probe and at one side, and is padded beyond the others.
    """
    scales = draws.numbers(0.85, 1.12, 1) * draws.numbers(0.92, 1.08, 2)
    corner = np.c_[draws.numbers(-6, 4).clip(0), np.zeros(len(shapes))]
    trimmed = draws.numbers(-SIZE_MULTIPLE, SIZE_MULTIPLE, 2).clip(0)
    shown = np.minimum((shapes - 1 - corner) / scales + 1, size - trimmed).astype(int)
    corner[:, 1] = draws.numbers(0, 1) * (shapes - 1 - (shown - 1) * scales)[:, 1]
    rows, columns = (draws.tensor(np.arange(side, dtype=float)) for side in size)
    last, start, scale = (
        draws.tensor(each.astype(float))[..., None, None] for each in (shown - 1, corner, scales)
    )
    imaged = (rows[:, None] <= last[:, 0]) & (columns <= last[:, 1])
    across = torch.where(draws.chance(0.5, 1, 1), last[:, 1] - columns, columns)
    places = torch.stack(torch.broadcast_tensors(rows[:, None], across), dim=1) * scale + start
    # Tissue bends more the further it lies from the probe's flat face.
    warp = _smooth(draws, (3, 4), size, 2) * (3 * (rows[:, None] / 30).clamp(max=1))
    limits = draws.tensor(shapes - 1.0)[..., None, None]
    places = limits - (limits - (places + warp).abs()).abs()  # Reflected at the frame's edges.
    room = draws.tensor(shapes.max(axis=0) - 1.0)[:, None, None]
    return (2 * places / room - 1).flip(1).movedim(1, -1), imaged[:, None]


def _smooth(
    draws: BatchRandom, knots: tuple[int, int], size: tuple[int, int], channels: int = 1
) -> Tensor:
    """Random fields, interpolated between a grid of normal draws."""
    values = draws.tensor(draws.normal(channels, *knots))
    return F.interpolate(values, size, mode="bilinear", align_corners=True)


def _regraded(images: Tensor, imaged: Tensor, draws: BatchRandom) -> Tensor:
    """Frames as other settings might show them: sharpness, grey map, gain, shadows and noise."""

    def u(low: float, high: float) -> Tensor:
        return draws.uniform(low, high, 1, 1, 1)

    size = images.shape[2], images.shape[3]
    blurred = F.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    images = (images + u(-0.5, 1.0) * (images - blurred)).clamp(min=1e-4) ** u(0.7, 1.4)
    gain = u(0, 0.2) * _smooth(draws, (4, 5), size) + u(0, 0.15) * _smooth(draws, (5, 1), size)
    images = images * (gain + u(0, 0.12) * _smooth(draws, (2, 24), size)).exp()
    images = images + u(0, 0.06) * (images + 0.1).sqrt() * torch.randn_like(images)
    brightest = (blurred * imaged).amax(dim=(2, 3), keepdim=True).clamp(0.5, 1)
    return (images * u(0.85, 1.15) / brightest + u(-0.04, 0.04)).clamp(0, 1.5)
