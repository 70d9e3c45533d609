import pytest
import torch
from torch import nn
from torch.nn import functional as F

from trusviewer.nets.layers import PoolReLU, UpConv, subsampled


def same_values_and_gradients(layer, x):
    layer, x = layer.double(), x.double().requires_grad_()
    ours, theirs = layer(x), nn.Sequential(*layer)(x)
    torch.testing.assert_close(ours, theirs)
    push, inputs = torch.randn_like(ours), [x, *layer.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, push) for y in (ours, theirs)))


@pytest.mark.parametrize("shape", [(1, 1), (5, 2), (4, 7), (2, 3, 4)])
def test_a_convolution_before_doubling_is_the_one_after_it(shape):
    torch.manual_seed(0)
    conv = (nn.Conv2d if len(shape) == 2 else nn.Conv3d)(3, 5, 3, padding=1)
    same_values_and_gradients(UpConv(conv), torch.randn(2, 3, *shape))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (7, 8), (16, 9)])
def test_pooling_by_bits_is_exact(shape):
    torch.manual_seed(0)
    x = (torch.randn(2, 4, *shape) * 10 ** torch.randn(2, 4, *shape) - 1).bfloat16()
    x = x.contiguous(memory_format=torch.channels_last)
    assert PoolReLU()(x).equal(F.max_pool2d(x, 3, 2, 1).relu())


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (7, 10)])
def test_subsampling_and_then_convolving_is_a_strided_convolution(shape):
    torch.manual_seed(0)
    x, weight = torch.randn(2, 3, *shape), torch.randn(5, 3, 1, 1)
    torch.testing.assert_close(F.conv2d(subsampled(x, 2), weight), F.conv2d(x, weight, stride=2))
