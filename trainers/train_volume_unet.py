"""Trains the whole-volume model: which way is up, and the gland by cross-entropy plus Dice."""

from functools import partial
from typing import cast

from torch import Tensor

from trusviewer.inference.card import VolumeCard, VolumeUNetSizes
from trusviewer.inference.weights import build_network
from trusviewer.jobs.typed_settings import VolumeSettings
from trusviewer.nets.volume_unet import VolumeUNet
from trusviewer.training.gland_training import GlandTraining
from trusviewer.training.job import Job
from trusviewer.training.volume_augmentation import Views, volume_augmentation


def train(job: Job) -> None:
    sizes = job.card_fields(VolumeUNetSizes)
    card = job.card(VolumeCard, sizes=sizes, **job.card_fields(VolumeCard))
    network, task = cast(VolumeUNet, build_network(card)), GlandTraining(job, card)
    draw = partial(volume_augmentation, card.sizes.cube, job.settings_as(VolumeSettings))

    def loss(views: Views) -> Tensor:
        return network.loss(network(views.images), views.truth) + pose_term(network, views)

    task.finish(network, task.fit(network, draw, loss))


def pose_term(network: VolumeUNet, views: Views) -> Tensor:
    assert views.poses is not None
    return 0.1 * network.pose_loss(views.images, views.poses)
