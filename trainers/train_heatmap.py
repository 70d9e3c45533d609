"""The whole-frame cancer map: a linear start, then training with the involvement loss."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.jobs.typed_settings import HeatmapSettings
from trusviewer.nets.heatmap import PIXELS_A_CELL, involvement_loss
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.heatmap.frames import FrameExample
from trusviewer.training.heatmap.training import HeatmapTraining
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Rate, fit

View = tuple[Tensor, Tensor, FrameExample]
"""A frame's grey values, its needle region on the map's cells, and the core that it shows."""


def train(job: Job) -> None:
    settings, task = job.settings_as(HeatmapSettings), HeatmapTraining(job)
    network = task.new_network()
    reach = round(settings.shift_mm / settings.pixel_mm / PIXELS_A_CELL)

    def draw(draws: BatchRandom) -> list[View]:
        cores, shifts = task.balanced_cores(draws), draws.numbers(-reach, reach, 2).round()
        return [
            _view(core, int(down), int(across), sign < 0, draws.device)
            for core, (down, across), sign in zip(cores, shifts, draws.signs(), strict=True)
        ]

    def loss(views: list[View]) -> Tensor:
        """Frames differ in size, so each passes alone. No layer depends on the batch."""
        losses = []
        for grey, region, core in views:
            logits, _ = network(grey, core.clinical.to(grey.device))
            target = task.involvement(core)
            losses.append(involvement_loss(logits[0, 0], region, target, settings.entropy_weight))
        return torch.stack(losses).mean()

    decoder = nn.ModuleList(part for part in network.children() if part is not network.encoder)
    rates = [Rate(decoder, settings.learning_rate, settings.warmup_share)]
    if settings.backbone and settings.frozen_encoder:
        network.encoder.requires_grad_(False)
    else:
        rates.append(Rate(network.encoder, settings.encoder_learning_rate, settings.warmup_share))
    count = len(task.training) * (settings.draws_per_case or 1)
    validate = partial(task.validate, network)
    method = Method(network, task.card, count, draw, loss, validate, rates, [network.encoder])
    task.finish(network, fit(job, method))


def _view(core: FrameExample, down: int, across: int, mirror: bool, device: torch.device) -> View:
    """Shift a frame by whole cells, unless that would lose half of its needle, and mirror it."""
    grey, region = core.grey, core.region
    margins = [across, -across, down, -down]
    fits = abs(down) < region.shape[0] and abs(across) < region.shape[1]
    if fits and (moved := F.pad(region, margins)).sum() > region.sum() / 2:
        grey, region = F.pad(grey, [PIXELS_A_CELL * each for each in margins], "replicate"), moved
    if mirror:
        grey, region = grey.flip(-1), region.flip(-1)
    return grey.to(device), region.to(device), core
