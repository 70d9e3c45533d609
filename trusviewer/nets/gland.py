"""What every gland network offers, so that one trainer and one adapter serve them all."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.losses import two_class_dice_loss


class GlandNetwork(nn.Module):
    """The defaults suit a network with two output channels: background, then gland."""

    def encode(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return z, the deepest feature, which distillation compares, and the skip features."""
        raise NotImplementedError

    def decode(self, z: Tensor, skips: list[Tensor]) -> Tensor:
        raise NotImplementedError

    @property
    def last_layer(self) -> nn.Module:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.decode(*self.encode(images))

    def gland_logits(self, output: Tensor) -> Tensor:
        """Return one channel of logits, above 0 where gland is likelier than background."""
        return output[:, 1:].float() - output[:, :1].float()

    def loss(self, output: Tensor, truth: Tensor) -> Tensor:
        return two_class_dice_loss(self.gland_logits(output).sigmoid(), truth)


@dataclass(frozen=True)
class Operations:
    """The 2D or the 3D form of each operation."""

    dimensions: int

    def conv(self, inputs: int, outputs: int, size: int, dilation: int = 1) -> nn.Module:
        kind: Any = nn.Conv3d if self.dimensions == 3 else nn.Conv2d
        return kind(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation)

    def norm(self, channels: int) -> nn.Module:
        return nn.BatchNorm3d(channels) if self.dimensions == 3 else nn.BatchNorm2d(channels)

    def pool(self, x: Tensor) -> Tensor:
        return F.max_pool3d(x, 2) if self.dimensions == 3 else F.max_pool2d(x, 2)
