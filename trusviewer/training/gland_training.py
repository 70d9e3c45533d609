"""What every gland model's training shares: its data, batches, validation and test."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from trusviewer.evaluation.accuracy import score_volume
from trusviewer.inference.card import GlandCard, VolumeCard
from trusviewer.inference.model import Model
from trusviewer.inference.slices import stack_logits
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.inference.whole_volume import mirrored_logits
from trusviewer.metrics.agreement import dice
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.losses import two_class_dice_loss
from trusviewer.nets.volume_unet import VolumeUNet
from trusviewer.training import glands, outcome, samples
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.dataset import load_examples
from trusviewer.training.glands import GlandExample
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Scores, fit
from trusviewer.training.splits import split_by_patient
from trusviewer.training.volume_augmentation import Views


class GlandTraining:
    def __init__(self, job: Job, card: GlandCard, teacher: Model | None = None) -> None:
        self._job, self.card = job, card
        self.split = split_by_patient(job, self.examples_in(job.request.data), teacher)

    def examples_in(self, folder: Path) -> list[GlandExample]:
        if folder not in self._job.loaded:
            load = partial(glands.load_gland, card=self.card)
            self._job.loaded[folder] = load_examples(self._job, folder, load, glands.LAYOUT)
        return list(self._job.loaded[folder])

    def fit(
        self,
        network: GlandNetwork,
        draw: Callable[[list[GlandExample], BatchRandom], Views],
        loss: Callable[[Views], Tensor],
        in_evaluation: Sequence[nn.Module] = (),
    ) -> Scores:
        card, training, each = self.card, self.split.training, self._job.settings.draws_per_case
        whole = isinstance(card, VolumeCard) or card.sizes.dimensions == 3
        count = sum(each or (1 if whole else example.pixels.shape[1]) for example in training)
        batch, validate = partial(draw, training), partial(self._validate, network)
        method = Method(network, card, count, batch, loss, validate, (), in_evaluation)
        return fit(self._job, method)

    def _logits(self, network: GlandNetwork, example: GlandExample) -> Tensor:
        if isinstance(self.card, VolumeCard):
            image = torch.tensor(example.pixels[0], device=self._job.fabric.device) / glands.WHITE
            return mirrored_logits(cast(VolumeUNet, network), image).mean(dim=0).cpu()
        stack = np.array(example.pixels[0])
        return stack_logits(network, self.card, stack, example.slice_mm).float().cpu()

    def _validate(self, network: GlandNetwork) -> Scores:
        """Score the validation volumes on the network's own grid, before post-processing."""
        overlaps: list[float] = []
        losses = []
        for example in self.split.validation or self.split.training[:1]:
            logits, truth = self._logits(network, example), example.truth
            if not overlaps:
                samples.show_outline(self._job, example.pixels[0], truth, logits.numpy())
            overlaps.append(dice((logits > 0).numpy(), truth) or 0.0)
            losses.append(
                two_class_dice_loss(logits.sigmoid(), torch.from_numpy(truth).float()).item()
            )
        if not self.split.validation:
            return {"training_dice": overlaps[0]}
        return {"dice": fmean(overlaps), "loss": fmean(losses)}

    def score(self, model: Model, examples: Sequence[GlandExample]) -> outcome.Tested:
        """From the files, through the whole of `segment`. A failure counts as a Dice of 0."""
        progress, cases = self._job.progress("Testing"), {}
        for number, example in enumerate(examples):
            progress(number / len(examples))
            cases[example.fingerprint[:16]] = score_volume(
                example.entry, model, self._job.fabric.device
            )
        if not cases:
            return {}, {}
        return GLAND.summarise(list(cases.values()), model), cases

    def finish(self, network: GlandNetwork, validation: Scores) -> None:
        trained_on = outcome.counted(self.split.training)
        card = self.card.model_copy(update={"validation": validation, "trained_on": trained_on})
        test = partial(self.score, examples=self.split.test)
        outcome.finish(self._job, card, network, self.split, test)
