"""Stage 1: two views of each ROI must agree. A linear probe chooses the best backbone."""

from typing import cast

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from trusviewer.nets.core import CANCER, RoiClassifier, projector
from trusviewer.nets.losses import vicreg_loss
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.core_training import CoreTraining
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Scores, fit

PROBE_ROIS = 20_000


def train(job: Job) -> None:
    task, settings = CoreTraining(job, needs_labels=False), job.settings
    network = cast(RoiClassifier, task.new_network())
    project = projector(network.backbone.features)
    network.head.requires_grad_(False)
    weights = [settings[f"{term}_weight"] for term in ("invariance", "variance", "covariance")]

    def two_views(draws: BatchRandom, held_out: bool = False) -> list[Tensor]:
        among = task.split.validation if held_out else task.split.training
        rois = task.raw_rois(draws.choice(among), draws)
        return [task.views(rois, draws), task.views(rois, draws)]

    def loss(views: list[Tensor]) -> Tensor:
        # Gathered first, so that the projector's norms and the loss both see the whole batch.
        first, second = (project(job.gathered(network.backbone(view))) for view in views)
        return vicreg_loss(first, second, *weights)

    def validate() -> Scores:
        if task.labelled:
            fit_probe(task, network)
            return task.validate(network)
        if not task.split.validation:
            return {}
        draws = BatchRandom(np.random.default_rng(0), 4 * settings["batch_size"], job.fabric.device)
        first, second = (project(network.backbone(view)) for view in two_views(draws, True))
        return {"loss": vicreg_loss(first, second, *weights).item()}

    count, both = task.roi_count(task.split.training), nn.ModuleList([network, project])
    frozen = [network.backbone] * settings["frozen_norms"]
    method = Method(both, task.card, count, two_views, loss, validate, (), frozen)
    task.finish(network, fit(job, method))


def fit_probe(task: CoreTraining, network: RoiClassifier) -> None:
    """Make the head a logistic regression on the frozen features of the training cores' ROIs."""
    every = max(sum(len(core.bag.positions) for core in task.training) // PROBE_ROIS, 4)
    bags = [task.features(network, core, every).cpu() for core in task.training]
    labels = np.repeat([bool(core.significant) for core in task.training], list(map(len, bags)))
    features = torch.cat(bags).nan_to_num().numpy()
    mean, deviation = features.mean(axis=0), features.std(axis=0) + 1e-4
    probe = LogisticRegression(C=0.1, class_weight="balanced", max_iter=300)
    probe.fit((features - mean) / deviation, labels)
    slopes = probe.coef_[0] / deviation
    network.head.weight.zero_()[CANCER] = torch.from_numpy(slopes)
    network.head.bias.zero_()[CANCER] = float(probe.intercept_[0] - slopes @ mean)
