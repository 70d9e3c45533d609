"""The segmentation paper's baselines of the U-Net family. Each gives two channels of logits."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.gland import GlandNetwork, Operations


def _unit(layers: Operations, inputs: int, outputs: int) -> list[nn.Module]:
    return [layers.conv(inputs, outputs, 3), layers.norm(outputs), nn.ReLU(inplace=True)]


def _double(layers: Operations, inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*_unit(layers, inputs, outputs), *_unit(layers, outputs, outputs))


class _Contracting(GlandNetwork):
    def __init__(self, slices: int, filters: int, levels: int, dimensions: int) -> None:
        super().__init__()
        self.layers, self.widths = Operations(dimensions), [filters << n for n in range(levels + 1)]
        self.down = nn.ModuleList(
            _double(self.layers, *pair) for pair in pairwise([slices, *self.widths])
        )
        self.head = self.layers.conv(filters, 2, 1)

    @property
    def last_layer(self) -> nn.Module:
        return self.head

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        features: list[Tensor] = []
        for stage in self.down:
            features.append(stage(self.layers.pool(features[-1]) if features else images))
        return features[-1], features[:-1]


class AttentionGate(nn.Module):
    """Multiplies a skip feature by one channel, drawn from itself and from the path below."""

    def __init__(self, layers: Operations, width: int, hidden: int) -> None:
        super().__init__()
        self.from_below, self.from_skip, self.gate = (
            nn.Sequential(layers.conv(inputs, outputs, 1), layers.norm(outputs))
            for inputs, outputs in ((width, hidden), (width, hidden), (hidden, 1))
        )

    def forward(self, skip: Tensor, below: Tensor) -> Tensor:
        return skip * self.gate(F.relu(self.from_below(below) + self.from_skip(skip))).sigmoid()


class UNet(_Contracting):
    def __init__(
        self,
        slices: int = 3,
        filters: int = 32,
        levels: int = 3,
        dimensions: int = 2,
        attention: bool = False,
    ) -> None:
        super().__init__(slices, filters, levels, dimensions)
        layers, widths = self.layers, self.widths[:-1]
        self.up = nn.ModuleList(
            nn.Sequential(nn.Upsample(scale_factor=2), *_unit(layers, 2 * width, width))
            for width in widths
        )
        self.gates = nn.ModuleList(
            AttentionGate(layers, width, max(width // 2, filters)) for width in widths if attention
        )
        self.merge = nn.ModuleList(_double(layers, 2 * width, width) for width in widths)

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        for level, skip in reversed(list(enumerate(skips))):
            below = self.up[level](z)
            gated = self.gates[level](skip, below) if self.gates else skip
            z = self.merge[level](torch.cat([gated, below], 1))
        return self.head(z)


class NestedUNet(_Contracting):
    """Node (i, j) sees the nodes before it in row i, and node (i + 1, j - 1) from below."""

    def __init__(
        self, slices: int = 3, filters: int = 32, levels: int = 4, dimensions: int = 2
    ) -> None:
        super().__init__(slices, filters, levels, dimensions)
        self.nodes = nn.ModuleDict(
            {
                f"{row}_{column}": _double(self.layers, (column + 2) * width, width)
                for row, width in enumerate(self.widths)
                for column in range(1, levels + 1 - row)
            }
        )

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        rows, mode = [[each] for each in (*skips, z)], "bilinear" if z.ndim == 4 else "trilinear"
        for column in range(1, len(rows)):
            for row in range(len(rows) - column):
                below = F.interpolate(rows[row + 1][column - 1], None, 2, mode, align_corners=True)
                rows[row].append(self.nodes[f"{row}_{column}"](torch.cat([*rows[row], below], 1)))
        return self.head(rows[0][-1])
