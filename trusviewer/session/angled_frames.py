"""Places a biopsy frame in its sweep, by the probe's roll when the frame was taken."""

from dataclasses import dataclass
from math import isclose
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import vector3
from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import Needle, PaintedNeedle, Point2
from trusviewer.domain.sweep import Floats, SweepGeometry
from trusviewer.formats.sweeps.padding import blank_rows
from trusviewer.inference.frame_pictures import tissue_window
from trusviewer.study import markup

_SAME_WIDTH_MM = 0.5


@dataclass(frozen=True)
class AngledFrame:
    """What placing a frame needs of it. It is kept when the frame's pixels have left memory."""

    angle_deg: float
    is_rf: bool
    tissue_mm: tuple[float, float, float, float] | None
    """The left, top, right and bottom of its tissue. None if it has no one scale."""
    needle_mm: tuple[Point2, Point2] | None
    """The two ends of its needle."""

    @classmethod
    def of(cls, frame: Frame, annotations: Annotations) -> Self | None:
        """None for a frame with no angle. Of a cine's needles, the latest counts."""
        if frame.angle_deg is None:
            return None
        try:
            rows, columns = tissue_window(frame)
        except TrusError:
            return cls(frame.angle_deg, frame.is_rf, None, None)
        if frame.spacing_mm is None:
            return cls(frame.angle_deg, frame.is_rf, None, None)
        across, down = frame.spacing_mm
        top, bottom = rows.start, rows.stop
        if not frame.is_rf:  # As in the sweep, depth counts from the first row of tissue.
            picture = frame.pixels[0][rows, columns]
            top, bottom = top + blank_rows([picture]), bottom - blank_rows([picture[::-1]])
        box = columns.start * across, top * down, columns.stop * across, bottom * down
        times = [*markup.annotated_times(annotations)[::-1], len(frame.pixels) - 1]
        needle = next(filter(None, (markup.needle(annotations, frame, t) for t in times)), None)
        return cls(frame.angle_deg, frame.is_rf, box, _ends_mm(needle, frame) if needle else None)

    def obstacle(self, geometry: SweepGeometry) -> str:
        """Why the frame cannot be placed in this sweep. Empty if it can."""
        if not geometry.is_fan:
            return "the sweep is a parallel series, with no angles"
        if self.tissue_mm is None:
            return "the frame has no one pixel size"
        width, swept = self.tissue_mm[2] - self.tissue_mm[0], geometry.extent_mm[0]
        if not isclose(width, swept, abs_tol=_SAME_WIDTH_MM):
            return f"the frame is {width:.1f} mm along the probe, and the sweep {swept:.1f} mm"
        return ""

    def indices_xyz(self, geometry: SweepGeometry, points_mm: ArrayLike) -> Floats:
        """Rows of (across, down) on the frame, as voxel indices of the sweep.

        The two may have different depth settings, so depth counts from the probe's face.
        """
        assert self.tissue_mm is not None
        left, top, _, bottom = self.tissue_mm
        across, down = np.asarray(points_mm, float).T
        depth = down - top if self.is_rf or geometry.probe_at_top else bottom - down
        down = depth if geometry.probe_at_top else geometry.extent_mm[1] - depth
        column = (across - left) / geometry.spacing_mm[0] + geometry.box[0] - 0.5
        row = down / geometry.spacing_mm[1] + geometry.box[1] - 0.5
        frame = geometry.frame_at(self.angle_deg)
        return geometry.grid.index_xyz(geometry.to_mm(frame, column, row))

    def track(self, geometry: SweepGeometry, name: str) -> markup.Track | None:
        """The frame's needle in the sweep. Its tip is the end that is further from the probe."""
        if self.needle_mm is None or self.obstacle(geometry):
            return None
        ends = self.indices_xyz(geometry, self.needle_mm)
        base, tip = ends[np.linalg.norm(geometry.grid.point_lps(ends)[:, 1:], axis=1).argsort()]
        return markup.Track(name, vector3(base), vector3(tip))


def _ends_mm(needle: Needle | PaintedNeedle, frame: Frame) -> tuple[Point2, Point2] | None:
    """A band's ends within the frame, or the ends of a painted region's long axis."""
    if isinstance(needle, Needle):
        return needle.entry_within(frame.extent), needle.tip_mm
    cell_mm = np.divide(frame.extent, needle.inside.shape[::-1])
    points: NDArray[np.float64] = (np.argwhere(needle.inside)[:, ::-1] + 0.5) * cell_mm
    if len(points) < 2:
        return None
    middle, along = points.mean(axis=0), np.linalg.eigh(np.cov(points.T))[1][:, -1]
    reach = (points - middle) @ along
    (x0, z0), (x1, z1) = (middle + np.outer([reach.min(), reach.max()], along)).tolist()
    return (x0, z0), (x1, z1)
