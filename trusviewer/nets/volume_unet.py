"""A compact 3D U-Net that sees a whole volume at once."""

from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SIZE_MULTIPLE = 8
_GLANCE = 16
POSES = [(order, flips) for order in permutations(range(3)) for flips in ((), (1,))]
"""Axis orders, each with its second axis forward or reversed. The first changes nothing.

One of them turns any volume upright: along the probe, toward the probe, then across.
"""


def glance(cubes: Tensor) -> Tensor:
    """The few voxels in which the shape of a sweep shows which way up it is."""
    # On the CPU, because not every backend has this pooling.
    return F.adaptive_avg_pool3d(cubes.cpu(), _GLANCE).to(cubes.device)


def _unit(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv3d(inputs, outputs, size, stride, padding=1, bias=False)
    # Each volume is normalised by its own statistics, which carry over from simulation to scans.
    return nn.Sequential(conv, nn.GroupNorm(max(outputs // 4, 1), outputs), nn.ReLU(inplace=True))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(inputs, outputs, 1), nn.Upsample(scale_factor=2))


class VolumeUNet(nn.Module):
    """Finds which way up a volume is, and outlines the gland in an upright one.

    Inputs are [batch, 1, D, H, W], and each size must divide by 8. It works at half the input's
    resolution and below, where a CPU can afford wide layers; its head predicts the eight input
    voxels under each feature.
    """

    def __init__(self, width: int = 32, cube: int = 48) -> None:
        super().__init__()
        self.cube = cube
        """The side of the cubes that it trains on. A smaller volume is padded to it."""
        fine, middle, coarse = width, 2 * width, 3 * width
        self.down1 = nn.Sequential(_unit(1, fine, 4, 2), _unit(fine, fine))
        self.down2 = nn.Sequential(_unit(fine, middle, 3, 2), _unit(middle, middle))
        self.down3 = _unit(middle, coarse, 3, 2)
        self.context = nn.ModuleList(
            nn.Sequential(_unit(coarse, coarse), _unit(coarse, coarse)) for _ in range(2)
        )
        self.up2, self.merge2 = _up(coarse, middle), _unit(middle, middle)
        self.up1, self.merge1 = _up(middle, fine), _unit(fine, fine)
        self.head = nn.Conv3d(fine, 8, 1)
        self.uprightness = nn.Sequential(
            *(_unit(1, 16), _unit(16, 32, 3, 2), _unit(32, 32, 3, 2)),
            *(nn.Flatten(), nn.Linear(32 * 4**3, 1)),
        )

    def forward(self, cubes: Tensor) -> tuple[Tensor, Tensor]:
        """For training: gland logits, and [batch, 12] logits of how upright each pose looks."""
        posed = [
            cube.permute(order).flip(flips)
            for cube in glance(cubes)[:, 0]
            for order, flips in POSES
        ]
        return self.gland_logits(cubes), self.uprightness(torch.stack(posed)[:, None]).view(
            len(cubes), -1
        )

    def gland_logits(self, volume: Tensor) -> Tensor:
        layout = torch.contiguous_format if volume.is_mps else torch.channels_last_3d
        fine = self.down1(volume.contiguous(memory_format=layout))
        middle = self.down2(fine)
        coarse = self.down3(middle)
        for block in self.context:
            coarse = coarse + block(coarse)
        middle = self.merge2(F.relu(middle + self.up2(coarse)))
        eighths: Tensor = self.head(self.merge1(F.relu(fine + self.up1(middle))))
        interleaved = eighths.unflatten(1, (2, 2, 2)).permute(0, 4, 1, 5, 2, 6, 3)
        return interleaved.reshape(volume.shape)
