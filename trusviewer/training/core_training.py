"""What every core classifier's training shares: its data, batches and validation."""

from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from trusviewer.domain.errors import TrusError
from trusviewer.inference.bags import same_sampling
from trusviewer.inference.card import BackboneSizes, CoreCard, TRUSformerSizes
from trusviewer.inference.classify import judged, roi_features
from trusviewer.inference.model import Model
from trusviewer.inference.weights import build_network, read_network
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
    """Each ROI takes its core's."""


class Bags(NamedTuple):
    views: Tensor
    positions: Tensor
    sizes: list[int]
    labels: Tensor


class CoreTraining:
    def __init__(self, job: Job, needs_labels: bool = True) -> None:
        self._job, settings = job, job.settings
        placed = job.recipe.architecture == "trusformer"
        given = job.given_model("backbone")
        self._sized_card(given, (1, 1))  # Bad sizes are refused before anything is read.
        if "cores" not in job.loaded:
            load = partial(
                cores.load_core,
                min_coverage=settings["min_coverage"],
                graded=needs_labels,
                placed=placed,
            )
            job.loaded["cores"] = load_examples(job, job.request.data, load, cores.LAYOUT)
        examples: list[CoreExample] = job.loaded["cores"]
        grid = examples[0].bag.grid
        if not all(
            same_sampling(core.bag.grid.spacing_mm, grid.spacing_mm)
            and core.bag.grid.cell_shape == grid.cell_shape
            for core in examples
        ):
            raise TrusError("the frames differ in sample spacing; one model needs one spacing")
        if given and not same_sampling(given.core_card.spacing_mm, grid.spacing_mm):
            raise TrusError(f"{given.card.name} was trained on frames of another sample spacing")
        if needs_labels:  # Said before any pre-training, where it can be.
            self._require_both_classes(self._selected(examples))
        self.backbone = job.backbone()
        self.split = split_by_patient(job, examples, self.backbone)
        self.training = self._selected(self.split.training)
        self.validation = self._selected(self.split.validation)
        self._by_class = [[core for core in self.training if core.significant == n] for n in (0, 1)]
        if needs_labels:
            self._require_both_classes(self.training)
        self.card = self._sized_card(self.backbone, grid.spacing_mm).model_copy(
            update={
                "trained_positions": cores.position_map(self.training) if placed else [],
                "trained_on": outcome.counted(self.training or self.split.training),
                "started_from": self.backbone.card.credit if self.backbone else "",
            }
        )

    def _selected(self, among: list[CoreExample]) -> list[CoreExample]:
        rules = (self._job.settings[key] for key in ("min_involvement", "balance", "seed"))
        return cores.papers_selection(among, *rules)

    def _require_both_classes(self, among: list[CoreExample]) -> None:
        if len({core.significant for core in among}) < 2:
            least = self._job.settings["min_involvement"]
            raise TrusError(
                "the training patients need cores both with and without significant cancer"
                + f", once cancers of {least:g}% or less are left out (min_involvement)"
                * (least > 0)
            )

    @property
    def labelled(self) -> bool:
        return all(self._by_class)

    def _sized_card(self, backbone: Model | None, spacing_mm: tuple[float, float]) -> CoreCard:
        """A pre-trained backbone sets its own width, and the size of the ROIs that it reads."""
        job, architecture = self._job, self._job.recipe.architecture
        kind = TRUSformerSizes if architecture == "trusformer" else BackboneSizes
        sizes, shape = job.chosen(kind), (job.settings["roi_rows"], job.settings["roi_columns"])
        if backbone:
            sizes["backbone_width"] = backbone.core_card.sizes.backbone_width
            shape = backbone.core_card.roi_shape
        return job.card(
            CoreCard,
            architecture=architecture,
            sizes=sizes,
            spacing_mm=spacing_mm,
            roi_shape=shape,
            min_coverage=job.settings["min_coverage"],
            trained_positions=[],
        )

    def new_network(self) -> CoreNetwork:
        network = cast(CoreNetwork, build_network(self.card))
        if self.backbone:
            network.backbone = cast(CoreNetwork, read_network(self.backbone)).backbone
        return network

    def roi_count(self, among: list[CoreExample]) -> int:
        """How many ROIs make an epoch."""
        each = self._job.settings["draws_per_case"]
        return sum(each or len(core.bag.positions) for core in among)

    @property
    def bag_count(self) -> int:
        return len(self.training) * (self._job.settings["draws_per_case"] or 1)

    def _either_class(self, draws: BatchRandom) -> list[CoreExample]:
        """Drawn with replacement, so that the classes are equally likely."""
        picks = zip(draws.choice(self._by_class), draws.numbers(0, 1), strict=True)
        return [among[int(place * len(among))] for among, place in picks]

    def raw_rois(self, of: list[CoreExample], draws: BatchRandom) -> Tensor:
        """One ROI of each of these cores."""
        places = draws.numbers(0, 1, 1) * [[len(core.bag.positions)] for core in of]
        rois = [core.rois(place) for core, place in zip(of, places.astype(int), strict=True)]
        return draws.tensor(np.concatenate(rois))

    def views(self, rois: Tensor, draws: BatchRandom) -> Tensor:
        return roi_augmentation(rois, self.card.roi_shape, self._job.settings, draws)

    def draw_rois(self, draws: BatchRandom) -> Rois:
        chosen = self._either_class(draws)
        return Rois(self.views(self.raw_rois(chosen, draws), draws), _labels(chosen, draws))

    def draw_bags(self, draws: BatchRandom) -> Bags:
        """ROI dropout comes before the backbone, which with frozen norms only saves time."""
        chosen, views, positions = self._either_class(draws), [], []
        for core, rng in zip(chosen, draws.generators(), strict=True):
            count = len(core.bag.positions)
            keep = max(int((1 - self._job.settings["roi_dropout"]) * count + 1e-9), 1)
            kept = rng.permutation(count)[:keep]
            views.append(
                self.views(draws.tensor(core.rois(kept)), BatchRandom(rng, keep, draws.device))
            )
            positions.append(core.bag.positions[kept])
        places, sizes = draws.tensor(np.concatenate(positions)), [len(bag) for bag in views]
        return Bags(torch.cat(views), places, sizes, _labels(chosen, draws))

    def features(self, network: CoreNetwork, core: CoreExample, every: int = 1) -> Tensor:
        rois = torch.from_numpy(core.rois(slice(None, None, every)))
        return roi_features(network, rois, self.card.roi_shape)

    def validate(self, network: CoreNetwork) -> Scores:
        self._show_sample(network, (self.validation or self.training)[-1])
        if not self.validation:
            return {}
        outputs = []
        for core in self.validation:
            features = self.features(network, core)
            positions = torch.from_numpy(core.bag.positions).to(features.device)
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
        positions = torch.from_numpy(core.bag.positions).to(features.device)
        logs, _, values, _ = (each.cpu().numpy() for each in judged(network, features, positions))
        top, probability = 1 if self.card.roi_scale else values.max() or 1, np.exp(logs[CANCER])
        truth = "cancer" if core.significant else "benign"
        caption = f"Truth {truth}; predicted {probability:.2f}. Orange: {self.card.map_name}"
        cells = strip.grid.cell_means(strip.positions, values / top)
        samples.show_core(self._job, np.log1p(envelope(core.pixels)), cells, caption)

    def finish(self, network: CoreNetwork, validation: Scores) -> None:
        changes: dict[str, object] = {"validation": validation}
        if not self.labelled:
            changes["architecture"] = "backbone"
        card = self.card.model_copy(update=changes)
        test = partial(tested, self._job, self.split.test)
        outcome.finish(self._job, card, network, self.split, test)


def _labels(chosen: list[CoreExample], draws: BatchRandom) -> Tensor:
    return draws.tensor(np.array([core.significant for core in chosen], np.int64))
