"""Trains the whole-volume model: which way is up, and the gland by cross-entropy plus Dice."""

from typing import cast

from torch import Tensor
from torch.nn import functional as F

from trusviewer.inference.card import VolumeCard, VolumeUNetSizes
from trusviewer.inference.weights import build_network
from trusviewer.nets.volume_unet import VolumeUNet
from trusviewer.training.gland_training import GlandTraining
from trusviewer.training.job import Job
from trusviewer.training.volume_augmentation import NO_POSE, Views


def train(job: Job) -> None:
    sizes = job.chosen(VolumeUNetSizes)
    card = job.card(VolumeCard, sizes=sizes, spacing_mm=job.settings["spacing_mm"])
    network = cast(VolumeUNet, build_network(card))
    task = GlandTraining(job, card)

    def loss(views: Views) -> Tensor:
        images, truth, poses = views
        assert poses is not None
        pose = F.cross_entropy(
            network.pose_logits(images), poses, ignore_index=NO_POSE, reduction="sum"
        )
        return network.loss(network(images), truth) + 0.1 * pose / len(images)

    task.finish(network, task.fit(network, loss))
