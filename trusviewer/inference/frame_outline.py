"""Outlines the gland on B-mode pictures, whichever edge the probe is on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.inference.card import FrameOutlineCard
from trusviewer.inference.cleaning import smoothed
from trusviewer.inference.model import Model
from trusviewer.inference.noise import is_only_grain
from trusviewer.inference.resize import resize_planes
from trusviewer.inference.weights import load_network
from trusviewer.nets.frame_unet import FrameUNet, padded_side

LEAST_MM, MOST_MM = 8, 200
"""The shortest and longest side of a picture, without its padding, that can show a gland."""
LEAST_AREA_MM2 = 15
BLACK = 0.25
"""The network's input for black tissue. Beyond the picture it is 0, so the two differ."""
_PADDING_RANGE = 0.012
"""A row or column is padding if it varies by less than this share of the picture's range."""


class Pictures(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class CoarsePicture:
    """The part of a picture inside its blank padding, on the square pixels that a network sees."""

    box: tuple[slice, slice]
    shape: tuple[int, int]

    @classmethod
    def of(
        cls, picture: NDArray[Any], spacing_mm: tuple[float, float], pixel_mm: float
    ) -> Self | None:
        """`spacing_mm` is a pixel's width and height. None if too little is left of the picture."""
        sides, shape = [], []
        for lines, step_mm in ((picture, spacing_mm[1]), (picture.T, spacing_mm[0])):
            sample = np.nan_to_num(lines[:, :: lines.shape[1] // 128 + 1].astype(np.float32))
            varied = np.flatnonzero(np.ptp(sample, axis=1) > _PADDING_RANGE * np.ptp(sample))
            length_mm = (varied[-1] + 1 - varied[0]) * step_mm if varied.size else 0
            if length_mm > MOST_MM:
                raise TrusError(
                    f"the picture spans {length_mm:.0f} mm, which is too much for a prostate "
                    "frame; check its calibration"
                )
            if length_mm < LEAST_MM:
                return None
            sides.append(slice(int(varied[0]), int(varied[-1]) + 1))
            shape.append(round(length_mm / pixel_mm))
        return cls((sides[0], sides[1]), (shape[0], shape[1]))

    def shrink(self, picture: NDArray[Any]) -> Tensor:
        values = torch.from_numpy(picture[self.box].astype(np.float32, order="C"))
        return resize_planes(values.nan_to_num_(0, 0, 0), self.shape)

    def image(self, picture: NDArray[Any]) -> Tensor:
        """The shrunken picture, scaled so that its 1st percentile is 0 and its 99.5th is 1."""
        small = self.shrink(picture)
        black, white = np.percentile(small.numpy(), [1, 99.5]).tolist()
        return ((small - black) / (white - black or 1)).clamp(0, 1.5)

    def enlarge(self, logits: Tensor, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Where the logits are above 0, on the whole picture's pixels."""
        inside = np.zeros(shape, bool)
        rows, columns = inside[self.box].shape
        inside[self.box] = resize_planes(logits, (rows, columns)).numpy() > 0
        return inside


def padded(images: Tensor) -> Tensor:
    """The network's input: upright images, with the far edge and the right edge filled out."""
    rows, columns = images.shape[-2:]
    return F.pad(images + BLACK, (0, padded_side(columns) - columns, 0, padded_side(rows) - rows))


def probe_on_top(network: FrameUNet, image: Tensor) -> bool:
    device = network.head.weight.device
    return bool(network.probe_on_top_logits(image[None, None].to(device) + BLACK) >= 0)


def upright_logits(network: FrameUNet, image: Tensor) -> Tensor:
    """Gland logits for an image with the probe on top: the mean of its own and its mirror's."""
    views = padded(torch.stack([image, image.flip(-1)])[:, None]).to(network.head.weight.device)
    plain, mirrored = network(views)[..., : image.shape[0], : image.shape[1]].cpu()
    return network.gland_logits((plain + mirrored.flip(-1))[None] / 2)[0, 0]


def outline_pictures(
    pictures: Pictures,
    spacing_mm: tuple[float, float],
    model: Model,
    device: torch.device,
    progress: Progress = unwatched,
) -> Iterator[NDArray[np.bool_]]:
    """Yield the gland on each grey [row, column] picture; all false where it shows none."""
    card, network = model.frame_outline_card, cast(FrameUNet, load_network(model, device))
    for index in range(len(pictures)):
        progress(index / len(pictures))
        yield _outline(pictures[index], spacing_mm, card, network)


@torch.inference_mode()
def _outline(
    picture: NDArray[Any],
    spacing_mm: tuple[float, float],
    card: FrameOutlineCard,
    network: FrameUNet,
) -> NDArray[np.bool_]:
    if coarse := CoarsePicture.of(picture, spacing_mm, card.pixel_mm):
        image = coarse.image(picture)
        flips = () if probe_on_top(network, image) else (0,)
        logits = smoothed(upright_logits(network, image.flip(flips)).flip(flips))
        area_mm2 = int((logits > 0).sum()) * card.pixel_mm**2
        levelled = image - image.mean(dim=1, keepdim=True)  # Fading with depth is not anatomy.
        if area_mm2 >= LEAST_AREA_MM2 and not is_only_grain(levelled.numpy()):
            return coarse.enlarge(logits, picture.shape)
    return np.zeros(picture.shape, bool)
