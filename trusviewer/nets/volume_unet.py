"""A compact 3D U-Net that sees a whole volume at once."""

from itertools import permutations
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.losses import soft_dice_loss

SIZE_MULTIPLE = 8


class Pose(NamedTuple):
    """Turns an array's last three axes upright: along the probe, toward the probe, then across."""

    order: tuple[int, ...]
    reversed_depth: bool

    def turn(self, array: Tensor) -> Tensor:
        turned = array.movedim([axis - 3 for axis in self.order], [-3, -2, -1])
        return turned.flip(-2) if self.reversed_depth else turned

    def undo(self, upright: Tensor) -> Tensor:
        turned = upright.flip(-2) if self.reversed_depth else upright
        return turned.movedim([-3, -2, -1], [axis - 3 for axis in self.order])

    @property
    def crosswise(self) -> "Pose":
        return Pose(self.order[::-1], self.reversed_depth)


POSES = [Pose(order, flip) for order in permutations(range(3)) for flip in (False, True)]
"""Every volume is turned upright by one of these poses. The first changes nothing."""
NO_POSE = -1
"""The label of a view that has no right way up."""


def _unit(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv3d(inputs, outputs, size, stride, padding=1, bias=False)
    # Each volume is normalised by its own statistics, which carry over from simulation to scans.
    return nn.Sequential(conv, nn.GroupNorm(max(outputs // 4, 1), outputs), nn.ReLU(inplace=True))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(inputs, outputs, 1), nn.Upsample(scale_factor=2))


class VolumeUNet(GlandNetwork):
    """Finds which way up a volume is, and outlines the gland in an upright one.

    Inputs are [batch, 1, D, H, W], and each size must divide by 8. It works at half the input's
    resolution and below, where a CPU can afford wide layers; its head predicts the eight input
    voxels under each feature.
    """

    def __init__(self, width: int = 32, cube: int = 48, glance: int = 16) -> None:
        super().__init__()
        self.cube = cube
        """The side of the cubes that it trains on. A smaller volume is padded to it."""
        self._glance = glance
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
            _unit(1, 16) if glance == 16 else _unit(1, 16, 4, 2),
            *(_unit(16, 32, 3, 2), _unit(32, 32, 3, 2)),
            *(nn.Flatten(), nn.Linear(32 * 4**3, 1)),
        )

    @property
    def last_layer(self) -> nn.Module:
        return self.head

    def pose_logits(self, cubes: Tensor) -> Tensor:
        """[batch, 12]: how upright each pose makes a shrunken copy of each cube look."""
        pooled = cubes.cpu() if cubes.is_mps else cubes  # MPS lacks this pooling.
        small = F.adaptive_avg_pool3d(pooled.float(), self._glance).to(cubes)
        posed = torch.stack([pose.turn(small) for pose in POSES], dim=1)
        return self.uprightness(posed.flatten(0, 1)).view(len(cubes), -1).float()

    def pose_loss(self, cubes: Tensor, poses: Tensor) -> Tensor:
        """Cross-entropy on which pose makes each cube upright. `NO_POSE` adds nothing."""
        logits = self.pose_logits(cubes)
        return F.cross_entropy(logits, poses, ignore_index=NO_POSE, reduction="sum") / len(cubes)

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        fine = self.down1(images)
        middle = self.down2(fine)
        coarse = self.down3(middle)
        for block in self.context:
            coarse = coarse + block(coarse)
        return coarse, [fine, middle]

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        fine, middle = skips
        middle = self.merge2(F.relu(middle + self.up2(z)))
        eighths: Tensor = self.head(self.merge1(F.relu(fine + self.up1(middle))))
        interleaved = eighths.unflatten(1, (2, 2, 2)).permute(0, 4, 1, 5, 2, 6, 3)
        return interleaved.reshape(len(z), 1, *(2 * size for size in fine.shape[2:]))

    def gland_logits(self, output: Tensor) -> Tensor:
        return output.float()

    def loss(self, output: Tensor, truth: Tensor) -> Tensor:
        entropy = F.binary_cross_entropy_with_logits(output.float(), truth)
        return entropy + soft_dice_loss(output.float().sigmoid(), truth)
