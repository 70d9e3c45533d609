"""Training losses."""

from torch import Tensor


def soft_dice_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """1 - (2 sum(py) + 1) / (sum(p) + sum(y) + 1), summed over the whole batch."""
    loss: Tensor = 1 - (2 * (probability * truth).sum() + 1) / (probability.sum() + truth.sum() + 1)
    return loss
