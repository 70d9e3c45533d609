"""Convolutions in 8-bit integers, which an x86 CPU without bfloat16 does twice as fast."""

import math
from typing import TypeGuard

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TOP = 127
"""Inputs take only 7 bits. AVX2 adds two products in 16 bits, which 8 would overflow."""
_LEAST_STEP = 1e-20
_LEAST_CHANNELS = 64


class Int8Conv2d(nn.Module):
    """Stands in for a trained convolution. It takes and gives float32.

    Each picture is scaled by its own range. So nothing is clipped, no data is needed to calibrate
    it, and a picture's result does not depend on the others in its batch.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self._bias = conv.bias
        self._layout = conv.stride, conv.padding, conv.dilation, conv.groups
        steps = conv.weight.abs().amax(dim=(1, 2, 3)).clamp(min=_LEAST_STEP) / _TOP
        whole = _rounded(conv.weight / steps[:, None, None, None]).clamp(-_TOP, _TOP).char()
        packed = torch.ops.onednn.qconv_prepack(whole, steps, 1.0, 0, *self._layout)
        self._weights = packed, steps, torch.zeros(len(steps), dtype=torch.int64)

    @staticmethod
    def suits(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
        """A narrower layer, or a kernel of one tap, has too few weights for errors to cancel."""
        return (
            isinstance(layer, nn.Conv2d)
            and layer.kernel_size == (3, 3)
            and layer.in_channels >= _LEAST_CHANNELS
        )

    def forward(self, x: Tensor) -> Tensor:
        results = [self._convolved(picture) for picture in x.split(1)]
        return torch.cat(results) if len(results) > 1 else results[0]

    def _convolved(self, x: Tensor) -> Tensor:
        low, high = min(float(x.amin()), 0), max(float(x.amax()), 0)
        step = max((high - low) / (_TOP - 1), _LEAST_STEP)
        zero = math.ceil(-low / step) if math.isfinite(step) else 0  # NaN stays NaN, by the step.
        whole = torch.add(torch.tensor(zero + 0.5), x, alpha=1 / step).char().view(torch.uint8)
        as_float = 1.0, 0, torch.float32, "none", (), ""
        return torch.ops.onednn.qconv2d_pointwise(
            whole, step, zero, *self._weights, self._bias, *self._layout, *as_float
        )


def _rounded(weights: Tensor) -> Tensor:
    """Round so that each kernel keeps its sum, and an even input gives nearly the exact result."""
    sums = F.pad(weights.flatten(2).cumsum(dim=2).round(), [1, 0])
    return sums.diff().reshape(weights.shape)
