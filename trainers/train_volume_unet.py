"""Trains the whole-volume model: which way is up, and the gland by cross-entropy plus Dice."""

from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.evaluation.metrics import dice
from trusviewer.inference.card import GlandCard
from trusviewer.inference.segment import predict_logits
from trusviewer.inference.weights import build_network
from trusviewer.nets.losses import soft_dice_loss
from trusviewer.nets.volume_unet import POSES, VolumeUNet
from trusviewer.training import glands
from trusviewer.training.dataset import load_examples, split_by_patient
from trusviewer.training.job import Job, run_program
from trusviewer.training.loop import Method, Scores, fit

NO_POSE = -1


def train(job: Job) -> None:
    settings, device = job.settings, job.fabric.device
    size = settings["cube"]
    sizes = {"width": settings["width"], "cube": size}
    card = job.card(GlandCard, sizes=sizes, spacing_mm=settings["spacing_mm"])
    load = partial(glands.load_gland, spacing_mm=card.spacing_mm)
    examples = load_examples(job, load, glands.LAYOUT)
    split = split_by_patient(examples, settings["validation_share"], settings["seed"])

    def draw(rng: np.random.Generator) -> tuple[Tensor, int]:
        """A view, and the pose that makes it upright."""
        if rng.random() < settings["no_gland_share"]:
            return glands.no_gland_view(size, rng), NO_POSE
        view = glands.random_view(split.training[rng.integers(len(split.training))], size, rng)
        # An end-fire cone looks much the same across as along, so a wrong choice must do no harm.
        crosswise = rng.random() < settings["crosswise_share"]
        return (view.transpose(1, 3), POSES.index(((2, 1, 0), ()))) if crosswise else (view, 0)

    def batch_loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        views, poses = zip(*(draw(rng) for _ in range(settings["batch_size"])), strict=True)
        batch = torch.stack(views).to(device)
        (logits, pose_logits), truth = network(batch[:, :1]), batch[:, 1:].clamp(0, 1)
        entropy = F.binary_cross_entropy_with_logits(logits, truth)
        pose = F.cross_entropy(
            pose_logits, torch.tensor(poses, device=device), ignore_index=NO_POSE, reduction="sum"
        )
        return entropy + soft_dice_loss(logits.sigmoid(), truth) + 0.1 * pose / len(views)

    def validate(network: nn.Module) -> Scores:
        scores = []
        for example in split.validation:
            image, truth = example.image_and_mask.float()
            predicted = predict_logits(cast(VolumeUNet, network), image.to(device)).cpu() > 0
            scores.append(dice(predicted.numpy(), (truth > 0.5).numpy()) or 0.0)
        return {"dice": float(np.mean(scores))}

    def merit(scores: Scores) -> list[float]:
        return [scores["dice"] or 0]

    network = build_network(card.sizes)
    rates = {network: settings["learning_rate"]}
    method = Method(network, rates, len(split.training), batch_loss, validate, merit, split.digest)
    weights, scores = fit(job, method)
    job.save(card, weights, trained_on=split.summary, validation=scores)


if __name__ == "__main__":
    run_program(train)
