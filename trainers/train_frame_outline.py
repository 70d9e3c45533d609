"""Trains the frame model: the probe's edge, whether a gland is shown, and the gland's outline."""

from typing import cast

from torch import Tensor

from trusviewer.inference.card import FrameOutlineCard, FrameUNetSizes
from trusviewer.inference.weights import build_network
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.training.frame_training import FrameTraining, probe_edge_loss
from trusviewer.training.job import Job
from trusviewer.training.volume_augmentation import Views


def train(job: Job) -> None:
    sizes = job.card_fields(FrameUNetSizes)
    card = job.card(FrameOutlineCard, sizes=sizes, **job.card_fields(FrameOutlineCard))
    network, task = cast(FrameUNet, build_network(card)), FrameTraining(job, card)

    def loss(views: Views) -> Tensor:
        return network.loss(network(views.images), views.truth) + probe_edge_loss(network, views)

    task.finish(network, task.fit(network, loss))
