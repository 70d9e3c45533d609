"""Resamples a sweep's frames onto its grid.

Each frame is first averaged down to the voxel size, so speckle does not alias. Every plane across
x then takes the same weights, so the rest is one product of a sparse matrix and the frames.
"""

from collections.abc import Callable
from math import ceil, radians
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.formats.limits import check_size

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SLAB_VOXELS = 2**22
_MAX_SAMPLES = 8


def rebuild(sweep: Sweep, progress: Progress = unwatched) -> NDArray[Any]:
    """Return a sweep's grey voxels, as [z, y, x]. What was not swept is 0."""
    return resampled(sweep.geometry, sweep.picture, progress)


def rebuild_labels(
    geometry: SweepGeometry, inside: Callable[[int], NDArray[np.bool_]]
) -> NDArray[np.bool_]:
    """Return a mask on the sweep's grid, from `inside(frame)` as [row, column] on each frame."""
    return resampled(geometry, lambda frame: inside(frame) * np.uint8(255)) > 127


def coverage(geometry: SweepGeometry, voxels_zyx: NDArray[Any]) -> NDArray[np.bool_] | None:
    """The voxels that a fan reaches, short of the blank padding beyond its frames' depth."""
    if not geometry.is_fan:
        return None
    section = geometry.section_mm()
    reach = np.hypot(section[..., 1], section[..., 2])
    deepest = reach[voxels_zyx.any(axis=2)].max(initial=0) - geometry.voxel_mm
    covered = geometry.covers(section) & (reach <= deepest)
    return np.broadcast_to(covered[..., None], voxels_zyx.shape)


def resampled(
    geometry: SweepGeometry, picture: Callable[[int], NDArray[Any]], progress: Progress = unwatched
) -> NDArray[Any]:
    """Return grey voxels [z, y, x] from each frame's picture: bytes for bytes, or else floats."""
    count, (depth, height, width) = len(geometry.pictures), geometry.grid.shape_zyx
    first = _shrunk(geometry, picture(0))
    check_size(geometry.grid.size_xyz, first.itemsize)
    check_size((count, *first.shape), 4)
    frames = np.empty((count, *first.shape), np.float32)
    for frame in range(count):
        progress(0.8 * frame / count)
        frames[frame] = _shrunk(geometry, picture(frame)) if frame else first
    voxels, section = np.empty((depth, height, width), first.dtype), geometry.section_mm()
    step = max(_SLAB_VOXELS // (height * width), 1)
    for z in range(0, depth, step):
        progress(0.8 + 0.2 * z / depth)
        weights = _weights(geometry, section[z : z + step].reshape(-1, 3), len(first))
        slab = weights @ frames.reshape(-1, width)
        if voxels.dtype == np.uint8:
            slab += 0.5
        voxels[z : z + step] = slab.reshape(-1, height, width)
    return voxels


def _shrunk(geometry: SweepGeometry, picture: NDArray[Any]) -> NDArray[Any]:
    """A picture's tissue in grey, averaged over squares of one voxel from its top left corner."""
    import cv2

    left, top, right, bottom = geometry.box
    tissue = picture[top : bottom + 1, left : right + 1]
    tissue = tissue if tissue.dtype == np.uint8 else tissue.astype(np.float32)
    if tissue.ndim == 3:
        tissue = cv2.cvtColor(tissue, cv2.COLOR_RGB2GRAY)
    across, down = (side / geometry.voxel_mm for side in geometry.spacing_mm)
    if min(across * tissue.shape[1], down * tissue.shape[0]) < 1:
        raise TrusError("its frames are smaller than one voxel; check their pixel size")
    while max(across, down) < 0.4:  # Halving is ten times as fast as averaging by any other factor.
        tissue = cv2.resize(tissue, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        across, down = 2 * across, 2 * down
    how = cv2.INTER_AREA if min(across, down) < 1 else cv2.INTER_LINEAR
    small = cv2.resize(tissue, None, fx=across, fy=down, interpolation=how)
    # OpenCV and the grid may round a width of exactly half a voxel different ways.
    return small.take(np.arange(geometry.grid.size_xyz[0]), axis=1, mode="clip")


def _weights(geometry: SweepGeometry, points_mm: NDArray[np.float64], rows: int) -> "csr_array":
    """The share of each row of each shrunk frame in each point. Unswept points get none.

    Where frames lie closer together than voxels, a voxel averages several places across them.
    """
    from scipy.sparse import csr_array

    count, swept = len(geometry.pictures), np.flatnonzero(geometry.covers(points_mm))
    frame, _, row = geometry.from_mm(points_mm[swept])
    row = (row + 0.5 - geometry.box[1]) * geometry.spacing_mm[1] / geometry.voxel_mm - 0.5
    apart_mm, span = float(np.median(np.diff(geometry.positions))), np.float64(geometry.voxel_mm)
    if geometry.probe_radius_mm is not None:
        apart_mm = radians(apart_mm) * geometry.probe_radius_mm
        span = np.degrees(span / np.hypot(*points_mm[swept, 1:].T))
    samples = ceil(geometry.voxel_mm / max(apart_mm, geometry.voxel_mm / _MAX_SAMPLES))
    offsets = ((np.arange(samples) + 0.5) / samples - 0.5)[:, None] * span
    near_frames, frame_shares = _neighbours(
        geometry.frame_at(geometry.position_of(frame) + offsets), count
    )
    near_rows, row_shares = _neighbours(row[None], rows)
    sources = near_frames[:, None] * rows + near_rows
    shares = (frame_shares[:, None] * row_shares / samples).astype(np.float32)
    places = np.broadcast_to(swept, sources.shape).ravel(), sources.ravel()
    return csr_array((shares.ravel(), places), shape=(len(points_mm), count * rows))


def _neighbours(
    indices: NDArray[np.float64], length: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For fractional indices: the whole ones below and then above, and the weight of each."""
    indices = indices.clip(0, length - 1)
    below = indices.astype(np.int64)
    above = np.minimum(below + 1, length - 1)
    return np.stack([below, above]), np.stack([1 - (indices - below), indices - below])
