"""Trains the frame model: the probe's edge, whether a gland is shown, and the gland's outline."""

from typing import cast

from torch import Tensor
from torch.nn import functional as F

from trusviewer.inference.card import FrameOutlineCard, FrameUNetSizes
from trusviewer.inference.weights import build_network
from trusviewer.nets.frame_unet import SIZE_MULTIPLE, FrameUNet
from trusviewer.training.frame_training import FrameTraining
from trusviewer.training.job import Job
from trusviewer.training.volume_augmentation import Views


def train(job: Job) -> None:
    sizes = job.card_fields(FrameUNetSizes)
    card = job.card(FrameOutlineCard, sizes=sizes, **job.card_fields(FrameOutlineCard))
    network, task = cast(FrameUNet, build_network(card)), FrameTraining(job, card)

    def loss(views: Views) -> Tensor:
        # Padding lies only beyond the far edge, and would give the probe's edge away.
        rows = int((views.images[:, 0, :, 0] > 0).sum(dim=1).min())
        unpadded = views.images[..., : max(rows, SIZE_MULTIPLE), :]
        edge = -F.logsigmoid(network.probe_on_top_logits(unpadded[::2])).mean()
        return network.loss(network(views.images), views.truth) + 0.1 * edge

    task.finish(network, task.fit(network, loss))
