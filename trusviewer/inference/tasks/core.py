"""The task of scoring a biopsy core for cancer, from the needle region of its frame."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.progress import Progress
from trusviewer.inference.bags import Bag, scorable_bag
from trusviewer.inference.card import ClassifierCard, CoreCard
from trusviewer.inference.model import DEFAULT_CORE_MODEL, Model
from trusviewer.inference.score import CoreScore
from trusviewer.inference.signals import signal_of
from trusviewer.inference.tasks.base import Figures, ModelTask, Stored
from trusviewer.rf.rois import RoiGrid

if TYPE_CHECKING:
    import torch


def input_key(frame: Frame, needle: Needle | PaintedNeedle | None) -> str:
    """A digest of the needle and the spacing. A score is out of date once this changes."""
    if isinstance(needle, Needle):
        region = (np.round([*needle.entry_mm, *needle.tip_mm, needle.width_mm], 4) + 0.0).tobytes()
    else:
        region = np.packbits(needle.inside).tobytes() if needle else b""
    return hashlib.sha256(region + repr(frame.spacing_mm).encode()).hexdigest()[:16]


class CoreClassification(ModelTask[Frame, CoreScore, bool]):
    """The truth is whether the core holds cancer of grade group 2 or higher."""

    name = "core"
    verb = "Classifying"
    default_model = DEFAULT_CORE_MODEL
    image_type = Frame
    needs = "classify needs an RF frame or a B-mode one"
    per_frame = uses_needle = True

    def suits(self, image: Frame, model: Model) -> bool:
        return signal_of(image) == self.card(model).signal

    def card(self, model: Model) -> ClassifierCard:
        return model.classifier_card

    def checked(self, content: object, model: Model) -> Frame:
        frame = super().checked(content, model)
        scorable_bag(frame, model.core_card)
        return frame

    def predict(
        self,
        image: Frame,
        model: Model,
        device: "torch.device",
        progress: Progress,
        time_index: int,
    ) -> CoreScore:
        from trusviewer.inference.classify import classify

        return classify(image, model, device, progress, time_index)

    def pack(self, output: CoreScore, image: Frame) -> Stored:
        card = output.card.model_copy(update={"trained_positions": [], "settings": {}, "notes": ""})
        return {
            "input": input_key(image, image.needle_region),
            "card": card.model_dump(mode="json", exclude={"seen"}),
            "spacing_mm": output.bag.grid.spacing_mm,
            "shape": output.bag.grid.frame_shape,
            "cancer_probability": output.cancer_probability,
            "positions": output.bag.positions.tolist(),
            "benign": output.benign.tolist(),
            "cancer": output.cancer.tolist(),
            "relevancy": None if output.relevancy is None else output.relevancy.tolist(),
        }, b""

    def unpack(self, stored: Stored, image: Frame) -> CoreScore:
        facts, _ = stored
        grid = RoiGrid(tuple(facts.get("shape", image.shape)), tuple(facts["spacing_mm"]))
        card, relevancy = CoreCard.model_validate(facts["card"]), facts.get("relevancy")
        return CoreScore(
            facts["cancer_probability"],
            Bag(grid, np.array(facts["positions"], np.int64)),
            np.array(facts["benign"], np.float32),
            np.array(facts["cancer"], np.float32),
            card,
            time_index=0,
            relevancy=np.array(relevancy, np.float32) if relevancy else None,
            # Earlier releases stored a TRUSformer's relevancy as its only maps.
            shows_relevancy=card.architecture == "trusformer" and not relevancy,
        )

    def score(self, output: CoreScore, truth: bool) -> Figures:
        return {"significant": truth, "cancer_probability": output.cancer_probability}

    def summarise(self, cases: Sequence[Figures], model: Model) -> Figures:
        from trusviewer.metrics.agreement import classification_scores

        labels, scores = (
            np.array([case[name] for case in cases], float)
            for name in ("significant", "cancer_probability")
        )
        threshold = self.card(model).threshold
        return {"cores": len(cases), **classification_scores(labels, scores, threshold)}


CORE = CoreClassification()
