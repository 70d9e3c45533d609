"""The task of outlining the gland on a still, on every frame of a cine, or on the B-mode of RF."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from trusviewer.domain.errors import NoGlandError, TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Patch, frame_patches
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Review
from trusviewer.formats.limits import check_size
from trusviewer.inference.card import FrameOutlineCard
from trusviewer.inference.frame_pictures import grey_pictures, tissue_window
from trusviewer.inference.model import DEFAULT_FRAME_MODEL, Model
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.tasks.base import Figures, ModelTask, Stored
from trusviewer.metrics.frame_outlines import COUNTS, MEANS, frame_scores

if TYPE_CHECKING:
    import torch


def empty_mask(frame: Frame, made_by: str | None) -> Mask:
    """An unreviewed mask on the frame's own grid, with a plane for each time and nothing marked."""
    inside = np.zeros(frame.grid.shape_zyx, bool)
    return Mask(inside, frame.grid, frame.simulated, Review.UNREVIEWED, made_by).in_time()


def stored_outline(patches: Mapping[int, Patch], made_by: str | None) -> Stored:
    """A frame's outline as a study keeps it. Each plane lists its time, box and count of bytes."""
    planes = [
        [time, patch.corner_zyx, patch.shape_zyx, len(patch.bits)]
        for time, patch in patches.items()
    ]
    return {"made_by": made_by, "planes": planes}, b"".join(p.bits for p in patches.values())


def require_gland(mask: Mask) -> Mask:
    if not mask.inside_zyx.any():
        where = "any frame of the cine" if mask.on_frames else "the frame"
        raise NoGlandError(f"the model found no prostate on {where}")
    return mask


class FrameOutlining(ModelTask[Frame, Mask, Mask]):
    """The output is empty where there is no gland, so that a study can store that answer too."""

    name = "frame"
    verb = "Outlining"
    default_model = DEFAULT_FRAME_MODEL
    image_type = Frame
    needs = "a frame model needs a still, a cine or an RF frame"

    def card(self, model: Model) -> FrameOutlineCard:
        return model.frame_outline_card

    def checked(self, content: object, model: Model) -> Frame:
        frame = super().checked(content, model)
        frame.grid.require_spacing_mm()
        tissue_window(frame)
        try:
            check_size(frame.grid.size_xyz, 1)
        except TrusError as error:
            raise TrusError(f"the cine is too long to outline: {error}") from error
        return frame

    def predict(
        self,
        image: Frame,
        model: Model,
        device: "torch.device",
        progress: Progress,
        time_index: int,
    ) -> Mask:
        from trusviewer.inference.frame_outline import outline_pictures

        assert image.spacing_mm is not None
        mask, window = empty_mask(image, model.card.credit), tissue_window(image)
        planes = mask.inside_zyx.swapaxes(1, 2) if image.depth_first else mask.inside_zyx
        found = outline_pictures(grey_pictures(image), image.spacing_mm, model, device, progress)
        for plane, inside in zip(planes, found, strict=True):
            plane[window] = inside
        return replace(mask, of_image=fingerprint(image))

    def pack(self, output: Mask, image: Frame) -> Stored:
        return stored_outline(frame_patches(output.inside_zyx), output.made_by)

    def unpack(self, stored: Stored, image: Frame) -> Mask:
        (facts, bits), start = stored, 0
        mask = empty_mask(image, facts["made_by"])
        for time, corner, shape, length in facts["planes"]:
            patch = Patch("", tuple(corner), tuple(shape), bits[start : start + length])
            patch.apply(mask.inside_zyx[time : time + 1])
            start += length
        return mask

    def score(self, output: Mask, truth: Mask) -> Figures:
        spacing = truth.grid.spacing_mm
        return frame_scores(output.inside_zyx, truth.inside_zyx, spacing and spacing[:2])

    def summarise(self, cases: Sequence[Figures], model: Model) -> Figures:
        """Each image counts once in a mean, however many frames it has."""
        figures: Figures = {}
        for name in MEANS:
            values = [value for case in cases if (value := case[name]) is not None]
            figures[name] = fmean(values) if values else None
        for name in COUNTS:
            figures[name] = sum(case[name] or 0 for case in cases)
        return figures


FRAME = FrameOutlining()
