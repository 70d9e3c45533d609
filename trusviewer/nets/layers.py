"""Layers that give a textbook layer's result for less work, and keep its weights' names."""

import torch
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


class PoolReLU(nn.Module):
    """A 3 x 3 maximum at every second row and column, then a ReLU."""

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad or not x.is_cpu or x.dtype != torch.bfloat16:
            return F.max_pool2d(x, 3, 2, 1).relu_()
        # A CPU pools bfloat16 slowly. Its bits, as integers, keep the order of all that the ReLU
        # lets through, and the sign of the rest.
        bits = x.view(torch.int16)
        for axis in (2, 3):
            even, odd = (bits.movedim(axis, 0)[start::2] for start in (0, 1))
            largest = even.clamp(min=0)
            largest[: len(odd)].clamp_(min=odd)
            largest[1:].clamp_(min=odd[: len(even) - 1])
            bits = largest.movedim(0, axis)
        return bits.view(torch.bfloat16)


class UpConv(nn.Sequential):
    """Nearest-neighbour doubling, then a convolution of size 3.

    In 2D, each of an input pixel's four outputs sees only 2 x 2 different inputs. So one 2 x 2
    convolution with summed weights gives all four, for 4/9 of the products.
    """

    def __init__(self, conv: nn.Module) -> None:
        super().__init__(nn.Upsample(scale_factor=2), conv)

    def forward(self, input: Tensor) -> Tensor:
        doubling, conv = self
        if not (isinstance(conv, nn.Conv2d) and conv.bias is not None and input.is_cpu):
            return conv(doubling(input))
        summed = F.avg_pool2d(F.pad(conv.weight, (1, 1, 1, 1)), 2, 1, divisor_override=1)
        weight = torch.cat(
            [summed[..., row::2, column::2] for row in (1, 0) for column in (1, 0)]
        ).contiguous(memory_format=torch.channels_last)
        fours = F.conv2d(input, weight, conv.bias.repeat(4), padding=1)
        count, _, rows, columns = fours.shape
        woven = fours.unflatten(1, (2, 2, -1)).permute(0, 4, 1, 5, 2, 3)
        doubled = woven.reshape(count, 2 * rows, 2 * columns, -1)
        return doubled[:, 1:-1, 1:-1].permute(0, 3, 1, 2)
