"""Display geometry: which file axes each pane shows, and which way round."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import Grid
from trusviewer.domain.orientation import UNKNOWN, Orientation


@dataclass(frozen=True)
class Plane:
    """Axes are the file's: 0 is its first."""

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
    """Axial, sagittal and coronal as radiologists read them; file axes where those are unknown."""
    (left, left_back), (rear, rear_back), (up, up_back) = orientation.arrangement()
    up_at_top = orientation.letters[up] != UNKNOWN and not up_back
    layouts = (
        ("Axial", up, left, rear, left_back, rear_back),
        ("Sagittal", left, rear, up, rear_back, up_at_top),
        ("Coronal", rear, left, up, left_back, up_at_top),
    )
    planes = []
    for name, normal, across, down, flip_across, flip_down in layouts:
        named = orientation.known_axes >= 2 or orientation.letters[normal] != UNKNOWN
        title = name if named else f"Along file axis {normal + 1}"
        planes.append(Plane(title, normal, across, down, flip_across, flip_down))
    return planes


def index_to_stage(grid: Grid, orientation: Orientation) -> NDArray[np.float64]:
    """The 4 x 4 matrix into the 3D pane's space: centred, with L, P and S as the panes have."""
    matrix = np.diag([0.0, 0.0, 0.0, 1.0])
    for place, (axis, backwards) in enumerate(orientation.arrangement()):
        matrix[place, axis] = grid.step_xyz[axis] * (-1 if backwards else 1)
    matrix[:3, 3] = -matrix[:3, :3] @ (np.array(grid.size_xyz) - 1) / 2
    return matrix
