"""Carries masks and points between two geometries of one sweep, keeping them on the same pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.sweep import Floats, SweepGeometry, extrapolated

Box = tuple[slice, ...]


@dataclass(frozen=True)
class PlainStack:
    """A file's pictures as the slices of a volume, one voxel a pixel."""

    pictures: tuple[int, ...]
    """For each slice, its index among the file's pictures."""
    shape: tuple[int, int]


Layout = SweepGeometry | PlainStack
"""How the voxels of a volume relate to the pixels of its file."""


@dataclass(frozen=True)
class Regridding:
    old: Layout
    new: Layout

    def points(self, index_xyz: ArrayLike) -> Floats:
        """Voxel indices on the old grid as fractional ones on the new."""
        return _carried(np.asarray(index_xyz, float), self.old, self.new)

    def mask(self, inside_zyx: NDArray[np.bool_]) -> NDArray[np.bool_]:
        moved = np.zeros(shape_of(self.new), bool)
        if part := self.part(inside_zyx, (0, 0, 0)):
            moved[part[0]] = part[1]
        return moved

    def part(
        self, inside_zyx: NDArray[np.bool_], corner_zyx: tuple[int, ...]
    ) -> tuple[Box, NDArray[np.bool_]] | None:
        """A box of a mask as a box on the new grid, by nearest neighbour. None if it is off it."""
        z, y, x = (index - start for index, start in zip(self._sources, corner_zyx, strict=True))
        depth, height, width = inside_zyx.shape
        hit = (z >= 0) & (z < depth) & (y >= 0) & (y < height)
        (zs, ys), xs = np.nonzero(hit), np.flatnonzero((x >= 0) & (x < width))
        if not (zs.size and xs.size):
            return None
        box = tuple(slice(int(each.min()), int(each.max()) + 1) for each in (zs, ys, xs))
        moved = np.zeros([side.stop - side.start for side in box], bool)
        moved[zs - box[0].start, ys - box[1].start] = inside_zyx[z[hit], y[hit]][:, x[xs]]
        return box, moved

    @cached_property
    def _sources(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """The old z and y of each new [z, y], and the old x of each new x, which is independent."""
        depth, height, width = shape_of(self.new)
        z, y = np.indices((depth, height))
        section = _carried(np.stack([np.zeros_like(y), y, z], axis=-1), self.new, self.old)
        along = _carried(np.arange(width)[:, None] * (1.0, 0, 0), self.new, self.old)
        z, y, x = (
            np.floor(each + 0.5).astype(np.int64)
            for each in (section[..., 2], section[..., 1], along[:, 0])
        )
        return z, y, x


def shape_of(layout: Layout) -> tuple[int, int, int]:
    if isinstance(layout, PlainStack):
        return len(layout.pictures), *layout.shape
    return layout.grid.shape_zyx


def _carried(index_xyz: NDArray[np.number], old: Layout, new: Layout) -> Floats:
    if isinstance(old, PlainStack):
        column, row, frame = np.moveaxis(index_xyz, -1, 0)
    else:
        frame, column, row = old.from_mm(old.grid.point_lps(index_xyz))
    frame = _same_frames(frame, old.pictures, new.pictures)
    if isinstance(new, PlainStack):
        return np.stack([column, row, frame], axis=-1)
    return new.grid.index_xyz(new.to_mm(frame, column, row))


def _same_frames(frame: Floats, old: tuple[int, ...], new: tuple[int, ...]) -> Floats:
    """Fractional frame numbers in another order or selection of the same pictures."""
    number_of = {picture: number for number, picture in enumerate(new)}
    shared = np.array([(n, number_of[each]) for n, each in enumerate(old) if each in number_of])
    return extrapolated(frame, shared[:, 0], shared[:, 1])
