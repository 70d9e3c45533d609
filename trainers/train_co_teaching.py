"""Two evidential networks, each learning from the ROIs that the other finds easiest."""

from functools import partial
from typing import cast

from torch import Tensor, nn
from train_vicreg import pretrained_backbone

from trusviewer.jobs.typed_settings import CoTeachingSettings
from trusviewer.nets.core import RoiClassifier
from trusviewer.nets.losses import co_teaching_picks, evidential_losses
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.core_training import CoreTraining, Rois, load_cores
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, fit


def train(job: Job) -> None:
    settings, cores = job.settings_as(CoTeachingSettings), load_cores(job)
    task = CoreTraining(job, cores, pretrained_backbone(job))
    pair = [cast(RoiClassifier, task.new_network()) for _ in range(2)]
    for network in pair:  # An output that starts below 0 is no evidence, and has no gradient.
        nn.init.ones_(network.head.bias)

    def draw(draws: BatchRandom) -> tuple[Rois, int]:
        return task.draw_rois(draws), draws.epoch

    def loss(batch: tuple[Rois, int]) -> Tensor:
        (views, labels), epoch = batch
        divergence = min(epoch / settings.anneal_epochs, 1)
        forget = settings.forget_share * min(epoch / settings.forget_epochs, 1)
        first, second = (evidential_losses(n.roi_outputs(views), labels, divergence) for n in pair)
        for_second, for_first = (
            co_teaching_picks(each, labels, forget) for each in (first, second)
        )
        taught = first[for_first], second[for_second]
        return taught[0].sum() / max(len(for_first), 1) + taught[1].sum() / max(len(for_second), 1)

    count, validate = task.roi_count(task.training), partial(task.validate, pair[0])
    method = Method(nn.ModuleList(pair), task.card, count, draw, loss, validate)
    task.finish(pair[0], fit(job, method))
