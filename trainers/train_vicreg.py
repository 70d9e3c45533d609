"""TRUSformer's stage 1: two views of each ROI must agree. A linear probe chooses the epoch."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from trusviewer.inference.model import Model
from trusviewer.jobs.recipes import find_recipe
from trusviewer.jobs.run import MODEL
from trusviewer.jobs.typed_settings import CoreSettings, VicregSettings
from trusviewer.nets.core import CANCER, RoiClassifier, projector
from trusviewer.nets.losses import vicreg_loss
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.core_training import CoreTraining, load_cores
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Scores, fit

PROBE_ROIS = 20_000
SHARED_WITH_STAGE_2 = (
    *("seed", "folds", "split_seed", "test_share", "validation_share", "training_share"),
    *("training_patients", "min_coverage", "min_involvement", "balance"),
    *("roi_rows", "roi_columns", "backbone_width"),
)


def pretrained_backbone(job: Job) -> Model | None:
    """The backbone that the settings name, or else one that VICReg trains now on the same split."""
    settings = job.settings_as(CoreSettings)
    if settings.backbone:
        return job.starting_model(settings.backbone)
    if not settings.pretrain_epochs:
        return None
    recipe, folder = find_recipe("vicreg"), job.folder / "pretraining"
    shared = {key: job.values[key] for key in SHARED_WITH_STAGE_2}
    values = recipe.preset(job.request.preset) | shared | {"epochs": settings.pretrain_epochs}
    part = ", ".join(filter(None, [job.part, "pre-training"]))
    replace(job, recipe=recipe, values=values, folder=folder, part=part).train()
    torch.manual_seed(settings.seed)
    return Model.find(folder / MODEL)


def train(job: Job) -> None:
    settings, cores = job.settings_as(VicregSettings), load_cores(job, needs_labels=False)
    task = CoreTraining(job, cores, pretrained_backbone(job), needs_labels=False)
    network = cast(RoiClassifier, task.new_network())
    project = projector(network.backbone.features)
    network.head.requires_grad_(False)
    weights = settings.invariance_weight, settings.variance_weight, settings.covariance_weight

    def two_views(draws: BatchRandom, held_out: bool = False) -> list[Tensor]:
        among = task.split.validation if held_out else task.split.training
        rois = task.raw_rois(draws.choice(among), draws)
        return [task.views(rois, draws), task.views(rois, draws)]

    def loss(views: list[Tensor]) -> Tensor:
        features = [network.backbone(view) for view in views]
        if job.fabric.world_size > 1:  # The projector's norms and the loss need the whole batch.
            gather = partial(job.fabric.all_gather, sync_grads=True)
            features = [cast(Tensor, gather(each.float())).flatten(0, 1) for each in features]
        first, second = map(project, features)
        return vicreg_loss(first, second, *weights)

    def validate() -> Scores:
        if task.labelled:
            fit_probe(task, network)
            return task.validate(network)
        if not task.split.validation:
            return {}
        draws = BatchRandom(np.random.default_rng(0), 4 * settings.batch_size, job.fabric.device)
        first, second = (project(network.backbone(view)) for view in two_views(draws, True))
        return {"loss": vicreg_loss(first, second, *weights).item()}

    count, both = task.roi_count(task.split.training), nn.ModuleList([network, project])
    frozen = [network.backbone] if settings.frozen_norms else []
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
