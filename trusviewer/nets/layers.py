"""Stand-ins for layers that are slow, or that oneDNN gets wrong on some CPUs."""

from torch import Tensor, nn
from torch.nn import functional as F


def subsampled(x: Tensor, stride: int) -> Tensor:
    """Every `stride`-th row and column, which is all that a strided 1 x 1 convolution reads.

    Use it before a convolution of stride 1. With AVX2 and channels last, oneDNN's own strided
    1 x 1 convolution of under 8 channels gives wrong gradients, or corrupts the heap.
    """
    if stride == 1:
        return x
    # Unlike a slice's, pooling's gradient keeps the channels last.
    return F.avg_pool2d(x, 1, stride)


def doubling(conv: nn.Conv2d) -> nn.ConvTranspose2d:
    """One layer for a nearest-neighbour doubling and this trained 3 x 3 convolution after it.

    Neighbouring taps read the same pixel, so their weights are added: four products do for nine.
    """
    merged = nn.ConvTranspose2d(conv.in_channels, conv.out_channels, 4, 2, 1, device="meta")
    sums = F.avg_pool2d(conv.weight.detach(), 2, 1, 1, divisor_override=1)
    merged.weight = nn.Parameter(sums.flip(2, 3).transpose(0, 1).contiguous())
    merged.bias = conv.bias
    return merged
