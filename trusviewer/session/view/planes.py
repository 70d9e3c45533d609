"""Display geometry: which file axes each pane shows, and which way round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, Vector3, vector3
from trusviewer.domain.orientation import UNKNOWN, Orientation
from trusviewer.domain.shapes import Point, Stamp

_LETTERS = "BCA"
"""By file axis. As on a 3D scanner, plane A holds the slices as they were stored."""


@dataclass(frozen=True)
class Plane:
    """How a pane cuts an image. `normal`, `across` and `down` are file axes, counted from 0."""

    title: str
    normal: int
    across: int
    down: int
    flip_across: bool
    flip_down: bool

    def cut(self, values_zyx: NDArray[Any], index: int) -> NDArray[Any]:
        """One slice as [down, across], before any flip."""
        return np.asarray(values_zyx.T.transpose(self.normal, self.down, self.across)[index])

    def edge_ends(self) -> dict[str, tuple[int, bool]]:
        """For each edge of the pane: the file axis that ends there, and if that is its high end."""
        return {
            "left": (self.across, self.flip_across),
            "right": (self.across, not self.flip_across),
            "top": (self.down, self.flip_down),
            "bottom": (self.down, not self.flip_down),
        }


def planes_for(orientation: Orientation) -> list[Plane]:
    """Axial, sagittal and coronal as radiologists read them; lettered where those are unknown."""
    (left, left_back), (rear, rear_back), (up, up_back) = orientation.arrangement()
    up_at_top = orientation.letters[up] != UNKNOWN and not up_back
    layouts = (
        ("Axial", up, left, rear, left_back, rear_back),
        ("Sagittal", left, rear, up, rear_back, up_at_top),
        ("Coronal", rear, left, up, left_back, up_at_top),
    )
    planes = []
    for name, normal, across, down, flip_across, flip_down in layouts:
        named = orientation.planes_known or normal in orientation.places
        title = name if named else f"Plane {_LETTERS[normal]}"
        planes.append(Plane(title, normal, across, down, flip_across, flip_down))
    return planes


def index_to_stage(grid: Grid, orientation: Orientation) -> NDArray[np.float64]:
    """The 4 x 4 matrix into the 3D pane's space: centred, with L, P and S as the panes have."""
    matrix = np.diag([0.0, 0.0, 0.0, 1.0])
    for place, (axis, backwards) in enumerate(orientation.arrangement()):
        matrix[place, axis] = grid.step_xyz[axis] * (-1 if backwards else 1)
    matrix[:3, 3] = -matrix[:3, :3] @ (np.array(grid.size_xyz) - 1) / 2
    return matrix


def moved(matrix: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True)
class Canvas:
    """The one plane that a pane shows. A point is across and down from its first corner."""

    plane: Plane
    index: int
    """The place along the plane's normal: a slice of a volume, or a frame of a cine."""
    shape: tuple[int, int]
    step: Point
    layered: bool
    """Whether masks have a plane for each index, as a volume's do."""

    @classmethod
    def of_volume(cls, grid: Grid, plane: Plane, index: int) -> Self:
        shape = grid.size_xyz[plane.down], grid.size_xyz[plane.across]
        return cls(
            plane, index, shape, (grid.step_xyz[plane.across], grid.step_xyz[plane.down]), True
        )

    @classmethod
    def of_frame(cls, frame: Frame, time_index: int) -> Self:
        across = int(frame.depth_first)
        return cls(
            Plane("", 2, across, 1 - across, False, False),
            time_index,
            frame.shape,
            frame.step,
            False,
        )

    @property
    def extent(self) -> Point:
        return self.shape[1] * self.step[0], self.shape[0] * self.step[1]

    def index_xyz(self, point: Point, along_normal: float | None = None) -> Vector3:
        index = [0.0] * 3
        index[self.plane.normal] = self.index if along_normal is None else along_normal
        index[self.plane.across] = point[0] / self.step[0] - 0.5
        index[self.plane.down] = point[1] / self.step[1] - 0.5
        return vector3(index)

    def point(self, index_xyz: Sequence[float]) -> Point:
        across, down = index_xyz[self.plane.across], index_xyz[self.plane.down]
        return (across + 0.5) * self.step[0], (down + 0.5) * self.step[1]

    def along_normal(self, index_xyz: Sequence[float]) -> float:
        """A point's place along the plane's normal, as `index_xyz` takes it."""
        return index_xyz[self.plane.normal]

    def holds(self, index_xyz: Sequence[float]) -> bool:
        """Whether a point lies in this plane."""
        return self.along_normal(index_xyz) == self.index

    def misses(self, box_zyx: tuple[slice, ...]) -> bool:
        """Whether the plane is sure to pass by a box of a volume."""
        side = box_zyx[2 - self.plane.normal]
        return self.layered and not side.start <= self.index < side.stop

    def cut(self, inside_zyx: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A mask in this plane, as [down, across]. A mask of one plane is on every frame."""
        last = inside_zyx.shape[2 - self.plane.normal] - 1
        return self.plane.cut(inside_zyx, min(self.index, last))

    def voxels(self, stamp: Stamp) -> tuple[tuple[slice, ...], NDArray[np.bool_]]:
        """The [z, y, x] box of a mask that a stamp falls in, and the voxels there that it marks."""
        window, chosen = stamp
        z = self.index if self.layered else 0
        sides = {
            self.plane.normal: slice(z, z + 1),
            self.plane.down: window[0],
            self.plane.across: window[1],
        }
        box = sides[2], sides[1], sides[0]
        marked = np.zeros([side.stop - side.start for side in box], bool)
        self.plane.cut(marked, 0)[:] = chosen
        return box, marked
