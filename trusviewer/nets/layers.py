"""A stand-in for the stride of a 1 x 1 convolution, which oneDNN gets wrong on some CPUs."""

from torch import Tensor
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
