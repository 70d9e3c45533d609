"""CoordDR-UNet: a dilated-residual U-Net with coordinate attention.

Attribute names and positions follow the keys of the authors' checkpoint.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEVELS = 3


class CoordinateAttention(nn.Module):
    """Gates each row and each column by what its mean holds."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(8, channels // 32)
        self.conv1 = nn.Conv2d(channels, hidden, 1)
        self.bn1 = nn.BatchNorm2d(hidden)
        self.conv_h = nn.Conv2d(hidden, channels, 1)
        self.conv_w = nn.Conv2d(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        strip = torch.cat([x.mean(dim=3), x.mean(dim=2)], dim=2)[..., None]
        rows, columns = F.hardswish(self.bn1(self.conv1(strip))).split(list(x.shape[2:]), dim=2)
        gated: Tensor = x * self.conv_h(rows).sigmoid() * self.conv_w(columns).sigmoid().mT
        return gated


def _block(inputs: int, outputs: int) -> nn.Sequential:
    """The norm comes after the ReLU, as in the authors' network."""
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(outputs)),
        *(nn.Conv2d(outputs, outputs, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(outputs)),
        CoordinateAttention(outputs),
    )


class CoordDRUNet(nn.Module):
    """[batch, slices, H, W] to [batch, 2, H, W] logits. H and W must divide by 8.

    The checkpoint's `encoder.conv1_1` is never used by its own network, and is left out.
    """

    def __init__(self, slices: int = 3, filters: int = 32) -> None:
        super().__init__()
        self.encoder, self.bottleneck, self.decoder = (nn.ModuleDict() for _ in range(3))
        inputs = slices
        for level in range(1, LEVELS + 1):
            width = filters * 2 ** (level - 1)
            self.encoder[f"encoder{level}"] = _block(inputs, width)
            if level > 1:
                fuse = nn.Conv2d(width + inputs, width, 1)
                self.encoder[f"conv1_{level}"] = nn.Sequential(fuse, nn.ReLU())
            halve = nn.Conv2d(2 * width, width, 3, padding=1)
            self.decoder[f"decoder1_{level}"] = nn.Sequential(nn.Upsample(scale_factor=2), halve)
            self.decoder[f"decoder2_{level}"] = _block(2 * width, width)
            inputs = width
        width = 2 * inputs
        for number, dilation in enumerate((1, 2, 4, 8), start=1):
            conv = nn.Conv2d(inputs, width, 3, padding=dilation, dilation=dilation)
            self.bottleneck[f"bottleneck{number}"] = nn.Sequential(conv, nn.ReLU())
            inputs = width
        self.classifier = nn.Conv2d(filters, 2, 1)

    def encode(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return z, the bottleneck's sum that distillation compares, and the skip features."""
        skips = []
        for level in range(1, LEVELS + 1):
            skip = self.encoder[f"encoder{level}"](x)
            skips.append(skip)
            fused = self.encoder[f"conv1_{level}"](torch.cat([skip, x], 1)) if level > 1 else skip
            x = F.max_pool2d(fused, 2)
        stages = []
        for stage in self.bottleneck.values():
            x = stage(x)
            stages.append(x)
        return sum(stages[1:], stages[0]), skips

    def forward(self, slices: Tensor) -> Tensor:
        x, skips = self.encode(slices)
        for level in range(LEVELS, 0, -1):
            up = self.decoder[f"decoder1_{level}"](x)
            x = self.decoder[f"decoder2_{level}"](torch.cat([skips[level - 1], up], 1))
        logits: Tensor = self.classifier(x)
        return logits
