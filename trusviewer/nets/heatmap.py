"""The whole-frame cancer model: an encoder, a light decoder, and the involvement loss."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.encoders import Dinov2, Encoder, ResNet

PIXELS_A_CELL = 4
"""A cell of the map is this many of the resampled frame's pixels each way."""
_BLUR_CELLS = 1.5
_ENCODERS: dict[str, type[Encoder]] = {"resnet": ResNet, "dinov2": Dinov2}


def resized(maps: Tensor, shape: Sequence[int]) -> Tensor:
    """[n, channels, rows, columns] at another size. Shrinking averages, so nothing aliases."""
    shrinks = any(new < old for new, old in zip(shape, maps.shape[2:], strict=True))
    return F.interpolate(maps, list(shape), mode="bilinear", antialias=shrinks)


def blurred(maps: Tensor) -> Tensor:
    """Smooth [n, 1, rows, columns] by a Gaussian, so that no single cell decides a score."""
    reach = math.ceil(2 * _BLUR_CELLS)
    bell = torch.arange(-reach, reach + 1).to(maps).div(_BLUR_CELLS).square().div(-2).softmax(0)
    return F.conv2d(F.pad(maps, [reach] * 4, "replicate"), torch.outer(bell, bell)[None, None])


class Level(nn.Module):
    """Standardises one feature map, and gives its share of the logit and of the decoder's input."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int, decoder_width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))
        self.logit = nn.Conv2d(channels, 1, 1, bias=False)
        self.hidden = nn.Conv2d(channels, decoder_width, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        standard = (features - self.mean[:, None, None]) * self.scale[:, None, None]
        return torch.cat([self.logit(standard), self.hidden(standard)], dim=1)


class HeatmapNet(nn.Module):
    """Turns [n, 1, rows, columns] of grey values into a map of cancer logits, a quarter the size.

    The encoder sees the frame at `scales` sizes, a factor of the root of 2 apart. The logit is a
    linear function of all its features and of the clinical `covariates`, plus a small
    convolutional correction that starts at zero.
    """

    def __init__(
        self, encoder: dict[str, Any], scales: int, decoder_width: int, covariates: Sequence[str]
    ) -> None:
        super().__init__()
        sizes = dict(encoder)
        self.encoder = _ENCODERS[sizes.pop("kind")](**sizes)
        self._zooms = [2 ** ((scales - 1) / 4 - number / 2) for number in range(scales)]
        self.levels = nn.ModuleList(
            Level(channels, decoder_width) for channels in self.encoder.channels * scales
        )
        last = nn.Conv2d(decoder_width, 1, 1, bias=False)
        nn.init.zeros_(last.weight)
        mixing = nn.Conv2d(decoder_width, decoder_width, 3, padding=1, padding_mode="replicate")
        self.decoder = nn.Sequential(nn.GELU(), mixing, nn.GELU(), last)
        self.offsets = nn.ParameterDict(
            {"bias": torch.zeros(1), "clinical": torch.zeros(len(covariates))}
        )

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def features(self, grey: Tensor) -> list[Tensor]:
        """The encoder's maps, one for each of `levels`. The frame may have any size."""
        stride, maps = self.encoder.stride, []
        for zoom in self._zooms:
            shape = [max(round(side * zoom / stride), 2) * stride for side in grey.shape[2:]]
            maps += self.encoder(resized(grey, shape))
        return maps

    def forward(self, grey: Tensor, clinical: Tensor) -> tuple[Tensor, Tensor]:
        """The logits as [n, 1, ...], and each level's linear share of them as [n, levels, ...]."""
        shape = [side // PIXELS_A_CELL for side in grey.shape[2:]]
        parts = [
            resized(level(features), shape)
            for level, features in zip(self.levels, self.features(grey), strict=True)
        ]
        total = torch.stack(parts).sum(dim=0)
        logits = blurred(total[:, :1] + self.decoder(total[:, 1:])).float()
        offset = self.offsets["bias"] + (clinical * self.offsets["clinical"]).sum(dim=1)
        return logits + offset[:, None, None, None], torch.cat([p[:, :1] for p in parts], dim=1)


def involvement_loss(
    logits: Tensor, region: Tensor, involvement: float, entropy_weight: float
) -> Tensor:
    """One core's loss: -v ln p - (1 - v) ln(1 - p), plus a weight times the cells' mean entropy.

    p is the mean probability over `region`, which holds each cell's weight, and v is the share of
    the core that is cancer. The entropy pushes each cell towards 0 or 1.
    """
    inside = region > 0
    weights, logits = region[inside] / region.sum(), logits[inside]
    cancer, benign = F.logsigmoid(logits), F.logsigmoid(-logits)
    log_p, log_not_p = ((each + weights.log()).logsumexp(0) for each in (cancer, benign))
    entropy = -(weights * (cancer.exp() * cancer + benign.exp() * benign)).sum()
    return -involvement * log_p - (1 - involvement) * log_not_p + entropy_weight * entropy
