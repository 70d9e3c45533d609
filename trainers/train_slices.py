"""CoordDR-UNet and its baselines, from random weights, each with its own loss."""

from typing import cast

from torch import Tensor

from trusviewer.inference.card import Preparation, SliceCard, SliceNetSizes
from trusviewer.inference.weights import build_network
from trusviewer.nets.gland import GlandNetwork
from trusviewer.training.gland_training import GlandTraining
from trusviewer.training.job import Job
from trusviewer.training.volume_augmentation import Views


def train(job: Job) -> None:
    card = job.card(
        SliceCard,
        architecture=job.recipe.architecture,
        sizes=job.chosen(SliceNetSizes),
        preparation=job.chosen(Preparation),
    )
    network = cast(GlandNetwork, build_network(card))
    task = GlandTraining(job, card)

    def loss(views: Views) -> Tensor:
        return network.loss(network(views.images), views.truth)

    task.finish(network, task.fit(network, loss))
