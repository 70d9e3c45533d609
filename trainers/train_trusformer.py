"""Trains TRUSformer end to end on core labels: class-balanced bags, ROI dropout, cross-entropy."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.metrics import auroc
from trusviewer.inference.bags import same_sampling
from trusviewer.inference.card import CoreCard, TRUSformerSizes
from trusviewer.inference.classify import prepare_rois
from trusviewer.nets.trusformer import CANCER, TRUSformer
from trusviewer.training import cores
from trusviewer.training.dataset import load_examples, split_by_patient
from trusviewer.training.job import Job, run_program
from trusviewer.training.loop import Method, Scores, fit


def train(job: Job) -> None:
    settings, device = job.settings, job.fabric.device
    load = partial(cores.load_core, min_coverage=settings["min_coverage"])
    examples = load_examples(job, load, cores.LAYOUT)
    split = split_by_patient(examples, settings["validation_share"], settings["seed"])
    card = job.card(
        CoreCard,
        sizes={name: settings[name] for name in TRUSformerSizes.model_fields},
        spacing_mm=examples[0].bag.grid.spacing_mm,
        roi_shape=(settings["roi_rows"], settings["roi_columns"]),
        min_coverage=settings["min_coverage"],
        trained_positions=cores.position_map(split.training),
    )
    if not all(same_sampling(core.bag.grid.spacing_mm, card.spacing_mm) for core in examples):
        raise TrusError("the frames differ in sample spacing; one model needs one spacing")
    by_class = [[core for core in split.training if core.significant == label] for label in (0, 1)]
    if not all(by_class):
        raise TrusError("the training patients need cores both with and without significant cancer")

    def batch_loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        labels = rng.integers(2, size=settings["batch_size"])
        rois, positions = [], []
        for label in labels:
            core = by_class[label][rng.integers(len(by_class[label]))]
            kept = max(int((1 - settings["roi_dropout"]) * len(core.bag.positions)), 1)
            positions.append(rng.permutation(core.bag.positions)[:kept])
            raw, shape = core.rois(positions[-1]), card.roi_shape
            augment = settings["augment"]
            rois.append(
                cores.augmented_rois(raw, shape, rng) if augment else prepare_rois(raw, shape)
            )
        places = torch.from_numpy(np.concatenate(positions)).to(device)
        logits = network(torch.cat(rois).to(device), places, [len(bag) for bag in rois])
        return F.cross_entropy(logits, torch.from_numpy(labels).to(device))

    def validate(network: nn.Module) -> Scores:
        outputs = []
        for core in split.validation:
            rois = prepare_rois(core.rois(core.bag.positions).to(device), card.roi_shape)
            places = torch.from_numpy(core.bag.positions).to(device)
            outputs.append(network(rois, places, [len(rois)]).cpu())
        logits, labels = torch.cat(outputs), [int(core.significant) for core in split.validation]
        return {
            "auroc": auroc(labels, logits.softmax(dim=1)[:, CANCER].numpy()),
            "loss": F.cross_entropy(logits, torch.tensor(labels)).item(),
        }

    def merit(scores: Scores) -> list[float]:
        return [round(scores["auroc"] or 0, 2), -(scores["loss"] or 0)]

    network = TRUSformer(**card.sizes.model_dump())
    rates: dict[nn.Module, float] = {
        network.backbone: settings["learning_rate"],
        network.aggregator: settings["aggregator_learning_rate"],
    }
    method = Method(network, rates, len(split.training), batch_loss, validate, merit, split.digest)
    weights, scores = fit(job, method)
    job.save(card, weights, trained_on=split.summary, validation=scores)


if __name__ == "__main__":
    run_program(train)
