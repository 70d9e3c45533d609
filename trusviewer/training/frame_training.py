"""What training a frame model and adapting one share: data, batches, validation and the test."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.domain.errors import about
from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.frames.reading import LAYOUT, find_frames, read_outlined
from trusviewer.inference.card import FrameOutlineCard
from trusviewer.inference.cleaning import smoothed
from trusviewer.inference.frame_outline import upright_logits
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.jobs.typed_settings import FrameSettings
from trusviewer.metrics.agreement import dice
from trusviewer.nets.frame_unet import SIZE_MULTIPLE, FrameUNet
from trusviewer.training import frames, outcome, samples
from trusviewer.training.dataset import load_examples
from trusviewer.training.frame_augmentation import frame_augmentation
from trusviewer.training.frames import FrameExample
from trusviewer.training.glands import WHITE
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Scores, fit
from trusviewer.training.splits import split_by_patient
from trusviewer.training.volume_augmentation import Views


def probe_edge_loss(network: FrameUNet, views: Views) -> Tensor:
    """The weighted loss of the part of the network that finds which edge the probe is on."""
    # Padding lies only beyond the far edge, and would give the probe's edge away.
    rows = int((views.images[:, 0, :, 0] > 0).sum(dim=1).min())
    unpadded = views.images[..., : max(rows, SIZE_MULTIPLE), :]
    return -0.1 * F.logsigmoid(network.probe_on_top_logits(unpadded[::2])).mean()


class FrameTraining:
    def __init__(self, job: Job, card: FrameOutlineCard, teacher: Model | None = None) -> None:
        self._job, self.card = job, card
        self.split = split_by_patient(job, self.examples_in(job.request.data), teacher)

    def examples_in(self, folder: Path) -> list[FrameExample]:
        if folder not in self._job.loaded:
            probe = self._job.settings_as(FrameSettings).probe
            load = partial(frames.load_frame, pixel_mm=self.card.pixel_mm, probe=probe)
            with about(folder):
                found = find_frames(folder)
            examples = self._job.loaded[folder] = load_examples(
                self._job, folder, load, LAYOUT, found
            )
            if bare := sum(bool(e.source and e.trainable and not e.outline) for e in found.entries):
                self._job.note(f"Not used: {count_of(bare, 'image')} with no mask.")
            if any(example.scale_assumed for example in examples):
                self._job.note("Some scans have no pixel size, so no distance is measured on them.")
        return list(self._job.loaded[folder])

    def fit(
        self,
        network: FrameUNet,
        loss: Callable[[Views], Tensor],
        in_evaluation: Sequence[nn.Module] = (),
    ) -> Scores:
        training, each = self.split.training, self._job.settings.draws_per_case
        count = sum((each or 1) * example.count for example in training)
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
        """From the files, through the whole of `segment`. A missed gland counts as a Dice of 0."""
        progress, cases = self._job.progress("Testing"), {}
        for number, example in enumerate(examples):
            progress(number / len(examples))
            case = read_outlined(example.entry)
            assert case is not None
            found = FRAME.run(case.frame, model, self._job.fabric.device)
            cases[example.fingerprint[:16]] = FRAME.score(found, case.truth)
        return (FRAME.summarise(list(cases.values()), model), cases) if cases else ({}, {})

    def finish(self, network: FrameUNet, validation: Scores) -> None:
        trained_on = outcome.counted(self.split.training)
        card = self.card.model_copy(update={"validation": validation, "trained_on": trained_on})
        test = partial(self.score, examples=self.split.test)
        outcome.finish(self._job, card, network, self.split, test)
