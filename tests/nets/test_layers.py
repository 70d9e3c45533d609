import pytest
import torch
from torch import nn
from torch.nn import functional as F

from trusviewer.inference.device import FLOAT32_VARIABLE
from trusviewer.inference.model import REFINING_GLAND_MODEL, Model
from trusviewer.inference.weights import load_network, read_network
from trusviewer.nets.layers import doubling, subsampled
from trusviewer.nets.winograd import WinogradConv2d


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (7, 10)])
def test_subsampling_and_then_convolving_is_a_strided_convolution(shape):
    torch.manual_seed(0)
    x, weight = torch.randn(2, 3, *shape), torch.randn(5, 3, 1, 1)
    torch.testing.assert_close(F.conv2d(subsampled(x, 2), weight), F.conv2d(x, weight, stride=2))


@pytest.mark.parametrize("shape", [(1, 1), (7, 10)])
def test_one_layer_doubles_and_convolves_as_two_do_up_to_the_edges(shape):
    torch.manual_seed(0)
    x, conv = torch.randn(2, 3, *shape), nn.Conv2d(3, 5, 3, padding=1)
    torch.testing.assert_close(doubling(conv)(x), conv(F.interpolate(x, scale_factor=2)))


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (16, 8), (7, 19)])
def test_winograds_convolution_is_the_usual_one_at_any_size(shape, bias):
    torch.manual_seed(0)
    x, conv = torch.randn(3, 32, *shape), nn.Conv2d(32, 64, 3, padding=1, bias=bias)
    fast = WinogradConv2d(conv.requires_grad_(False))
    torch.testing.assert_close(fast(x), conv(x), rtol=0, atol=1e-3)


@pytest.mark.parametrize("layout", [{"stride": 2}, {"dilation": 2}, {"padding": 0}, {"groups": 2}])
def test_winograds_convolution_stands_in_for_no_other_layout(layout):
    assert not WinogradConv2d.suits(nn.Conv2d(64, 64, 3, **{"padding": 1} | layout))


def test_a_network_made_ready_to_predict_gives_its_plain_forms_result(monkeypatch):
    monkeypatch.setenv(FLOAT32_VARIABLE, "1")
    torch.manual_seed(0)
    model, x = Model.bundled(REFINING_GLAND_MODEL), torch.rand(1, 3, 32, 40)
    ready, plain = load_network(model, torch.device("cpu")), read_network(model).eval()
    kinds = {type(layer) for layer in ready.modules()}
    assert kinds & {nn.Upsample, WinogradConv2d} == {WinogradConv2d}
    torch.testing.assert_close(ready(x), plain(x), rtol=1e-3, atol=1e-3)
