"""The stored numbers of a linear discriminant on quantitative ultrasound features."""

import torch
from torch import Tensor, nn

FEATURES = 3


class QusDiscriminant(nn.Module):
    """It has no layers. It is a module so that it is saved and checked as other models are."""

    reference_db: Tensor
    """[ROI row, frequency]: the training cores' mean spectrum at each depth, over the band."""
    centre: Tensor
    scale: Tensor
    weights: Tensor
    """The log odds of cancer are (features - centre) / scale @ weights."""

    def __init__(self, depths: int, frequencies: int, **_: int) -> None:
        super().__init__()
        self.register_buffer("reference_db", torch.zeros(depths, frequencies))
        for name in ("centre", "scale", "weights"):
            self.register_buffer(name, torch.ones(FEATURES))
