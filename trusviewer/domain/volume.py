"""A 3D image, and a gland outline on its grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import Grid
from trusviewer.domain.orientation import Orientation


@dataclass(frozen=True, eq=False)
class Volume:
    voxels_zyx: NDArray[Any]
    grid: Grid
    simulated: bool = False
    modality: str = ""
    """DICOM's code, such as US or MR, where the file has one."""
    header_grid: Grid | None = None
    """The file's grid, kept when the user's voxel size has replaced it."""
    named_axes: Orientation | None = None
    """The user's word on orientation. It guides the display and leaves the grid alone."""

    @property
    def orientation(self) -> Orientation:
        return self.named_axes or Orientation.of(self.grid)


class Review(StrEnum):
    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    NO_NEEDLE = "no needle"
    FLAGGED = "flagged"


@dataclass(frozen=True)
class Segment:
    """One labelled structure in a mask file."""

    name: str
    layer: int
    value: int


@dataclass(frozen=True, eq=False)
class Mask:
    inside_zyx: NDArray[np.bool_]
    """The gland."""
    grid: Grid
    simulated: bool = False
    review: Review | None = None
    """None for a mask from another program, whose history is not known."""
    made_by: str | None = None
    """For an automatic outline: the model and what it was trained on."""
    labels: NDArray[Any] | None = None
    """[layer, z, y, x], kept when the file holds more than one structure."""
    segments: tuple[Segment, ...] = ()
    gland_segments: tuple[Segment, ...] = ()

    @cached_property
    def volume_ml(self) -> float | None:
        """None without a calibration, and for a 2D mask."""
        flat = self.grid.size_xyz[2] == 1
        return None if flat else self.grid.volume_ml(int(np.count_nonzero(self.inside_zyx)))

    def of_segments(self, segments: Sequence[Segment]) -> Self:
        """This mask with the union of some of its segments as the gland."""
        assert self.labels is not None
        inside = np.zeros(self.grid.shape_zyx, bool)
        for segment in segments:
            inside |= self.labels[segment.layer] == segment.value
        return replace(self, inside_zyx=inside, gland_segments=tuple(segments))


def bounding_box(
    inside: NDArray[np.bool_], margins: Sequence[int] = (0, 0, 0)
) -> tuple[slice, ...] | None:
    """The smallest box that holds every true element, grown by `margins`. None if none is."""
    box = []
    for axis, length in enumerate(inside.shape):
        others = tuple(other for other in range(inside.ndim) if other != axis)
        hits = np.flatnonzero(inside.any(axis=others))
        if not hits.size:
            return None
        first, end = int(hits[0]), int(hits[-1]) + 1
        inside = inside[(slice(None),) * axis + (slice(first, end),)]  # Less for the next axis.
        box.append(slice(max(first - margins[axis], 0), min(end + margins[axis], length)))
    return tuple(box)
