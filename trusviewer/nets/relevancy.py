"""How much each ROI contributed to one class, by gradient-weighted attention."""

from collections.abc import Sequence

import torch
from torch import Tensor


def relevancy(attentions: Sequence[Tensor], gradients: Sequence[Tensor]) -> Tensor:
    """One value an ROI, from each block's [heads, n, n] attention A and its logit gradient G.

    R starts as the identity. From the first block to the last, R becomes R + mean over heads of
    max(0, A * G), times R. An ROI's value is its column's mean, less the 1/n that the identity
    adds to all, so that 0 means no contribution and the two classes can share a scale.
    """
    identity = torch.eye(attentions[0].shape[-1], device=attentions[0].device)
    flow = torch.zeros_like(identity)  # R less the identity, which would swamp it in float32.
    for attention, gradient in zip(attentions, gradients, strict=True):
        flow = flow + (attention * gradient).clamp(min=0).mean(dim=0) @ (flow + identity)
    return flow.mean(dim=0).detach()
