"""Runs a model through the cache. It imports torch, so use it on the model thread."""

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Volume
from trusviewer.evaluation.cache import Arrays, cached, code_key, content_key
from trusviewer.inference.bags import scorable_bag
from trusviewer.inference.card import HeatmapCard, SliceCard
from trusviewer.inference.device import choose_device, fastest_arithmetic
from trusviewer.inference.frame_heatmap import FrameHeatmap
from trusviewer.inference.frame_pictures import tissue_window
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.score import CoreScore
from trusviewer.inference.signals import spacing_of
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.inference.tasks.heatmap import HEATMAP
from trusviewer.inference.weights import load_network


class Runner:
    def __init__(self, model: Model, device: str) -> None:
        self._model, self._device = model, choose_device(device)
        # Damaged weights stop the analysis here. Later, they would count as the model's failures.
        load_network(model, self._device)
        finder = [Model.bundled(DEFAULT_GLAND_MODEL)] if isinstance(model.card, SliceCard) else []
        arithmetic = self._device.type, fastest_arithmetic(self._device)
        models = [(each.card.model_dump_json(), each.digest) for each in (model, *finder)]
        code = code_key("inference", "export", "nets", "rf")
        self.key = content_key(*models, arithmetic, code)

    def classify(self, frame: Frame, progress: Progress) -> CoreScore:
        card = self._model.core_card
        bag = scorable_bag(frame, card)

        def compute() -> Arrays:
            score = CORE.run(frame, self._model, self._device, progress)
            assert score.pooled is not None
            relevancy = {} if score.relevancy is None else {"relevancy": score.relevancy}
            return relevancy | {
                "probability": np.array(score.cancer_probability),
                "maps": np.array([score.benign, score.cancer]),
                "pooled": score.pooled,
            }

        key = content_key(frame.pixels[0], frame.spacing_mm, bag.positions)
        kept = cached(self.key, key, compute)
        benign, cancer = kept["maps"]
        return CoreScore(
            float(kept["probability"]),
            bag,
            benign,
            cancer,
            card,
            0,
            kept["pooled"],
            kept.get("relevancy"),
        )

    @property
    def maps_frames(self) -> bool:
        return isinstance(self._model.card, HeatmapCard)

    def heatmap(self, frame: Frame, progress: Progress) -> FrameHeatmap:
        card = HEATMAP.card(self._model)
        HEATMAP.checked(frame, self._model)

        def compute() -> Arrays:
            heatmap = HEATMAP.run(frame, self._model, self._device, progress)
            assert heatmap.features is not None
            return {"cells": heatmap.cells, "features": heatmap.features}

        place = frame.shape, tissue_window(frame), spacing_of(frame)
        clinical = frame.clinical.only(card.sizes.covariates)
        kept = cached(self.key, content_key(frame.pixels[0], place, clinical), compute)
        return FrameHeatmap(kept["cells"], *place, clinical, card, 0, kept["features"])

    def segment(self, volume: Volume, progress: Progress) -> tuple[Mask, int]:
        """The outline, and the file axis that the model found to cross the axial slices."""

        def compute() -> Arrays:
            mask = GLAND.run(volume, self._model, self._device, progress)
            assert mask.appraisal is not None
            return {
                "bits": np.packbits(mask.inside_zyx),
                "axis": np.array(mask.appraisal.along_probe),
            }

        voxels = volume.voxels_zyx
        key = content_key(voxels, volume.grid, volume.named_axes, volume.modality)
        kept = cached(self.key, key, compute)
        inside = np.unpackbits(kept["bits"], count=voxels.size).view(bool).reshape(voxels.shape)
        return Mask(inside, volume.grid, volume.simulated), int(kept["axis"])
