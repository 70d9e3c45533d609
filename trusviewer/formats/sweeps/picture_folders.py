"""Reads a folder with one picture a frame, in the order of the files' names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.volume import Mask, bounding_box
from trusviewer.formats.images.interpret import interpret
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.limits import check_size
from trusviewer.formats.masks.gland import as_mask
from trusviewer.formats.sources import natural_order, stem


def read_picture_folder(paths: Sequence[Path]) -> Frame | Mask:
    """Read the pictures as a cine or, if the middle one is a label or blank, as a mask."""
    paths = sorted(paths, key=natural_order)
    middle = _raster(paths[len(paths) // 2])
    if not (middle.values.any() and isinstance(frame := interpret(middle), Frame)):
        return read_label_folder(paths)

    def picture(index: int) -> NDArray[Any]:
        raster = _raster(paths[index], middle)
        return np.moveaxis(raster.values[:, 0], 0, -1) if raster.colour else raster.values[0, 0]

    pixels, names = LazyPictures(len(paths), picture), tuple(map(stem, paths))
    return replace(frame, pixels=pixels, picture_names=names)


def read_label_folder(paths: Sequence[Path]) -> Mask:
    """Read the pictures as a mask whose planes are frames."""
    paths = sorted(paths, key=natural_order)
    first = _raster(paths[0])
    grid = replace(first.grid, size_xyz=(*first.grid.size_xyz[:2], len(paths)))
    check_size(grid.size_xyz, 1)
    inside = np.zeros(grid.shape_zyx, bool)
    for plane, path in zip(inside, paths, strict=True):
        with about(path):
            if (label := as_mask(_raster(path, first))).undecided:
                raise TrusError("it holds several labels; save the gland's alone")
        if box := bounding_box(label.inside_zyx[0]):  # Memory that is not written is not taken.
            plane[box] = label.inside_zyx[0][box]
    return Mask(inside, grid, first.notes.simulated, plane_names=tuple(map(stem, paths))).in_time()


def _raster(path: Path, like: Raster | None = None) -> Raster:
    from trusviewer.formats.images.pictures import read_picture

    with about(path):
        if not isinstance(raster := read_picture(path), Raster):
            raise TrusError("it holds several pictures, and each file must hold one frame")
        if like and raster.grid.size_xyz != like.grid.size_xyz:
            raise TrusError("it is not the size of the other pictures in its folder")
        return raster
