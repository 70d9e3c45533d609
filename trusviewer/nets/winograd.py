"""Winograd's 3 x 3 convolution: the same result in float32, with 100 products in place of 576.

See Lavin and Gray, "Fast algorithms for convolutional neural networks", 2016.
"""

from typing import TypeGuard

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_POINTS = (0, 1, -1, 1 / 2, -1 / 2, 2, -2, 3 / 4, -3 / 4)
"""Where the polynomials are evaluated, besides infinity. These keep errors near 1 in 30,000."""
_READ = len(_POINTS) + 1
_TILE = _READ - 2
_LEAST_INPUTS, _LEAST_OUTPUTS, _MOST_KERNELS = 32, 64, 2**15


def _powers(count: int) -> Tensor:
    """The matrix that takes a polynomial's `count` coefficients to its value at each point."""
    finite = torch.tensor(_POINTS, dtype=torch.float64)[:, None] ** torch.arange(count)
    return torch.cat([finite, torch.eye(count)[-1:]])


def _on_both_axes(matrix: Tensor, tiles: Tensor) -> Tensor:
    """Multiply the first axis by the matrix, and then the second. The rest become one."""
    rows, columns = matrix.shape
    halfway = (matrix @ tiles.reshape(columns, -1)).view(rows, columns, -1)
    return torch.bmm(matrix.expand(rows, -1, -1), halfway)


class WinogradConv2d(nn.Module):
    """Stands in for a trained convolution on a CPU. Its result has the channels last."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self._into = _powers(_READ).inverse().T.float().contiguous()
        self._back = _powers(_TILE).T.float().contiguous()
        kernels = _on_both_axes(_powers(3).float(), conv.weight.permute(2, 3, 1, 0))
        self._kernels, self._bias = kernels.view(_READ**2, conv.in_channels, -1), conv.bias

    @staticmethod
    def suits(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
        """A narrower layer gains less than its transforms cost. A wider one outgrows the cache."""
        return (
            isinstance(layer, nn.Conv2d)
            and layer.kernel_size == (3, 3)
            and layer.stride == layer.padding == layer.dilation == (1, 1)
            and layer.groups == 1
            and layer.in_channels >= _LEAST_INPUTS
            and _LEAST_OUTPUTS <= layer.out_channels <= _MOST_KERNELS / layer.in_channels
        )

    def forward(self, x: Tensor) -> Tensor:
        count, channels, rows, columns = x.shape
        padding = [0, 0, 1, 1 + -columns % _TILE, 1, 1 + -rows % _TILE]
        padded = F.pad(x.permute(0, 2, 3, 1), padding)
        tiles = padded.unfold(1, _READ, _TILE).unfold(2, _READ, _TILE).permute(4, 5, 0, 1, 2, 3)
        products = _on_both_axes(self._into, tiles).view(_READ**2, -1, channels) @ self._kernels
        down, across = tiles.shape[3:5]
        results = _on_both_axes(self._back, products).view(_TILE, _TILE, count, down, across, -1)
        whole = results.permute(2, 3, 0, 4, 1, 5).reshape(count, down * _TILE, across * _TILE, -1)
        if self._bias is not None:
            whole += self._bias
        return whole[:, :rows, :columns].permute(0, 3, 1, 2)
