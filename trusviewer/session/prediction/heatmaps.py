"""A case's heatmap. A frame's is read afresh whenever its needle or its gland changes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.sweep import SweepGeometry
from trusviewer.domain.value_map import ValueMap
from trusviewer.domain.volume import Mask
from trusviewer.inference.frame_heatmap import FrameHeatmap, MapScore, Plane
from trusviewer.inference.sweep_heatmap import SweepHeatmap
from trusviewer.session.loading.images import Outline
from trusviewer.study import markup


@dataclass(frozen=True, eq=False)
class Thumbnail:
    grey: NDArray[np.uint8]
    of_rf: bool
    """Whether the probe is known to be at its top, so that the display may turn it over."""


@dataclass(frozen=True, eq=False)
class MappedFrame:
    heatmap: FrameHeatmap
    thumbnail: Thumbnail
    as_run: "MapReading | None" = None
    """With the needle and the gland that a new map's run was given: its frame may not be loaded."""


@dataclass(frozen=True, eq=False)
class MappedSweep:
    heatmap: SweepHeatmap
    geometry: SweepGeometry
    levels_zyx: NDArray[np.uint8]
    """255 times the probability, on the geometry's grid. It is 0 where nothing was swept."""

    @classmethod
    def of(cls, heatmap: SweepHeatmap, geometry: SweepGeometry) -> Self | None:
        """None if the sweep has been calibrated otherwise since it was mapped."""
        if not heatmap.fits(geometry):
            return None
        levels = np.rint(255 * np.nan_to_num(heatmap.on_grid(geometry)))
        return cls(heatmap, geometry, levels.astype(np.uint8))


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


def standing(outline: Outline | None, annotations: Annotations) -> Mask | None:
    """A file's or a model's outline, unless a person has rejected it."""
    rejected = annotations.fields.get(markup.REJECTED) or ()
    return outline.mask if outline and outline.id not in rejected else None


def scoring_gland(
    frame: Frame, annotations: Annotations, from_file: Outline | None, time_index: int
) -> Plane | None:
    """A copy of the gland within which a needle is scored: a person's, or else a file's."""
    mask = markup.gland(annotations, frame, time_index) or standing(from_file, annotations)
    plane = gland_plane(mask, frame, time_index)
    return None if plane is None else plane.copy()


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
