"""Encoders that can take published weights. Their tensors have the names used in those files.

Each turns [n, 1, rows, columns] of grey values from 0 to 1 into a list of feature maps.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _as_imagenet(grey: Tensor) -> Tensor:
    mean, deviation = (
        grey.new_tensor(each).view(3, 1, 1) for each in (_IMAGENET_MEAN, _IMAGENET_DEVIATION)
    )
    return ((grey - mean) / deviation).contiguous(memory_format=torch.channels_last)


class Encoder(nn.Module):
    channels: list[int]
    """The width of each feature map that `forward` returns."""
    stride: int
    """The input's sides must be multiples of this."""


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv


class _Residual(nn.Module):
    """A basic block of two convolutions, or a bottleneck of three that is four times as wide."""

    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        if bottleneck:
            convs = [_conv(inputs, width, 1), _conv(width, width, 3, stride)]
            convs.append(_conv(width, 4 * width, 1))
        else:
            convs = [_conv(inputs, width, 3, stride), _conv(width, width, 3)]
        self.outputs = convs[-1].out_channels
        self._pairs = [(conv, nn.BatchNorm2d(conv.out_channels)) for conv in convs]
        for number, (conv, norm) in enumerate(self._pairs, 1):
            self.add_module(f"conv{number}", conv)
            self.add_module(f"bn{number}", norm)
        self.downsample = nn.Sequential()
        if stride > 1 or inputs != self.outputs:
            self.downsample.append(_conv(inputs, self.outputs, 1, stride))
            self.downsample.append(nn.BatchNorm2d(self.outputs))

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.downsample(x)
        for conv, norm in self._pairs[:-1]:
            x = norm(conv(x)).relu_()
        conv, norm = self._pairs[-1]
        return (norm(conv(x)) + shortcut).relu_()


def _centred(features: Tensor) -> Tensor:
    """Move a ResNet's features by half a cell, so that each describes the middle of its cell.

    A padded, strided convolution centres each on its cell's first pixel. Left so, a map would lie
    millimetres below what it shows.
    """
    return F.avg_pool2d(F.pad(features, [0, 1, 0, 1], "replicate"), 2, 1)


class ResNet(Encoder):
    """The standard ResNet. It gives each stage's map as its square root, to tame bright echoes."""

    stride = 32

    def __init__(self, width: int, blocks: tuple[int, ...], bottleneck: bool) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(3, width, 7, 2), nn.BatchNorm2d(width)
        widths, self._layers = [width], []
        for stage, count in enumerate(blocks):
            layer, inputs = nn.Sequential(), widths[-1]
            for number in range(count):
                stride = 2 if stage and not number else 1
                layer.append(block := _Residual(inputs, width * 2**stage, stride, bottleneck))
                inputs = block.outputs
            self.add_module(f"layer{stage + 1}", layer)
            self._layers.append(layer)
            widths.append(inputs)
        self.channels = widths[1:]

    def forward(self, grey: Tensor) -> list[Tensor]:
        maps = [F.max_pool2d(self.bn1(self.conv1(_as_imagenet(grey))), 3, 2, 1).relu()]
        for layer in self._layers:
            maps.append(layer(maps[-1]))
        return [_centred((each + 1e-3).sqrt()) for each in maps[1:]]  # A finite slope at 0.


class _TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int, mlp_width: int) -> None:
        super().__init__()
        self._heads = heads
        self._projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.attention = nn.ModuleDict(
            {
                "attention": nn.ModuleDict(self._projections),
                "output": nn.ModuleDict({"dense": nn.Linear(width, width)}),
            }
        )
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(width, mlp_width), "fc2": nn.Linear(mlp_width, width)}
        )
        self.layer_scale1, self.layer_scale2 = (
            nn.ParameterDict({"lambda1": torch.ones(width)}) for _ in range(2)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            project(normed).unflatten(2, (self._heads, -1)).transpose(1, 2)
            for project in self._projections.values()
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        attended = self.attention.get_submodule("output.dense")(attended)
        tokens = tokens + self.layer_scale1["lambda1"] * attended
        mixed = self.mlp["fc2"](F.gelu(self.mlp["fc1"](self.norm2(tokens))))
        return tokens + self.layer_scale2["lambda1"] * mixed


class _PatchEmbedding(nn.Module):
    def __init__(self, width: int, patch: int, grid: int) -> None:
        super().__init__()
        self._grid = grid
        self.patch_embeddings = nn.ModuleDict({"projection": nn.Conv2d(3, width, patch, patch)})
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.position_embeddings = nn.Parameter(torch.zeros(1, 1 + grid * grid, width))

    def forward(self, colour: Tensor) -> Tensor:
        patches = self.patch_embeddings["projection"](colour)
        table = self.position_embeddings[:, 1:].mT.unflatten(2, (self._grid, self._grid))
        patches = patches + F.interpolate(table, patches.shape[2:], mode="bicubic")
        first = (self.cls_token + self.position_embeddings[:, :1]).expand(len(patches), -1, -1)
        return torch.cat([first, patches.flatten(2).mT], dim=1)


class Dinov2(Encoder):
    """DINOv2's vision transformer. It gives the patch tokens after each quarter of its blocks."""

    def __init__(
        self, width: int, blocks: int, heads: int, mlp_width: int, patch: int, grid: int
    ) -> None:
        super().__init__()
        self.embeddings = _PatchEmbedding(width, patch, grid)
        self._blocks = [_TransformerBlock(width, heads, mlp_width) for _ in range(blocks)]
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(self._blocks)})
        self.layernorm = nn.LayerNorm(width, 1e-6)
        self._read_after = {-(-blocks * quarter // 4) for quarter in range(1, 5)}
        self.channels, self.stride = [width] * len(self._read_after), patch

    def forward(self, grey: Tensor) -> list[Tensor]:
        tokens, maps = self.embeddings(_as_imagenet(grey)), []
        shape = [side // self.stride for side in grey.shape[2:]]
        for number, block in enumerate(self._blocks, 1):
            tokens = block(tokens)
            if number in self._read_after:
                maps.append(self.layernorm(tokens[:, 1:]).mT.unflatten(2, shape))
        return maps
