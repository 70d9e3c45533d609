"""Stacks 2-D pictures into a volume."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Volume
from trusviewer.formats.limits import check_size

_stacked_cines: WeakKeyDictionary[Frame, NDArray[Any]] = WeakKeyDictionary()
"""Each cine's stacked voxels, kept so that a new calibration need not decode them again."""


def stacked(
    grid: Grid, order: Sequence[int], picture: Callable[[int], NDArray[Any]]
) -> NDArray[Any]:
    """Grey voxels [z, y, x], in which `picture(n)` is the plane at z = `order[n]`."""

    def grey(number: int) -> NDArray[Any]:
        pixels: NDArray[Any] = picture(number)
        if pixels.ndim == 2:
            return pixels
        return np.rint(pixels @ (0.299, 0.587, 0.114)).astype(pixels.dtype)

    first = grey(0)
    check_size(grid.size_xyz, first.itemsize)
    voxels = np.empty(grid.shape_zyx, first.dtype)
    for number, z in enumerate(order):
        plane = grey(number) if number else first
        voxels = voxels.astype(np.result_type(voxels, plane), copy=False)  # Rescales can differ.
        voxels[z] = plane
    return voxels


def could_be_slices(frame: Frame) -> bool:
    return len(frame.pixels) > 1 and not (frame.is_rf or frame.depth_first)


def as_slices(cine: Frame) -> Volume:
    """Stack a cine's frames as parallel slices, on the file's own grid."""
    grid, order = cine.slice_grid or cine.grid, slice_order(cine)
    if (voxels := _stacked_cines.get(cine)) is None:
        voxels = stacked(grid, range(len(order)), lambda z: cine.pixels[order[z]])
        _stacked_cines[cine] = voxels
    frames = tuple(cine.dicom_frames[n] for n in order) if cine.dicom_frames else ()
    return Volume(
        voxels,
        grid,
        cine.simulated,
        dicom_frames=frames,
        layout=cine.layout,
        dicom_origin=cine.dicom_origin,
    )


def slice_order(cine: Frame) -> list[int]:
    """The pictures from the first slice to the last: by their positions, if they have any."""
    indices = range(len(cine.pixels))
    return sorted(indices, key=cine.positions.__getitem__) if cine.positions else list(indices)
