"""What training a whole-frame map needs besides its loss: data, card, start and validation."""

from functools import partial
from statistics import fmean
from typing import cast

import torch
from torch.nn import functional as F

from trusviewer.domain.clinical import COVARIATES
from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.frame_edge import learn_edge
from trusviewer.inference.map_frame import probabilities
from trusviewer.inference.pretrained import Pretrained, read_pretrained
from trusviewer.inference.weights import build_network, to_channels_last
from trusviewer.jobs.run import CHECKPOINT
from trusviewer.jobs.typed_settings import HeatmapSettings
from trusviewer.metrics.agreement import auroc
from trusviewer.nets.heatmap import HeatmapNet
from trusviewer.training import cores, outcome, samples
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.core_testing import tested
from trusviewer.training.dataset import load_examples
from trusviewer.training.heatmap import linear_start
from trusviewer.training.heatmap.frames import FrameExample, load_frame
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.splits import split_by_patient


class HeatmapTraining:
    def __init__(self, job: Job) -> None:
        self._job, settings = job, job.settings_as(HeatmapSettings)
        self._settings = settings
        self._covariates = [name for name in COVARIATES if job.values[name]]
        self._pretrained = self._read_backbone() if settings.backbone else None
        self._card()  # Sizes that cannot be built are refused before the data is read.
        if "frames" not in job.loaded:
            load = partial(load_frame, pixel_mm=settings.pixel_mm, covariates=self._covariates)
            job.loaded["frames"] = load_examples(job, job.request.data, load, cores.LAYOUT)
        examples: list[FrameExample] = cores.of_one_signal(job, job.loaded["frames"])

        self.split = split_by_patient(job, examples)
        if missed := len(examples) - len(_in_gland(examples)):
            left_out = count_of(missed, "core")
            job.note(f"Left out: {left_out} whose needle lies outside the gland's outline.")
        self.training = self._selected(_in_gland(self.split.training))
        self._by_class = [[core for core in self.training if core.significant == n] for n in (0, 1)]
        if not all(self._by_class):
            raise TrusError(cores.NEEDS_BOTH_CLASSES)
        known = [core.involvement_percent for core in self._by_class[1] if core.involvement_percent]
        self._usual_involvement = fmean(known) / 100 if known else 1.0
        if unknown := len(self._by_class[1]) - len(known):
            job.note(
                f"Where a cancer's involvement is not given, it counts as "
                f"{self._usual_involvement:.0%}: {unknown} in all."
            )
        self.card = self._card(
            signal=examples[0].signal,
            coarsest_mm=max(core.coarsest_mm for core in examples),
            # With the classes balanced, this is the score of a core that is as likely either.
            threshold=max(round(self._usual_involvement / 2, 2), 0.01),
            probe_edge=None
            if examples[0].signal == "rf"
            else learn_edge([core.pixels for core in self.training]),
            trained_on=outcome.counted(self.training),
            started_from=self._pretrained.credit if self._pretrained else "",
        )

    def _read_backbone(self) -> Pretrained:
        if "backbone" not in self._job.loaded:
            self._job.progress("Fetching the backbone")
            self._job.loaded["backbone"] = read_pretrained(self._settings.backbone)
        return cast(Pretrained, self._job.loaded["backbone"])

    def _card(self, **fields: object) -> HeatmapCard:
        settings = self._settings
        width = self._job.values["backbone_width"]
        random = {"kind": "resnet", "width": width, "blocks": (2, 2, 2, 2)}
        sizes = {
            "encoder": self._pretrained.sizes if self._pretrained else random,
            "scales": settings.scales,
            "decoder_width": settings.decoder_width,
            "covariates": self._covariates,
        }
        return self._job.card(HeatmapCard, sizes=sizes, pixel_mm=settings.pixel_mm, **fields)

    def _selected(self, among: list[FrameExample]) -> list[FrameExample]:
        """The paper leaves out the benign cores of men with cancer, whose frames may show it."""
        if self._settings.benign_of_cancer_patients:
            return among
        ill = {core.patient for core in among if core.significant}
        kept = [core for core in among if core.significant or core.patient not in ill]
        if all(core.significant for core in kept):
            self._job.note("Every training patient has cancer, so their benign cores were used.")
            return among
        return kept

    def involvement(self, core: FrameExample) -> float:
        """The share of a core that is cancer of grade group 2 or higher, from 0 to 1."""
        if not core.significant:
            return 0.0
        percent = core.involvement_percent
        return percent / 100 if percent else self._usual_involvement

    def balanced_cores(self, draws: BatchRandom) -> list[FrameExample]:
        return cores.balanced(self._by_class, draws)

    def new_network(self) -> HeatmapNet:
        """The network as training begins: its encoder ready, and its decoder fitted linearly."""
        job, network = self._job, cast(HeatmapNet, build_network(self.card))
        if self._pretrained:
            self._pretrained.load_into(network.encoder)
        to_channels_last(network, job.fabric.device).eval()
        if (job.folder / CHECKPOINT).exists():
            return network
        # A pretrained encoder's features depend on no label or seed, so all folds share them.
        known = job.loaded.setdefault("features", {}) if self._pretrained else {}
        if not self._pretrained:
            linear_start.measure_norms(network, self.training)
        progress = job.progress("Fitting the linear start")
        for number, core in enumerate(self.training):
            progress(number / len(self.training))
            if core not in known:
                known[core] = linear_start.needle_features(network, core)
        features = torch.stack([known[core] for core in self.training])
        targets = [self.involvement(core) for core in self.training]
        penalty = self._settings.linear_penalty
        linear_start.fit_linear(network, features, self.training, targets, penalty)
        return network

    def validate(self, network: HeatmapNet) -> Scores:
        validation = _in_gland(self.split.validation)
        shown = max(validation or self.training, key=self.involvement)
        cells, score = _mapped(network, shown)
        truth = "cancer" if shown.significant else "benign"
        caption = f"Truth {truth}; predicted {score:.2f}. Orange: cancer probability"
        samples.show_core(self._job, shown.pixels, cells.numpy(), caption)
        if not validation:
            return {}
        scores = torch.tensor([_mapped(network, core)[1] for core in validation])
        if not scores.isfinite().all():
            raise TrusError("the validation scores became NaN; lower learning_rate")
        targets = torch.tensor([self.involvement(core) for core in validation])
        return {
            "auroc": auroc([bool(core.significant) for core in validation], scores.numpy()),
            "loss": F.binary_cross_entropy(scores.clamp(0, 1), targets).item(),
        }

    def finish(self, network: HeatmapNet, validation: Scores) -> None:
        card = self.card.model_copy(update={"validation": validation})
        test = partial(tested, self._job, self.split.test)
        outcome.finish(self._job, card, network, self.split, test)


def _in_gland(among: list[FrameExample]) -> list[FrameExample]:
    return [core for core in among if core.region.any()]


def _mapped(network: HeatmapNet, core: FrameExample) -> tuple[torch.Tensor, float]:
    """A core's map and its score."""
    cells, _ = probabilities(network, core.grey, core.clinical)
    return cells, float((cells * core.region).sum() / core.region.sum())
