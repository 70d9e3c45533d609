"""Training losses. Each Dice sums over the whole batch."""

import torch
from torch import Tensor
from torch.nn import functional as F


def soft_dice_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """1 - (2 sum(py) + 1) / (sum(p) + sum(y) + 1)."""
    return 1 - (2 * (probability * truth).sum() + 1) / (probability.sum() + truth.sum() + 1)


def two_class_dice_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """CoordDR-UNet's: the mean of the gland's soft Dice loss and the background's."""
    return (soft_dice_loss(probability, truth) + soft_dice_loss(1 - probability, 1 - truth)) / 2


def squared_dice_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """DAFNet's: 1 - (2 sum(py) + 1) / (sum(p^2) + sum(y^2) + 1)."""
    below = probability.square().sum() + truth.square().sum()
    return 1 - (2 * (probability * truth).sum() + 1) / (below + 1)


def distillation_loss(student_z: Tensor, teacher_z: Tensor) -> Tensor:
    """The mean squared difference of two networks' deepest features."""
    return F.mse_loss(student_z.float(), teacher_z.float())


def vicreg_loss(
    first: Tensor,
    second: Tensor,
    invariance: float = 25,
    variance: float = 25,
    covariance: float = 1,
) -> Tensor:
    """VICReg's loss on two [batch, features] projections, divided by the sum of its weights."""
    with torch.autocast(first.device.type, enabled=False):
        total = invariance * F.mse_loss(first.float(), second.float())
        for view in (first, second):
            matrix = torch.cov(view.float().T)
            spread = F.relu(1 - (matrix.diagonal() + 1e-4).sqrt()).mean()
            off_diagonal = (matrix.square().sum() - matrix.diagonal().square().sum()) / len(matrix)
            total = total + variance * spread + covariance * off_diagonal
    return total / (invariance + variance + covariance)


def dirichlet(outputs: Tensor) -> Tensor:
    """An evidential network's alpha: its evidence for each class, plus 1."""
    return outputs.float().relu() + 1


def evidential_losses(outputs: Tensor, labels: Tensor, kl_weight: float) -> Tensor:
    """For each ROI: the expected squared error, and the divergence of its misleading evidence."""
    alpha, truth = dirichlet(outputs), F.one_hot(labels, 2)
    strength = alpha.sum(dim=1, keepdim=True)
    mean = alpha / strength
    error = ((truth - mean).square() + mean * (1 - mean) / (strength + 1)).sum(dim=1)
    wrong = truth + (1 - truth) * alpha
    total = wrong.sum(dim=1, keepdim=True)
    terms = (wrong - 1) * (wrong.digamma() - total.digamma()) - wrong.lgamma()
    return error + kl_weight * (total.lgamma()[:, 0] + terms.sum(dim=1))


def co_teaching_picks(losses: Tensor, labels: Tensor, forget: float) -> Tensor:
    """The ROIs that a network trusts: those of least loss, trimmed to equal class counts."""
    kept = losses.argsort()[: int((1 - forget) * len(losses) + 1e-9)]
    benign, cancer = kept[labels[kept] == 0], kept[labels[kept] == 1]
    return torch.cat([benign[: len(cancer)], cancer[: len(benign)]])
