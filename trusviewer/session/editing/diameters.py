"""The ellipsoid's three calipers. Places are voxel indices, and axes are the file's."""

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.history import Box
from trusviewer.domain.volume import Volume

Caliper = tuple[Vector3, Vector3]
Calipers = list[Caliper | None]
"""A caliper, or None, for each of the file's axes."""
NAMES = ("Width", "Height", "Length")


def axes(volume: Volume) -> list[int]:
    """The file axes of width, height and length."""
    return [axis for axis, _ in volume.orientation.arrangement()]


def name(volume: Volume, axis: int) -> str:
    known = volume.orientation.planes_known
    return NAMES[axes(volume).index(axis)] if known else f"Diameter {axis + 1}"


def of_outline(volume: Volume, inside_zyx: NDArray[np.bool_], box: Box) -> Calipers:
    """As a sonographer takes them: the longest chords of the largest axial and sagittal slices.

    `box` holds the whole outline; to search a large volume for it would be a pause.
    """
    found: Calipers = [None] * 3
    inside, corner = inside_zyx[box].T, np.array([side.start for side in box[::-1]])
    width, height, length = axes(volume)
    thickness = inside.view(np.uint8).sum(axis=height, dtype=np.uint16, keepdims=True)
    if not thickness.any():
        return found
    for along, normal in ((width, length), (height, length), (length, width)):
        across = 3 - along - normal
        slices = inside.transpose(normal, across, along)
        index = _middle_largest(thickness.sum(axis=(along, across), dtype=np.intp))
        rows = slices[index]
        first, last = rows.argmax(axis=1), rows.shape[1] - rows[:, ::-1].argmax(axis=1)
        row = _middle_largest((last - first) * rows.any(axis=1))
        ends = np.zeros((2, 3))
        ends[:, normal], ends[:, across], ends[:, along] = index, row, (first[row], last[row])
        ends[:, along] -= 0.5  # A chord runs to its voxels' far faces.
        found[along] = vector3(ends[0] + corner), vector3(ends[1] + corner)
    return found


def _middle_largest(values: NDArray[np.intp]) -> int:
    largest = np.flatnonzero(values == values.max())
    return int(largest[len(largest) // 2])


def resized(
    volume: Volume, old: Caliper | None, axis: int, length_mm: float, at_xyz: Vector3
) -> Caliper:
    """The same caliper at another length; or, with none, one along the axis through a point."""
    ends = np.array(old) if old else np.add(at_xyz, np.outer([-1, 1], np.eye(3)[axis]))
    middle, now_mm = ends.mean(axis=0), np.linalg.norm(np.diff(volume.grid.point_lps(ends), axis=0))
    start, end = middle + (ends - middle) * length_mm / now_mm
    return vector3(start), vector3(end)
