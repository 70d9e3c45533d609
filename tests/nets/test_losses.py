from math import log, sqrt

import pytest
import torch
from torch.distributions import Dirichlet, kl_divergence

from trusviewer.nets import losses
from trusviewer.nets.dafnet import DAFNet

P, Y = torch.tensor([0.5, 1, 0.5]), torch.tensor([1.0, 1, 0])


def test_the_dice_losses_by_hand():
    assert losses.soft_dice_loss(P, Y).item() == pytest.approx(1 - 4 / 5)
    assert losses.two_class_dice_loss(P, Y).item() == pytest.approx((1 / 5 + 1 / 3) / 2)
    assert losses.squared_dice_loss(P, Y).item() == pytest.approx(1 - 4 / 4.5)


def test_distillation_by_hand():
    assert losses.distillation_loss(P, Y).item() == pytest.approx(0.5 / 3)


def test_dafnet_weighs_its_nine_outputs():
    with torch.device("meta"):
        network = DAFNet(2)
    loss = network.loss(torch.zeros(1, 9, 1, 1, 2), torch.tensor([1.0, 0]).view(1, 1, 1, 1, 2))
    assert loss.item() == pytest.approx(5.8 * log(2) + 6.3 * (1 - 2 / 2.5))


def test_vicreg_by_hand():
    first = torch.tensor([[0.0, 0], [1, 2]])  # Variances 0.5 and 2; covariance 1.
    second = torch.tensor([[0.0, 0], [0, 2]])  # Variances 0 and 2; covariance 0.
    invariance, covariance = 1 / 4, 2 * 1**2 / 2
    variance = (1 - sqrt(0.5001)) / 2 + (1 - sqrt(0.0001)) / 2
    expected = (25 * invariance + 25 * variance + covariance) / 51
    assert losses.vicreg_loss(first, second).item() == pytest.approx(expected)


def test_the_evidential_loss_by_hand():
    outputs, labels = torch.tensor([[1.0, 2], [-3, 4]]), torch.tensor([1, 1])
    # Alphas (2, 3) and (1, 5). Only the first has misleading evidence, which leaves (2, 1).
    errors = [2 * (0.4**2 + 0.24 / 6), 2 * (1 / 36 + 5 / 36 / 7)]
    divergence = log(2) - 1 / 2
    uniform = Dirichlet(torch.ones(2))
    assert kl_divergence(Dirichlet(torch.tensor([2.0, 1])), uniform) == pytest.approx(divergence)
    found = losses.evidential_losses(outputs, labels, 0.5).tolist()
    assert found == pytest.approx([errors[0] + 0.5 * divergence, errors[1]], rel=1e-5)


def test_co_teaching_keeps_the_least_losses_in_equal_numbers():
    loss, labels = torch.tensor([0.9, 0.1, 0.3, 0.2, 0.8]), torch.tensor([1, 0, 1, 0, 1])
    assert losses.co_teaching_picks(loss, labels, 0.4).tolist() == [1, 2]
    assert losses.co_teaching_picks(loss, labels, 0).tolist() == [1, 3, 2, 4]
    assert losses.co_teaching_picks(loss, labels, 0.6).tolist() == []
