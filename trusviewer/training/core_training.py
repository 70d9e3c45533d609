"""What every core classifier's training shares: its data, batches and validation."""

from dataclasses import replace
from functools import partial
from math import isqrt, prod
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.inference.bags import NO_ROIS, same_sampling
from trusviewer.inference.card import SIGNAL_NAMES, BackboneSizes, CoreCard, Signal, TRUSformerSizes
from trusviewer.inference.classify import judged, roi_features
from trusviewer.inference.model import Model
from trusviewer.inference.weights import build_network, read_network
from trusviewer.jobs.typed_settings import CoreSettings
from trusviewer.metrics.agreement import auroc
from trusviewer.nets.core import CANCER, CoreNetwork
from trusviewer.rf.bmode import envelope
from trusviewer.training import cores, outcome, samples
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.core_testing import tested
from trusviewer.training.cores import CoreExample
from trusviewer.training.dataset import load_examples
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.roi_augmentation import roi_augmentation
from trusviewer.training.splits import split_by_patient


class Rois(NamedTuple):
    views: Tensor
    labels: Tensor


def load_cores(job: Job, needs_labels: bool = True) -> list[CoreExample]:
    """Load the run's cores, and refuse now whatever would fail after hours of pre-training."""
    settings = job.settings_as(CoreSettings)
    given = job.starting_model(settings.backbone) if settings.backbone else None
    _sized_card(job, given, (1, 1), "rf")
    if "cores" not in job.loaded:
        placed, coverage = job.recipe.architecture == "trusformer", settings.min_coverage
        load = partial(cores.load_core, min_coverage=coverage, graded=needs_labels, placed=placed)
        job.loaded["cores"] = load_examples(job, job.request.data, load, cores.LAYOUT)
    examples: list[CoreExample] = cores.of_one_signal(job, job.loaded["cores"])
    grid = examples[0].bag.grid
    if not all(
        same_sampling(core.bag.grid.spacing_mm, grid.spacing_mm)
        and core.bag.grid.cell_shape == grid.cell_shape
        for core in examples
    ):
        raise TrusError("the frames differ in sample spacing; one model needs one spacing")
    if given and given.core_card.signal != examples[0].signal:
        raise TrusError(f"{given.card.name} was trained on {SIGNAL_NAMES[given.core_card.signal]}")
    if given and not same_sampling(given.core_card.spacing_mm, grid.spacing_mm):
        raise TrusError(f"{given.card.name} was trained on frames of another sample spacing")
    usable = cores.with_rois(examples)
    too_small = f"{NO_ROIS} by {settings.min_coverage:.0%} or more (min_coverage)"
    if not usable:
        raise TrusError(f"in every core {too_small}")
    if left_out := len(examples) - len(usable):
        job.note(f"{count_of(left_out, 'core')} cannot be trained on or scored: {too_small}.")
    _selected(usable, settings, needs_labels)
    return examples


def _selected(among: list[CoreExample], settings: CoreSettings, both: bool) -> list[CoreExample]:
    """The paper's selection of cores. With `both`, it must hold benign cores and cancers."""
    least = settings.min_involvement
    chosen = cores.papers_selection(among, least, settings.balance, settings.seed)
    if both and len({core.significant for core in chosen}) < 2:
        need = cores.NEEDS_BOTH_CLASSES
        cut = f", once cancers of {least:g}% or less are left out (min_involvement)"
        raise TrusError(need + cut if least else need)
    return chosen


def _sized_card(
    job: Job, backbone: Model | None, spacing_mm: tuple[float, float], signal: Signal
) -> CoreCard:
    """A pre-trained backbone sets its own width, and the size of the ROIs that it reads."""
    settings, architecture = job.settings_as(CoreSettings), job.recipe.architecture
    sizes = job.card_fields(TRUSformerSizes if architecture == "trusformer" else BackboneSizes)
    shape = settings.roi_rows, settings.roi_columns
    if signal == "bmode":  # RF is far finer along depth than across; B-mode's pixels are square.
        shape = (isqrt(prod(shape)),) * 2
    if backbone:
        if not isinstance(backbone.core_card.sizes, BackboneSizes):
            raise TrusError(f"{backbone.card.name} is a linear discriminant, and has no backbone")
        sizes["backbone_width"] = backbone.core_card.sizes.backbone_width
        shape = backbone.core_card.roi_shape
    return job.card(
        CoreCard,
        architecture=architecture,
        signal=signal,
        sizes=sizes,
        spacing_mm=spacing_mm,
        roi_shape=shape,
        min_coverage=settings.min_coverage,
        trained_positions=[],
    )


class CoreTraining:
    def __init__(
        self,
        job: Job,
        examples: list[CoreExample],
        backbone: Model | None,
        needs_labels: bool = True,
    ) -> None:
        self._job, self._settings, self.backbone = job, job.settings_as(CoreSettings), backbone
        placed = job.recipe.architecture == "trusformer"
        split = split_by_patient(job, examples, self.backbone)
        training, validation = map(cores.with_rois, (split.training, split.validation))
        self.split = replace(split, training=training, validation=validation)
        self.training = _selected(self.split.training, self._settings, needs_labels)
        self.validation = _selected(self.split.validation, self._settings, False)
        self._by_class = [[core for core in self.training if core.significant == n] for n in (0, 1)]
        self.labelled = all(self._by_class)
        spacing_mm, signal = examples[0].bag.grid.spacing_mm, examples[0].signal
        coarsest_mm = max(core.coarsest_mm for core in examples)
        self.card = _sized_card(job, backbone, spacing_mm, signal).model_copy(
            update={
                "coarsest_mm": coarsest_mm if signal == "bmode" else None,
                "trained_positions": cores.position_map(self.training) if placed else [],
                "trained_on": outcome.counted(self.training or self.split.training),
                "started_from": self.backbone.card.credit if self.backbone else "",
            }
        )

    def new_network(self) -> CoreNetwork:
        network = cast(CoreNetwork, build_network(self.card))
        if self.backbone:
            network.backbone = cast(CoreNetwork, read_network(self.backbone)).backbone
        return network

    def roi_count(self, among: list[CoreExample]) -> int:
        """How many ROIs make an epoch."""
        each = self._job.settings.draws_per_case
        return sum(each or len(core.bag.positions) for core in among)

    def balanced_cores(self, draws: BatchRandom) -> list[CoreExample]:
        return cores.balanced(self._by_class, draws)

    def raw_rois(self, of: list[CoreExample], draws: BatchRandom) -> Tensor:
        """Draw one ROI from each of the given cores."""
        places = draws.numbers(0, 1, 1) * [[len(core.bag.positions)] for core in of]
        rois = [core.rois(place) for core, place in zip(of, places.astype(int), strict=True)]
        return draws.tensor(np.concatenate(rois))

    def views(self, rois: Tensor, draws: BatchRandom) -> Tensor:
        return roi_augmentation(rois, self.card.roi_shape, self._settings, draws, self.card.signal)

    def draw_rois(self, draws: BatchRandom) -> Rois:
        chosen = self.balanced_cores(draws)
        return Rois(self.views(self.raw_rois(chosen, draws), draws), core_labels(chosen, draws))

    def features(self, network: CoreNetwork, core: CoreExample, every: int = 1) -> Tensor:
        rois = torch.from_numpy(core.rois(slice(None, None, every)))
        return roi_features(network, rois, self.card.roi_shape, signal=self.card.signal)

    def validate(self, network: CoreNetwork) -> Scores:
        self._show_sample(network, (self.validation or self.training)[-1])
        if not self.validation:
            return {}
        outputs = []
        for core in self.validation:
            features = self.features(network, core)
            positions = torch.from_numpy(core.bag.table_positions).to(features.device)
            outputs.append(network.read(features, positions).log_probabilities)
        logs, labels = (
            torch.stack(outputs).float().cpu(),
            [bool(c.significant) for c in self.validation],
        )
        if not logs.isfinite().all():
            raise TrusError("the validation scores became NaN; lower learning_rate")
        return {
            "auroc": auroc(labels, logs[:, CANCER].numpy()),
            "loss": F.nll_loss(logs, torch.tensor(labels).long()).item(),
        }

    def _show_sample(self, network: CoreNetwork, core: CoreExample) -> None:
        features, strip = self.features(network, core), core.strip
        positions = torch.from_numpy(core.bag.table_positions).to(features.device)
        logs, _, values, *_ = (each.cpu().numpy() for each in judged(network, features, positions))
        top, probability = (
            1 if self.card.has_class_maps else values.max() or 1,
            np.exp(logs[CANCER]),
        )
        truth = "cancer" if core.significant else "benign"
        caption = f"Truth {truth}; predicted {probability:.2f}. Orange: {self.card.map_name}"
        cells = strip.grid.cell_means(strip.positions, values / top)
        bmode = np.log1p(envelope(core.pixels)) if core.signal == "rf" else core.pixels
        samples.show_core(self._job, bmode, cells, caption)

    def finish(self, network: nn.Module, validation: Scores) -> None:
        changes: dict[str, object] = {"validation": validation}
        if not self.labelled:
            changes["architecture"] = "backbone"
        card = self.card.model_copy(update=changes)
        test = partial(tested, self._job, self.split.test)
        outcome.finish(self._job, card, network, self.split, test)


def core_labels(chosen: list[CoreExample], draws: BatchRandom) -> Tensor:
    return draws.tensor(np.array([core.significant for core in chosen], np.int64))
