"""A compact 2D U-Net that outlines the gland on one B-mode frame."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.gland import GlandNetwork

SIZE_MULTIPLE, LEAST_SIDE = 16, 64
_ROWS_A_DEPTH_UNIT = 100
_EMPTY_FRAME_WEIGHT = 0.2


def padded_side(length: int) -> int:
    """The least side that the network takes and that holds this many pixels."""
    return max(length + -length % SIZE_MULTIPLE, LEAST_SIDE)


def _unit(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    # Each frame is normalised by its own statistics, which carry over from simulation to scans.
    return nn.Sequential(conv, nn.GroupNorm(outputs // 8, outputs), nn.ReLU(inplace=True))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.Upsample(scale_factor=2))


class FrameUNet(GlandNetwork):
    """Finds which edge the probe is on, and outlines the gland in a frame with the probe on top.

    Inputs are [batch, 1, rows, columns], with sides from `padded_side`. The output has two
    channels of logits: that a pixel is gland, and that the frame shows a gland at all.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        fine, middle, coarse, deepest = width, 2 * width, 4 * width, 6 * width
        self.down1 = nn.Sequential(_unit(2, fine, 4, 2), _unit(fine, fine))
        self.down2 = nn.Sequential(_unit(fine, middle, 3, 2), _unit(middle, middle))
        self.down3 = nn.Sequential(_unit(middle, coarse, 3, 2), _unit(coarse, coarse))
        self.down4 = _unit(coarse, deepest, 3, 2)
        self.context = nn.ModuleList(
            nn.Sequential(_unit(deepest, deepest), _unit(deepest, deepest)) for _ in range(2)
        )
        self.up3, self.merge3 = _up(deepest, coarse), _unit(coarse, coarse)
        self.up2, self.merge2 = _up(coarse, middle), _unit(middle, middle)
        self.head = nn.Conv2d(middle, 4, 1)
        self.presence = nn.Sequential(nn.Linear(2 * deepest, 32), nn.ReLU(), nn.Linear(32, 1))
        self.uprightness = nn.Sequential(
            _unit(1, 8, 4, 2), _unit(8, 16, 3, 2), _unit(16, 32, 3, 2), nn.Conv2d(32, 1, 1)
        )

    @property
    def last_layer(self) -> nn.Module:
        return self.head

    def probe_on_top_logits(self, images: Tensor) -> Tensor:
        """[batch]: above 0 where the probe is likelier on top. A flip changes only the sign."""
        both = F.avg_pool2d(torch.cat([images, images.flip(-2)]), (1, 2))

        top, bottom = self.uprightness(both).float().mean(dim=(1, 2, 3)).chunk(2)
        return 8 * (top - bottom)

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        depth = torch.arange(images.shape[2], device=images.device)[:, None] / _ROWS_A_DEPTH_UNIT
        middle = self.down2(self.down1(torch.cat([images, depth.expand_as(images)], dim=1)))
        coarse = self.down3(middle)
        deepest = self.down4(coarse)
        for block in self.context:
            deepest = deepest + block(deepest)
        return deepest, [middle, coarse]

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        middle, coarse = skips
        coarse = self.merge3(F.relu(coarse + self.up3(z)))
        halved = F.pixel_shuffle(self.head(self.merge2(F.relu(middle + self.up2(coarse)))), 2)
        pixels = F.interpolate(halved.float().contiguous(), scale_factor=2, mode="bilinear")
        shown = self.presence(torch.cat([z.mean(dim=(2, 3)), z.amax(dim=(2, 3))], dim=1))
        return torch.cat([pixels, shown.float()[..., None, None].expand_as(pixels)], dim=1)

    def gland_logits(self, output: Tensor) -> Tensor:
        return output.amin(dim=1, keepdim=True)

    def loss(self, output: Tensor, truth: Tensor) -> Tensor:
        """Cross-entropy plus each frame's Dice loss, plus cross-entropy on showing a gland."""
        logits, truth = output[:, 0].flatten(1), truth.flatten(1)
        shown, probability = (truth.amax(dim=1) > 0.5).float(), logits.sigmoid()
        entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean(dim=1)
        dice = (2 * (probability * truth).sum(dim=1) + 1) / ((probability + truth).sum(dim=1) + 1)
        pixels = entropy * shown.clamp(min=_EMPTY_FRAME_WEIGHT) + shown * (1 - dice)
        return pixels.mean() + 0.2 * F.binary_cross_entropy_with_logits(output[:, 1, 0, 0], shown)
