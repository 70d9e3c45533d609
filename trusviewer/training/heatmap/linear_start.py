"""Starts the decoder as a regularised logistic regression on the encoder's features.

A few hundred cores are too few to learn a decoder from random weights. A convex fit on each
needle's mean features has one answer, and gradient steps then only refine it.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from trusviewer.nets.heatmap import HeatmapNet, Level, blurred, resized
from trusviewer.training.heatmap.frames import FrameExample

_FRAMES_FOR_NORMS = 32
_CLINICAL_SCALE = 0.3
"""The size of a clinical number in the fit, beside all of the image's features at 1 together."""


@torch.no_grad()
def measure_norms(network: HeatmapNet, cores: Sequence[FrameExample]) -> None:
    """Give a random encoder's batch norms the statistics of some frames. They then keep those."""
    for norm in network.encoder.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = None
    network.train()
    for core in cores[:: max(len(cores) // _FRAMES_FOR_NORMS, 1)]:
        network.features(core.grey.to(network.device))
    network.eval()


@torch.no_grad()
def needle_features(network: HeatmapNet, core: FrameExample) -> Tensor:
    """The mean of every feature in the needle region, over the frame and its mirror image."""
    grey, region = core.grey.to(network.device), blurred(core.region[None, None].to(network.device))
    means = []
    for both in network.features(torch.cat([grey, grey.flip(3)])):
        weights = resized(region, both.shape[2:])[0]
        means.append(((both[0] + both[1].flip(2)) * weights).sum(dim=(1, 2)) / (2 * weights.sum()))
    return torch.cat(means).cpu()


@torch.no_grad()
def fit_linear(
    network: HeatmapNet,
    features: Tensor,
    cores: Sequence[FrameExample],
    involvements: Sequence[float],
    penalty: float,
) -> None:
    """Set the levels' standardisation and their logits' weights. `features` has a row a core.

    The fit minimises the involvement loss of the region's mean logit, with cancers and other cores
    weighing the same in all, plus `penalty` times half the squared weights. Each level's features
    have the same total variance, however many they are.
    """
    levels = [cast(Level, level) for level in network.levels]
    widths, columns = [len(level.mean) for level in levels], []
    for level, own in zip(levels, features.split(widths, dim=1), strict=True):
        mean, spread = own.mean(dim=0), own.std(dim=0)
        scale = 1 / (spread + 0.1 * spread.mean() + 1e-6) / (len(mean) * len(levels)) ** 0.5
        level.mean.copy_(mean)
        level.scale.copy_(scale)
        columns.append((own - mean) * scale)
    clinical = torch.cat([core.clinical for core in cores])
    inputs = torch.cat([*columns, _CLINICAL_SCALE * clinical], dim=1).double().numpy()

    # A core that is partly cancer is one row for each class, weighted by its two shares.
    shares, cancer = np.array(involvements), np.array([core.significant for core in cores], bool)
    balance = np.where(cancer, 0.5 / cancer.mean(), 0.5 / (1 - cancer.mean()))
    regression = LogisticRegression(C=1 / penalty, max_iter=1000).fit(
        np.vstack([inputs[cancer], inputs]),
        np.r_[np.ones(cancer.sum()), np.zeros(len(cores))],
        np.r_[(balance * shares)[cancer], balance * (1 - shares)],
    )
    *weights, of_clinical = torch.tensor(regression.coef_[0]).split([*widths, clinical.shape[1]])
    for level, own in zip(levels, weights, strict=True):
        level.logit.weight.copy_(own.view(1, -1, 1, 1))
    network.offsets["bias"].copy_(torch.tensor(regression.intercept_))
    network.offsets["clinical"].copy_(_CLINICAL_SCALE * of_clinical)
