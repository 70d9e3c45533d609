"""DAFNet: a 3D ResNeXt whose feature pyramid is refined by attention, with deep supervision."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.losses import squared_dice_loss

_ENTROPY_WEIGHTS = (1, 0.4, 0.5, 0.7, 0.8, 0.4, 0.5, 0.7, 0.8)
_DICE_WEIGHTS = (1, 0.4, 0.5, 0.7, 0.8, 0.4, 0.7, 0.8, 1.0)
"""The loss weights of the final output, then F1 to F4, then R1 to R4."""
_IN_PLANE, _NO_STRIDE = (1, 2, 2), (1, 1, 1)


def _resized(x: Tensor, size: torch.Size) -> Tensor:
    return x if x.shape[2:] == size else F.interpolate(x, size, mode="trilinear")


class ResNeXtBlock(nn.Module):
    def __init__(
        self, inputs: int, inner: int, groups: int, stride: tuple[int, int, int], dilation: int
    ) -> None:
        super().__init__()

        def normed(conv: nn.Conv3d) -> nn.Sequential:
            return nn.Sequential(conv, nn.GroupNorm(groups, conv.out_channels))

        self.narrow = normed(nn.Conv3d(inputs, inner, 1, bias=False))
        self.grouped = normed(nn.Conv3d(inner, inner, 3, stride, dilation, dilation, groups, False))
        self.widen = normed(nn.Conv3d(inner, 2 * inner, 1, bias=False))
        self.shortcut = (
            nn.Identity()
            if inputs == 2 * inner
            else normed(nn.Conv3d(inputs, 2 * inner, 1, stride, bias=False))
        )
        self.bend = nn.PReLU()

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bend(self.grouped(self.bend(self.narrow(x))))
        return self.bend(self.widen(inner) + self.shortcut(x))


class DAFNet(GlandNetwork):
    """[batch, 1, D, H, W] to one channel of logits, and in training eight side outputs after it.

    Every width, and the number of groups, is in proportion to `filters`.
    """

    def __init__(self, filters: int = 32) -> None:
        super().__init__()
        width = 2 * filters

        def units(inputs: int, outputs: int, *sizes: int) -> nn.Sequential:
            layers: list[nn.Module] = []
            for size in sizes:
                conv = nn.Conv3d(outputs if layers else inputs, outputs, size, padding=size // 2)
                layers += [conv, nn.GroupNorm(filters, outputs), nn.PReLU()]
            return nn.Sequential(*layers)

        self.stem = nn.Sequential(
            nn.Conv3d(1, width, 7, _IN_PLANE, 3, bias=False),
            *(nn.GroupNorm(filters, width), nn.PReLU(), nn.MaxPool3d(3, 2, 1)),
        )
        self.stages, inputs = nn.ModuleList(), width
        for number, count in enumerate((3, 4, 6, 3)):
            inner, blocks = 2 * width << number, nn.Sequential()
            for block in range(count):
                stride = _IN_PLANE if (number, block) == (1, 0) else _NO_STRIDE
                blocks.append(ResNeXtBlock(inputs, inner, filters, stride, 1 + number // 2))
                inputs = 2 * inner
            self.stages.append(blocks)
        levels = range(4)
        self.lateral = nn.ModuleList(units(4 * width << n, 2 * width, 1) for n in levels)
        self.fusion = units(8 * width, width, 1, 3, 3)
        self.attend = nn.ModuleList(
            units(3 * width, width, 1, 3).append(nn.Conv3d(width, width, 3, padding=1))
            for _ in levels
        )
        self.refine = nn.ModuleList(units(3 * width, width, 1, 3, 3) for _ in levels)
        self.gather = units(4 * width, width, 1)
        self.atrous = nn.ModuleList(
            nn.Sequential(
                nn.Conv3d(width, width, 3, padding=(1, rate, rate), dilation=(1, rate, rate)),
                nn.GroupNorm(filters, width),
            )
            for rate in (1, 6, 12, 18)
        )
        self.join = nn.Sequential(nn.Conv3d(4 * width, width, 1), nn.GroupNorm(filters, width))
        self.head = nn.Conv3d(width, 1, 1)
        self.sides = nn.ModuleList(nn.Conv3d(n * width, 1, 1) for n in (2, 1) for _ in levels)

    @property
    def last_layer(self) -> nn.Module:
        return self.head

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """z is the fusion M. The skips are F1 to F4, then the input, for its size."""
        x, pyramid = self.stem(images), []
        for stage, lateral in zip(self.stages, self.lateral, strict=True):
            x = stage(x)
            pyramid.append(lateral(x))
        for level in (2, 1, 0):
            pyramid[level] = pyramid[level] + _resized(pyramid[level + 1], pyramid[level].shape[2:])
        pyramid = [_resized(level, pyramid[0].shape[2:]) for level in pyramid]
        return self.fusion(torch.cat(pyramid[::-1], 1)), [*pyramid, images]

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        *pyramid, images = skips
        refined = [
            refine(torch.cat([level, attend(torch.cat([level, z], 1)).sigmoid() * z], 1))
            for level, attend, refine in zip(pyramid, self.attend, self.refine, strict=True)
        ]
        gathered = self.gather(torch.cat(refined, 1))
        outputs = [self.head(self.join(torch.cat([each(gathered) for each in self.atrous], 1)))]
        if self.training:
            outputs += [side(x) for side, x in zip(self.sides, pyramid + refined, strict=True)]
        return _resized(torch.cat(outputs, 1), images.shape[2:])

    def gland_logits(self, output: Tensor) -> Tensor:
        return output[:, :1].float()

    def loss(self, output: Tensor, truth: Tensor) -> Tensor:
        terms = zip(output.float().split(1, 1), _ENTROPY_WEIGHTS, _DICE_WEIGHTS, strict=False)
        return torch.stack(
            [
                entropy * F.binary_cross_entropy_with_logits(logits, truth)
                + dice * squared_dice_loss(logits.sigmoid(), truth)
                for logits, entropy, dice in terms
            ]
        ).sum()
