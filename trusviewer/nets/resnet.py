"""TRUSformer's ROI encoder: ResNet-18 with one basic block a stage and one input channel."""

from torch import Tensor, nn

from trusviewer.nets.layers import subsampled

_EARLY_LAYERS = 5


def _conv_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _conv_norm(inputs, outputs, 3, stride)
        self.second = _conv_norm(outputs, outputs, 3, 1)
        same_shape = stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if same_shape else _conv_norm(inputs, outputs, 1, 1)
        self._stride = stride

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.shortcut(subsampled(x, self._stride))
        return self.second(self.first(x).relu_()).add_(shortcut).relu_()


class ResNet10(nn.Sequential):
    """[rois, 1, H, W] to [rois, 8 x width]."""

    def __init__(self, width: int = 64) -> None:
        super().__init__(
            _conv_norm(1, width, 7, 2),
            nn.MaxPool2d(3, 2, 1),
            nn.ReLU(inplace=True),  # The same as before the pooling, on a quarter of the values.
            BasicBlock(width, width, 1),
            BasicBlock(width, 2 * width, 2),
            BasicBlock(2 * width, 4 * width, 2),
            BasicBlock(4 * width, 8 * width, 2),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )
        self.features = 8 * width

    def early(self, rois: Tensor) -> Tensor:
        """The layers with large maps and few weights. `late` does the rest."""
        return nn.Sequential(*list(self)[:_EARLY_LAYERS])(rois)

    def late(self, maps: Tensor) -> Tensor:
        return nn.Sequential(*list(self)[_EARLY_LAYERS:])(maps)
