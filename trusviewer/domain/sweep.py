"""A sweep: B-mode frames with the pose of each, as a fan or as a stepper's parallel series.

Points in millimetres are in the space of `SweepGeometry.grid`, and are what its `point_lps` gives.
In a fan, x runs along the probe, y across the patient, and z toward the probe, whose axis is the
line y = z = 0. In a stepper's series, x and y follow the columns and rows, and z the frames.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.frame import MAX_GAP_DEG, Frame
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource, vector3
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.screen import Box

DEFAULT_PROBE_RADIUS_MM = 12.5
DEFAULT_VOXEL_MM = 0.3
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class SweepGeometry:
    """Where each pixel of a sweep lies in 3D, and the grid on which the sweep is rebuilt.

    A native point is (frame, column, row): `frame` counts the frames in use from 0, and a pixel's
    centre has whole numbers. Studies store these fields, so `grid` is part of their format.
    """

    pictures: tuple[int, ...]
    """For each frame in use, its index among the file's pictures."""
    positions: tuple[float, ...]
    """Each frame's roll angle in degrees, or a stepper's position in mm. They strictly increase."""
    probe_radius_mm: float | None
    """The distance from a fan's axis to the probe's face. None for a stepper's series."""
    spacing_mm: tuple[float, float]
    box: Box
    """The part of each picture that shows tissue. In a fan, one edge of it is the probe's face."""
    probe_at_top: bool = False
    voxel_mm: float = DEFAULT_VOXEL_MM

    @property
    def is_fan(self) -> bool:
        return self.probe_radius_mm is not None

    @property
    def extent_mm(self) -> tuple[float, float]:
        """The width and the depth of the tissue in a frame."""
        left, top, right, bottom = self.box
        return (right + 1 - left) * self.spacing_mm[0], (bottom + 1 - top) * self.spacing_mm[1]

    @property
    def upright_deg(self) -> float:
        """The angle that is drawn upright: 0 if the fan lies on both sides of it, or its middle."""
        first, last = self.positions[0], self.positions[-1]
        return 0.0 if -120 <= first < 0 < last <= 120 else (first + last) / 2

    @property
    def orientation(self) -> Orientation:
        """A fan's probe is behind the gland. Left from right and base from apex are not known."""
        return Orientation("??P", along_probe=0) if self.is_fan else Orientation()

    @cached_property
    def grid(self) -> Grid:
        """The smallest grid of cubic voxels round all that was swept."""
        left, top, right, bottom = self.box
        ends = (
            (0.0, len(self.positions) - 1.0) if self.is_fan else (-0.5, len(self.positions) - 0.5)
        )
        frames = np.linspace(*ends, 4 * len(self.positions))[:, None]
        corners = self.to_mm(frames, (left - 0.5, right + 0.5), (top - 0.5, bottom + 0.5))
        low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        x, y, z = (max(round(side), 1) for side in np.round((high - low) / self.voxel_mm, 6))
        return Grid(
            (x, y, z),
            (self.voxel_mm,) * 3,
            vector3(np.round(low + self.voxel_mm / 2, 4)),
            spacing_source=SpacingSource.SWEEP,
            orientation_source=OrientationSource.MISSING,
            probe_radius_mm=self.probe_radius_mm,
        )

    def position_of(self, frame: ArrayLike) -> Floats:
        """The angle or position at a frame number, which may be fractional or beyond the ends."""
        return extrapolated(frame, np.arange(len(self.positions)), self.positions)

    def frame_at(self, position: ArrayLike) -> Floats:
        """The fractional frame number at an angle or position: the inverse of `position_of`."""
        if self.is_fan:
            middle = (self.positions[0] + self.positions[-1]) / 2
            position = (np.asarray(position) - middle + 180) % 360 - 180 + middle
        return extrapolated(position, self.positions, np.arange(len(self.positions)))

    def to_mm(self, frame: ArrayLike, column: ArrayLike, row: ArrayLike) -> Floats:
        """Native points as [..., xyz] in mm. The three arguments are broadcast together."""
        across = (np.asarray(column) + 0.5 - self.box[0]) * self.spacing_mm[0]
        down = (np.asarray(row) + 0.5 - self.box[1]) * self.spacing_mm[1]
        position = self.position_of(frame)
        if self.probe_radius_mm is None:
            return np.stack(np.broadcast_arrays(across, down, position), axis=-1)
        reach = self.probe_radius_mm + (down if self.probe_at_top else self.extent_mm[1] - down)
        turn = np.radians(position - self.upright_deg)
        return np.stack(
            np.broadcast_arrays(across, reach * np.sin(turn), -reach * np.cos(turn)), -1
        )

    def from_mm(self, points_mm: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The fractional frame, column and row of [..., xyz] points: the inverse of `to_mm`."""
        across, y, z = np.moveaxis(np.asarray(points_mm, float), -1, 0)
        down, position = y, z
        if self.probe_radius_mm is not None:
            depth = np.hypot(y, z) - self.probe_radius_mm
            down = depth if self.probe_at_top else self.extent_mm[1] - depth
            position = np.degrees(np.arctan2(y, -z)) + self.upright_deg
        column = across / self.spacing_mm[0] + self.box[0] - 0.5
        return self.frame_at(position), column, down / self.spacing_mm[1] + self.box[1] - 0.5

    def covers(self, points_mm: ArrayLike) -> NDArray[np.bool_]:
        """Whether each point was swept. A stepper's end frames stand for half a step beyond."""
        frame, column, row = self.from_mm(points_mm)
        (left, top, right, bottom), last = self.box, len(self.positions) - 1
        swept = abs(frame - last / 2) <= last / 2 + (1e-6 if self.is_fan else 0.5)
        swept &= ~self.gaps[np.clip(frame, 0, last - 1).astype(int)]
        swept &= abs(column - (left + right) / 2) <= (right + 1 - left) / 2
        return np.asarray(swept & (abs(row - (top + bottom) / 2) <= (bottom + 1 - top) / 2))

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        """For each step between frames, whether it is so wide that nothing is known within it."""
        steps = np.diff(self.positions)
        return np.asarray(steps > max(MAX_GAP_DEG, 3 * float(np.median(steps))))

    def section_mm(self) -> Floats:
        """The voxel centres of the grid's first plane across x, as [z, y, xyz]."""
        z, y = np.indices(self.grid.shape_zyx[:2])
        return self.grid.point_lps(np.stack([np.zeros_like(y), y, z], axis=-1))

    def corners_mm(self, frame: float) -> Floats:
        """The four corners of a frame's tissue in 3D, clockwise from the top left."""
        left, top, right, bottom = np.add(self.box, (-0.5, -0.5, 0.5, 0.5))
        return self.to_mm(frame, (left, right, right, left), (top, top, bottom, bottom))


@dataclass(frozen=True, eq=False)
class Sweep:
    cine: Frame
    """All the file's pictures in the order of acquisition, with those of any turn-back."""
    geometry: SweepGeometry
    probe_edge_assumed: bool = False
    """Whether it is a fan of which the user has not said where the probe is."""

    def __len__(self) -> int:
        return len(self.geometry.pictures)

    def picture(self, frame: int) -> NDArray[Any]:
        """A frame in use at full resolution, read when it is asked for."""
        picture: NDArray[Any] = self.cine.pixels[self.geometry.pictures[frame]]
        return picture


def one_pass(angles_deg: ArrayLike) -> list[int]:
    """The indices of the frames to use, by increasing angle, from angles in acquisition order.

    That is the pass from one extreme angle to the other, without the frames that repeat an angle,
    fall back or stray. Where most of the pass would go, the order means nothing: all are sorted.
    """
    sound = np.flatnonzero(~_strays(np.asarray(angles_deg, float)))
    angles = np.asarray(angles_deg, float)[sound]
    low, high = int(angles.argmin()), int(angles.argmax())
    indices = np.arange(min(low, high), max(low, high) + 1)
    onward = angles[indices] if low < high else -angles[indices]
    kept = indices[np.r_[True, onward[1:] > np.maximum.accumulate(onward)[:-1]]]
    distinct = np.unique(angles, return_index=True)[1]
    if len(kept) < len(distinct) / 4:
        kept = distinct
    return [int(sound[n]) for n in sorted(kept, key=angles.__getitem__)]


def _strays(angles: Floats) -> NDArray[np.bool_]:
    """The misread angles: one or two in a row that jump away from those round them, and back."""
    steps = abs(np.diff(angles))
    if not steps.any():
        return np.zeros(len(angles), bool)
    far = 3 * np.median(steps[steps > 0])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(angles, 2, "edge"), 5)
    jumps = np.maximum(np.r_[0, steps], np.r_[steps, 0]) > far
    return np.asarray(jumps & (abs(angles - np.median(windows, axis=1)) > far))


def extrapolated(at: ArrayLike, known: ArrayLike, values: ArrayLike) -> Floats:
    """Interpolate linearly, and continue beyond the ends at the mean slope."""
    at, known, values = (np.asarray(each, float) for each in (at, known, values))
    slope = (values[-1] - values[0]) / (known[-1] - known[0])
    return np.asarray(np.interp(at, known, values) + slope * (at - at.clip(known[0], known[-1])))
