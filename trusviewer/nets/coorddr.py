"""CoordDR-UNet: a dilated-residual U-Net with coordinate attention.

Attribute names and positions follow the keys of the authors' checkpoint.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.gland import GlandNetwork, Operations


def _profile(x: Tensor, axis: int) -> Tensor:
    """The mean over every spatial axis but one."""
    if x.is_cpu and x.ndim == 4 and not x.requires_grad:  # There, pooling is thrice as fast.
        return F.avg_pool2d(x, (1, x.shape[3]) if axis == 2 else (x.shape[2], 1))
    # Unlike `mean`, a sum's gradient is not written out in full, and in the wrong layout.
    total = x.sum([other for other in range(2, x.ndim) if other != axis], keepdim=True)
    return total * (total.numel() / x.numel())


class CoordinateAttention(nn.Module):
    """Gates each row and each column (and in 3D, each slice) by what its mean holds."""

    def __init__(self, channels: int, dimensions: int = 2) -> None:
        super().__init__()
        hidden = max(8, channels // 32)
        self.conv1 = nn.Conv2d(channels, hidden, 1)
        self.bn1 = nn.BatchNorm2d(hidden)
        self._gates = [f"conv_{axis}" for axis in "dhw"[-dimensions:]]
        for name in self._gates:
            self.add_module(name, nn.Conv2d(hidden, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.gated(x, [_profile(x, axis) for axis in range(2, x.ndim)])

    def gated(self, x: Tensor, means: list[Tensor]) -> Tensor:
        strip = torch.cat([mean.flatten(2) for mean in means], dim=2)[..., None]
        parts = F.hardswish(self.bn1(self.conv1(strip))).split(list(x.shape[2:]), dim=2)
        for name, part, mean in zip(self._gates, parts, means, strict=True):
            x = x * self.get_submodule(name)(part).sigmoid().reshape(mean.shape)
        return x


class CoordDRUNet(GlandNetwork):
    """[batch, slices, H, W] to [batch, 2, H, W] logits. Sizes must divide by 2 ** levels.

    Without attention it is the paper's dilated-residual UNet. The checkpoint's `encoder.conv1_1`
    is never used by its own network, and is left out.
    """

    def __init__(
        self,
        slices: int = 3,
        filters: int = 32,
        levels: int = 3,
        dimensions: int = 2,
        attention: bool = True,
    ) -> None:
        super().__init__()
        self._levels, self._layers = range(1, levels + 1), Operations(dimensions)
        conv, norm = self._layers.conv, self._layers.norm

        def block(inputs: int, outputs: int) -> nn.Sequential:
            """The norm comes after the ReLU, as in the authors' network."""
            return nn.Sequential(
                *(conv(inputs, outputs, 3), nn.ReLU(inplace=True), norm(outputs)),
                *(conv(outputs, outputs, 3), nn.ReLU(inplace=True), norm(outputs)),
                CoordinateAttention(outputs, dimensions) if attention else nn.Identity(),
            )

        self.encoder, self.bottleneck, self.decoder = (nn.ModuleDict() for _ in range(3))
        inputs = slices
        for level in self._levels:
            width = filters * 2 ** (level - 1)
            self.encoder[f"encoder{level}"] = block(inputs, width)
            if level > 1:
                fuse = conv(width + inputs, width, 1)
                self.encoder[f"conv1_{level}"] = nn.Sequential(fuse, nn.ReLU(inplace=True))
            self.decoder[f"decoder1_{level}"] = nn.Sequential(
                nn.Upsample(scale_factor=2), conv(2 * width, width, 3)
            )
            self.decoder[f"decoder2_{level}"] = block(2 * width, width)
            inputs = width
        width = 2 * inputs
        for number, dilation in enumerate((1, 2, 4, 8), start=1):
            stage = nn.Sequential(conv(inputs, width, 3, dilation), nn.ReLU(inplace=True))
            self.bottleneck[f"bottleneck{number}"] = stage
            inputs = width
        self.classifier = conv(filters, 2, 1)

    @property
    def last_layer(self) -> nn.Module:
        return self.classifier

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        x, skips = images, []
        for level in self._levels:
            skip = self.encoder[f"encoder{level}"](x)
            skips.append(skip)
            fused = self.encoder[f"conv1_{level}"](torch.cat([skip, x], 1)) if level > 1 else skip
            x = self._layers.pool(fused)
        stages = []
        for stage in self.bottleneck.values():
            x = stage(x)
            stages.append(x)
        return sum(stages[1:], stages[0]), skips

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        for level in reversed(self._levels):
            up = self.decoder[f"decoder1_{level}"](z)
            z = self.decoder[f"decoder2_{level}"](torch.cat([skips[level - 1], up], 1))
        return self.classifier(z)
