"""The task of outlining the gland in a volume."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import replace
from math import fsum
from typing import TYPE_CHECKING, Any

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Review, Uncertainty, Volume
from trusviewer.formats.images.slices import could_be_slices
from trusviewer.inference.card import GlandCard
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.tasks.base import Figures, ModelTask, Stored

if TYPE_CHECKING:
    import torch


class GlandSegmentation(ModelTask[Volume, Mask, Mask]):
    name = "gland"
    verb = "Segmenting"
    default_model = DEFAULT_GLAND_MODEL
    image_type = Volume
    needs = "segment needs a 3D volume, or a frame and a model for frames"

    def refusal(self, content: object) -> str:
        why = super().refusal(content)
        if why and isinstance(content, Frame) and could_be_slices(content):
            why += "; if its frames are parallel slices, three numbers in --spacing make it one"
        return why

    def card(self, model: Model) -> GlandCard:
        return model.gland_card

    def checked(self, content: object, model: Model) -> Volume:
        volume = super().checked(content, model)
        volume.grid.require_spacing_mm()
        return volume

    def predict(
        self,
        image: Volume,
        model: Model,
        device: "torch.device",
        progress: Progress,
        time_index: int,
    ) -> Mask:
        from trusviewer.inference.probe_edge import check_probe_edge
        from trusviewer.inference.segment import segment

        if image.sweep:
            check_probe_edge(image.sweep, device)
        mask = segment(image, model, device, progress)
        if image.coverage_zyx is not None:
            mask = replace(mask, inside_zyx=mask.inside_zyx & image.coverage_zyx)
        return replace(mask, of_image=fingerprint(image), cut_off=image.cuts_off(mask.inside_zyx))

    def pack(self, output: Mask, image: Volume) -> Stored:
        from trusviewer.domain.history import Patch

        patch = Patch.of("", (slice(0, None),) * 3, output.inside_zyx)
        assert patch is not None  # Finding no gland raises NoGlandError.
        return {
            "made_by": output.made_by,
            "corner": patch.corner_zyx,
            "shape": patch.shape_zyx,
            "spacing_mm": output.grid.spacing_mm,
            "appraisal": output.appraisal and _packed_uncertainty(output.appraisal),
        }, patch.bits

    def unpack(self, stored: Stored, image: Volume) -> Mask:
        from trusviewer.domain.history import Patch

        (facts, bits), inside = stored, np.zeros(image.grid.shape_zyx, bool)
        Patch("", tuple(facts["corner"]), tuple(facts["shape"]), bits).apply(inside)
        mask = Mask(inside, image.grid, image.simulated, Review.UNREVIEWED, facts["made_by"])
        packed = facts.get("appraisal")
        return replace(mask, appraisal=_unpacked_uncertainty(packed) if packed else None)

    def score(self, output: Mask | None, truth: Mask) -> Figures:
        """None stands for finding no gland, which scores a Dice of 0 and no distance."""
        from trusviewer.metrics.outlines import outline_scores

        confidence = output.appraisal.confidence if output and output.appraisal else None
        return outline_scores(output, truth) | {"confidence": confidence}

    def summarise(self, cases: Sequence[Figures], model: Model) -> Figures:
        figures: Figures = {}
        for name in ("dice", "hd95_mm", "sensitivity"):
            values = [value for case in cases if (value := case[name]) is not None]
            figures[name] = fsum(values) / len(values) if values else None
        failures = sum(case["hd95_mm"] is None for case in cases)
        return figures | {"volumes": len(cases), "failures": failures}


def _packed_uncertainty(uncertainty: Uncertainty) -> dict[str, Any]:
    return {
        "confidence": uncertainty.confidence,
        "doubt": base64.b64encode(zlib.compress(uncertainty.doubt_zyx.tobytes())).decode(),
        "shape": uncertainty.doubt_zyx.shape,
        "box": [(int(side.start), int(side.stop)) for side in uncertainty.box_zyx],
        "along_probe": uncertainty.along_probe,
        "toward_probe": uncertainty.toward_probe,
    }


def _unpacked_uncertainty(facts: dict[str, Any]) -> Uncertainty:
    doubt = np.frombuffer(zlib.decompress(base64.b64decode(facts["doubt"])), np.uint8)
    return Uncertainty(
        facts["confidence"],
        doubt.reshape(facts["shape"]),
        tuple(slice(*side) for side in facts["box"]),
        facts["along_probe"],
        tuple(facts["toward_probe"]),
    )


GLAND = GlandSegmentation()
