"""The task of mapping cancer probability over a whole frame. It needs no needle."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.progress import Progress
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.frame_heatmap import FrameHeatmap, Plane
from trusviewer.inference.frame_pictures import tissue_window
from trusviewer.inference.model import Model
from trusviewer.inference.signals import HOW_TO_TRAIN, check_allowed
from trusviewer.inference.tasks.base import Figures, ModelTask, Stored
from trusviewer.inference.tasks.core import CORE

if TYPE_CHECKING:
    import torch

NEEDS_CLINICAL = "needs the patient's"
CoreTruth = tuple[bool, Needle | PaintedNeedle | None, Plane | None]
"""Whether the core holds significant cancer; its needle; and the gland, where that is known."""


class FrameMapping(ModelTask[Frame, FrameHeatmap, CoreTruth]):
    """It takes the place of `CORE` when the classifier in use is a whole-frame model.

    The two share a name, and so one setting and one stored result: a frame has one score.
    """

    name, verb, default_model = CORE.name, CORE.verb, CORE.default_model
    image_type, needs = Frame, CORE.needs
    per_frame = True

    def card(self, model: Model) -> HeatmapCard:
        if not isinstance(card := model.classifier_card, HeatmapCard):
            raise TrusError(
                f"the model {card.name} scores only a needle's ROIs; a map needs a "
                f"frame-heatmap model. {HOW_TO_TRAIN}, with `trusviewer train frame-heatmap`"
            )
        return card

    def checked(self, content: object, model: Model) -> Frame:
        frame, card = super().checked(content, model), self.card(model)
        check_allowed(frame, card)
        if lacking := frame.clinical.lacking(card.sizes.covariates):
            raise TrusError(f"not scored: {card.name} {NEEDS_CLINICAL} {lacking}")
        return frame

    def predict(
        self,
        image: Frame,
        model: Model,
        device: "torch.device",
        progress: Progress,
        time_index: int,
    ) -> FrameHeatmap:
        from trusviewer.inference.map_frame import map_frame

        progress(0)
        return map_frame(image, model, self.card(model), device, time_index)

    def pack(self, output: FrameHeatmap, image: Frame) -> Stored:
        card = output.card.model_copy(update={"settings": {}, "notes": ""})
        return {
            "card": card.model_dump(mode="json", exclude={"seen", "probe_edge"}),
            "spacing_mm": output.spacing_mm,
            "clinical": asdict(output.clinical),
            "cells": output.cells.shape,
        }, zlib.compress(output.cells.astype("<f4").tobytes())

    def unpack(self, stored: Stored, image: Frame) -> FrameHeatmap:
        facts, bits = stored
        return FrameHeatmap(
            np.frombuffer(zlib.decompress(bits), "<f4").reshape(facts["cells"]),
            image.shape,
            tissue_window(image),
            tuple(facts["spacing_mm"]),
            Clinical(**facts["clinical"]),
            HeatmapCard.model_validate(facts["card"]),
        )

    def score(self, output: FrameHeatmap, truth: CoreTruth) -> Figures:
        significant, needle, gland = truth
        probability = output.score(needle, gland).cancer_probability
        return {"significant": significant, "cancer_probability": probability}

    def summarise(self, cases: Sequence[Figures], model: Model) -> Figures:
        return CORE.summarise(cases, model)


HEATMAP = FrameMapping()
