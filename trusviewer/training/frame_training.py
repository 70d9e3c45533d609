"""What training a frame model and adapting one share: data, batches, validation and the test."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from trusviewer.inference.card import FrameOutlineCard
from trusviewer.inference.cleaning import smoothed
from trusviewer.inference.frame_outline import upright_logits
from trusviewer.inference.model import Model
from trusviewer.inference.weights import load_network
from trusviewer.jobs.typed_settings import FrameSettings
from trusviewer.metrics.agreement import dice
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.training import frames, outcome, samples
from trusviewer.training.dataset import load_examples
from trusviewer.training.frame_augmentation import frame_augmentation
from trusviewer.training.frames import FrameExample
from trusviewer.training.glands import WHITE
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Scores, fit
from trusviewer.training.splits import split_by_patient
from trusviewer.training.volume_augmentation import Views


class FrameTraining:
    def __init__(self, job: Job, card: FrameOutlineCard, teacher: Model | None = None) -> None:
        self._job, self.card = job, card
        self.split = split_by_patient(job, self.examples_in(job.request.data), teacher)

    def examples_in(self, folder: Path) -> list[FrameExample]:
        if folder not in self._job.loaded:
            probe = self._job.settings_as(FrameSettings).probe
            load = partial(frames.load_frame, pixel_mm=self.card.pixel_mm, probe=probe)
            self._job.loaded[folder] = load_examples(self._job, folder, load, frames.LAYOUT)
        return list(self._job.loaded[folder])

    def fit(
        self,
        network: FrameUNet,
        loss: Callable[[Views], Tensor],
        in_evaluation: Sequence[nn.Module] = (),
    ) -> Scores:
        training, each = self.split.training, self._job.settings.draws_per_case
        count = sum(each or example.pixels.shape[1] for example in training)
        batch, validate = partial(frame_augmentation, training), partial(self._validate, network)
        method = Method(network, self.card, count, batch, loss, validate, (), in_evaluation)
        return fit(self._job, method)

    def _overlaps(self, network: FrameUNet, example: FrameExample, show: bool) -> list[float]:
        """Each frame's Dice on the network's own pixels. No outline on no gland scores 1."""
        images, truth = example.pixels[0], example.pixels[1] > 127
        logits = np.stack(
            [smoothed(upright_logits(network, torch.tensor(each) / WHITE)) for each in images]
        )
        if show:
            samples.show_outline(self._job, images, truth, logits)
        overlaps = [dice(found > 0, true) for found, true in zip(logits, truth, strict=True)]
        return [1.0 if overlap is None else overlap for overlap in overlaps]

    def _validate(self, network: FrameUNet) -> Scores:
        examples = self.split.validation or self.split.training[:1]
        overlaps = [self._overlaps(network, each, each is examples[0]) for each in examples]
        return {"dice" if self.split.validation else "training_dice": fmean(map(fmean, overlaps))}

    def score(self, model: Model, examples: Sequence[FrameExample]) -> outcome.Tested:
        network = load_network(model, self._job.fabric.device)
        assert isinstance(network, FrameUNet)
        overlaps = {
            each.fingerprint[:16]: fmean(self._overlaps(network, each, False)) for each in examples
        }
        if not overlaps:
            return {}, {}
        cases: dict[str, Scores] = {name: {"dice": value} for name, value in overlaps.items()}
        return {"dice": fmean(overlaps.values()), "frames": len(cases)}, cases

    def finish(self, network: FrameUNet, validation: Scores) -> None:
        trained_on = outcome.counted(self.split.training)
        card = self.card.model_copy(update={"validation": validation, "trained_on": trained_on})
        test = partial(self.score, examples=self.split.test)
        outcome.finish(self._job, card, network, self.split, test)
