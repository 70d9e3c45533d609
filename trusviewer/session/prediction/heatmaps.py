"""A case's whole-frame map, read afresh for its needle and its gland whenever either changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.value_map import ValueMap
from trusviewer.domain.volume import Mask
from trusviewer.inference.frame_heatmap import FrameHeatmap, MapScore, Plane


@dataclass(frozen=True, eq=False)
class MappedFrame:
    heatmap: FrameHeatmap
    thumbnail: NDArray[np.float32]

    def is_old(self, frame: Frame | None, clinical: Clinical) -> bool:
        """Whether the pixel size, or a PSA or age that the model used, has changed since."""
        heatmap = self.heatmap
        rescaled = frame is not None and frame.spacing_mm != heatmap.spacing_mm
        return rescaled or clinical.only(heatmap.card.sizes.covariates) != heatmap.clinical


@dataclass(frozen=True, eq=False)
class MapReading:
    """What a map says with the needle and the outlines as they are now."""

    shown: ValueMap
    """The map, blank outside the gland if there is an outline."""
    score: MapScore | None
    why_no_score: str = ""


def gland_plane(mask: Mask | None, frame: Frame, time_index: int) -> Plane | None:
    """One picture's gland as [row, column]. None if there is no outline, or an empty one."""
    if mask is None or mask.unconfirmed:
        return None
    plane = mask.inside_zyx[min(time_index, len(mask.inside_zyx) - 1)]
    if not plane.any():
        return None
    return plane.T if frame.depth_first else plane


def read_map(
    heatmap: FrameHeatmap,
    needle: Needle | PaintedNeedle | None,
    gland: Plane | None,
    proposed_gland: Plane | None,
) -> MapReading:
    """`gland` is a person's or a file's. A model's `proposed_gland` only trims what is drawn.

    So an outline that nobody has reviewed never changes a score, nor hides what was scored.
    """
    drawn = gland
    if gland is None and (drawn := proposed_gland) is not None and needle:
        drawn = drawn | needle.mask(heatmap.frame_shape, heatmap.spacing_mm)
    try:
        return MapReading(heatmap.value_map(drawn), heatmap.score(needle, gland))
    except TrusError as error:
        return MapReading(heatmap.value_map(drawn), None, str(error))
