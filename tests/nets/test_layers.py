import pytest
import torch
from torch.nn import functional as F

from trusviewer.nets.layers import subsampled


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (7, 10)])
def test_subsampling_and_then_convolving_is_a_strided_convolution(shape):
    torch.manual_seed(0)
    x, weight = torch.randn(2, 3, *shape), torch.randn(5, 3, 1, 1)
    torch.testing.assert_close(F.conv2d(subsampled(x, 2), weight), F.conv2d(x, weight, stride=2))
