"""Turns a model's output into what a case shows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.figures.figure import grey
from trusviewer.inference.frame_heatmap import FrameHeatmap, MapScore
from trusviewer.inference.score import CoreScore
from trusviewer.inference.sweep_heatmap import SweepHeatmap
from trusviewer.report.colours import heat_colours
from trusviewer.session.loading.images import (
    Loaded,
    Outline,
    automatic_levels,
    frame_outline_of,
    outline_of,
    picture_of,
)
from trusviewer.session.prediction.heatmaps import MappedFrame, MappedSweep, Thumbnail
from trusviewer.study import markup
from trusviewer.study.records import Result

_THUMBNAIL_SHAPE, _THUMBNAIL_DB = (78, 128), (-45, 0)


@dataclass(frozen=True, eq=False)
class ScoredFrame:
    score: CoreScore | MapScore
    input_key: str
    """A digest of the needle and the spacing that were scored. A heatmap needs none."""
    thumbnail: Thumbnail


Classified = ScoredFrame | MappedFrame | MappedSweep
"""What a classifier gives a case."""


def thumbnail(
    picture: NDArray[Any], shape: tuple[int, int] = _THUMBNAIL_SHAPE
) -> NDArray[np.float32]:
    for axis, wanted in enumerate(shape):
        starts = np.unique(np.linspace(0, picture.shape[axis], wanted, endpoint=False).astype(int))
        counts = np.diff(starts, append=picture.shape[axis])
        picture = np.add.reduceat(picture, starts, axis) / np.expand_dims(counts, 1 - axis)
    return picture.astype(np.float32)


def model_outline(mask: Mask, image: Volume | Frame) -> Outline:
    """Only a volume's mask gets a surface and a volume in mL."""
    origin = f"By {mask.made_by}"
    return (outline_of if isinstance(image, Volume) else frame_outline_of)(mask, origin)


def shown(output: object, result: Result, loaded: Loaded) -> Outline | Classified | None:
    """What the window draws of a new or a stored output. It depends on its type, not its task."""
    image, time = loaded.image, result.time_index
    if isinstance(output, Mask) and image:
        output = model_outline(output, image)
    if isinstance(output, Outline):
        return replace(output, id=markup.model_outline_id(result.model_digest))
    heat_colours()  # So that the window never waits for Matplotlib.
    if isinstance(output, SweepHeatmap) and isinstance(image, Volume) and image.sweep:
        return MappedSweep.of(output, image.sweep.geometry)
    if not (isinstance(output, CoreScore | FrameHeatmap) and isinstance(image, Frame)):
        return None
    picture = picture_of(image, time) if time else loaded.picture
    assert picture is not None
    small = thumbnail(picture.mean(axis=2) if picture.ndim == 3 else picture.astype(np.float32))
    levels = _THUMBNAIL_DB if image.is_rf else automatic_levels(small)
    icon = Thumbnail(grey(small, *levels), image.is_rf)
    if isinstance(output, FrameHeatmap):
        return MappedFrame(replace(output, time_index=time), icon)
    return ScoredFrame(replace(output, time_index=time), result.facts["input"], icon)
