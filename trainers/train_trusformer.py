"""TRUSformer's two stages. Attention MIL is trained alike, and differs in the aggregator."""

from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from train_vicreg import pretrained_backbone

from trusviewer.jobs.typed_settings import BagSettings
from trusviewer.nets.trusformer import NO_POSITION, TRUSformer
from trusviewer.rf.rois import POSITION_TABLE
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.core_training import CoreTraining, core_labels, load_cores
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Rate, fit

Bags = tuple[Tensor, Tensor, list[int], Tensor]


def train(job: Job) -> None:
    settings, cores = job.settings_as(BagSettings), load_cores(job)

    # Stage 1: VICReg trains the ROI backbone, without labels.
    backbone = pretrained_backbone(job)

    # Stage 2: the backbone and the aggregator learn together, from each whole core's label.
    task = CoreTraining(job, cores, backbone)
    network = task.new_network()
    if settings.position_dropout:
        # A position that training never visits then stays at zero, which is just what the network
        # is given, and learns to judge, whenever an ROI's position is hidden.
        nn.init.zeros_(cast(TRUSformer, network).aggregator.position_table)
        rows, columns = POSITION_TABLE
        task.card = task.card.model_copy(update={"trained_positions": ["#" * columns] * rows})

    def draw_bags(draws: BatchRandom) -> Bags:
        """ROI dropout comes before the backbone, which with frozen norms only saves time."""
        chosen, views, positions = task.balanced_cores(draws), [], []
        for core, rng in zip(chosen, draws.generators(), strict=True):
            count = len(core.bag.positions)
            kept = rng.permutation(count)[: max(int((1 - settings.roi_dropout) * count + 1e-9), 1)]
            each_roi = BatchRandom(rng, len(kept), draws.device)
            views.append(task.views(draws.tensor(core.rois(kept)), each_roi))
            positions.append(core.bag.table_positions[kept])
            if settings.position_dropout:  # Any share of the bag, from none to all.
                positions[-1][rng.random(len(kept)) < rng.random()] = NO_POSITION
        places, sizes = draws.tensor(np.concatenate(positions)), [len(bag) for bag in views]
        return torch.cat(views), places, sizes, core_labels(chosen, draws)

    def loss(bags: Bags) -> Tensor:
        views, positions, sizes, labels = bags
        return F.nll_loss(network(views, positions, sizes), labels)

    aggregator = nn.ModuleList(part for part in network.children() if part is not network.backbone)
    rates = [
        Rate(network.backbone, settings.learning_rate, settings.warmup_share),
        Rate(aggregator, settings.aggregator_learning_rate, settings.aggregator_warmup_share),
    ]
    frozen = [network.backbone] if backbone and settings.frozen_norms else []
    count = len(task.training) * (settings.draws_per_case or 1)
    validate = partial(task.validate, network)
    method = Method(network, task.card, count, draw_bags, loss, validate, rates, frozen)
    task.finish(network, fit(job, method))
