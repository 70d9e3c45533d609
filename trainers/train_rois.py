"""The ROI baselines: each ROI takes its core's label. From scratch, or on a VICReg backbone."""

from functools import partial
from typing import cast

from torch import Tensor
from torch.nn import functional as F
from train_vicreg import pretrained_backbone

from trusviewer.jobs.typed_settings import RoiSettings
from trusviewer.nets.core import RoiClassifier
from trusviewer.training.core_training import CoreTraining, Rois, load_cores
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, fit


def train(job: Job) -> None:
    settings, cores = job.settings_as(RoiSettings), load_cores(job)
    task = CoreTraining(job, cores, pretrained_backbone(job))
    network = cast(RoiClassifier, task.new_network())
    frozen = [network.backbone.requires_grad_(False)] if settings.frozen_backbone else []

    def loss(rois: Rois) -> Tensor:
        return F.cross_entropy(network.roi_outputs(rois.views), rois.labels)

    count, validate = task.roi_count(task.training), partial(task.validate, network)
    method = Method(network, task.card, count, task.draw_rois, loss, validate, (), frozen)
    task.finish(network, fit(job, method))
