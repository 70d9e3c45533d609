import pytest
import torch
from torch import nn

from trusviewer.nets.int8 import Int8Conv2d

pytestmark = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs AVX2")


def both(**layout):
    torch.manual_seed(0)
    conv = nn.Conv2d(32, 48, 3, **layout).requires_grad_(False)
    return conv, Int8Conv2d(conv)


@pytest.mark.parametrize("layout", [{"padding": 1, "stride": 2}, {"padding": 4, "dilation": 4}])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-300, 900), (-5, -4), (0, 0)])
def test_it_is_near_the_float32_convolution_at_any_range(layout, low, high):
    conv, reduced = both(**layout)
    x = low + (high - low) * torch.rand(2, 32, 9, 14)
    exact = conv(x)
    assert (reduced(x) - exact).norm() < 0.02 * exact.norm()


def test_a_picture_gives_the_same_beside_a_far_brighter_one():
    _, reduced = both(padding=1)
    x = torch.randn(1, 32, 8, 8)
    assert torch.equal(reduced(torch.cat([1000 * x, x]))[1:], reduced(x))


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_a_value_that_is_no_number_does_not_become_one(value):
    _, reduced = both(padding=1)
    x = torch.randn(1, 32, 8, 8)
    x[0, 0, 4, 4] = value
    assert not reduced(x)[0, :, 4, 4].isfinite().any()
