"""What every core classifier offers, and the baselines that TRUSformer is compared with."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trusviewer.nets.losses import dirichlet
from trusviewer.nets.resnet import ResNet10

BENIGN, CANCER = 0, 1


@dataclass(frozen=True)
class Reading:
    """A classifier's output for one core."""

    log_probabilities: Tensor
    pooled: Tensor
    """The core's feature vector, from which the head classifies it."""
    maps: list[Tensor]
    """An ROI model's [n, 2] probabilities, MIL's [n] weights, or each block's attention."""


class CoreNetwork(nn.Module):
    def __init__(self, backbone_width: int) -> None:
        super().__init__()
        self.backbone = ResNet10(backbone_width)

    def read(self, features: Tensor, positions: Tensor) -> Reading:
        """Judge one core from its ROIs' features."""
        raise NotImplementedError

    def roi_maps(self, reading: Reading) -> tuple[Tensor, Tensor]:
        """Return two values for each ROI: its evidence for benign, and for cancer."""
        raise NotImplementedError

    def forward(self, rois: Tensor, positions: Tensor, bag_sizes: list[int]) -> Tensor:
        """[cores, 2] log probabilities for several cores whose ROIs are concatenated."""
        bags = zip(self.backbone(rois).split(bag_sizes), positions.split(bag_sizes), strict=True)
        return torch.stack([self.read(*bag).log_probabilities for bag in bags])


class RoiClassifier(CoreNetwork):
    """Scores each ROI alone. A core's probability is the mean of its ROIs'."""

    def __init__(self, backbone_width: int = 64, evidential: bool = False) -> None:
        super().__init__(backbone_width)
        self.head, self._evidential = nn.Linear(self.backbone.features, 2), evidential

    def roi_outputs(self, rois: Tensor) -> Tensor:
        return self.head(self.backbone(rois)).float()

    def read(self, features: Tensor, positions: Tensor) -> Reading:
        outputs = self.head(features)
        each = (dirichlet(outputs).log() if self._evidential else outputs).softmax(dim=1)
        return Reading(each.mean(dim=0).clamp(min=1e-30).log(), features.mean(dim=0), [each])

    def roi_maps(self, reading: Reading) -> tuple[Tensor, Tensor]:
        return reading.maps[0][:, BENIGN], reading.maps[0][:, CANCER]


class AttentionMIL(CoreNetwork):
    """Judges the attention-weighted mean of a core's ROI features."""

    def __init__(self, backbone_width: int = 64, gated: bool = False, hidden: int = 128) -> None:
        super().__init__(backbone_width)
        features = self.backbone.features
        self.content, self.score = nn.Linear(features, hidden), nn.Linear(hidden, 1)
        self.gate = nn.Linear(features, hidden) if gated else None
        self.head = nn.Linear(features, 2)

    def read(self, features: Tensor, positions: Tensor) -> Reading:
        content = self.content(features).tanh()
        gated = content * self.gate(features).sigmoid() if self.gate else content
        weights = self.score(gated)[:, 0].softmax(dim=0)
        pooled = weights @ features
        return Reading(self.head(pooled).float().log_softmax(dim=0), pooled, [weights])

    def roi_maps(self, reading: Reading) -> tuple[Tensor, Tensor]:
        """Return the attention weights, which do not depend on the class."""
        return reading.maps[0], reading.maps[0]


def projector(width: int = 512) -> nn.Sequential:
    """VICReg's projection head, which is dropped after pre-training."""
    return nn.Sequential(
        *(nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True)),
        *(nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True)),
        nn.Linear(width, width),
    )
