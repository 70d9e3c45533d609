"""A grid on which to compare masks that come with no image."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, vector3
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume, bounding_box
from trusviewer.formats import choices
from trusviewer.formats.limits import check_size
from trusviewer.formats.masks.align import OutsideImageError, outline_on
from trusviewer.formats.reading import read_shape
from trusviewer.formats.sources import Source


def _blank(grid: Grid) -> Volume:
    return Volume(np.broadcast_to(np.uint8(0), grid.shape_zyx), grid)


def stand_in(source: Source) -> Volume:
    """A blank volume on a true mask's grid, with the voxel size that the user gave the mask."""
    if not isinstance(mask := read_shape(source), Mask):
        raise TrusError(f"{source.path}: a true surface needs its image")
    return choices.applied(_blank(mask.grid), choices.recall(source, mask))


def widened(volume: Volume, truth: Mask, shapes: Sequence[Mask | Surface]) -> tuple[Volume, Mask]:
    """Pad a cropped true mask and its stand-in, so that predictions beyond it still count."""
    grid = volume.header_grid or volume.grid
    corners = [np.zeros((1, 3)), np.array([grid.size_xyz]) - 1.0]
    for shape in shapes:
        if isinstance(shape, Surface):
            corners.append(grid.index_xyz(shape.vertices_lps))
        elif _is_resampled(volume, shape) and (box := bounding_box(shape.inside_zyx)):
            ends = list(product(*((side.start - 0.5, side.stop - 0.5) for side in box[::-1])))
            corners.append(grid.index_xyz(shape.grid.point_lps(ends)))
    reach = np.vstack(corners)
    low, high = np.ceil(reach.min(axis=0)).astype(int), np.floor(reach.max(axis=0)).astype(int) + 1
    x, y, z = (high - low).tolist()
    if (x, y, z) == grid.size_xyz:
        return volume, truth
    check_size((z, y, x), 1)
    wide = replace(grid, size_xyz=(x, y, z), origin_lps=vector3(grid.point_lps(low)))
    scaled = replace(volume.grid, size_xyz=wide.size_xyz, origin_lps=wide.origin_lps)
    inside = np.pad(truth.inside_zyx, np.c_[-low, high - grid.size_xyz][::-1])
    blank = replace(_blank(scaled), header_grid=wide, named_axes=volume.named_axes)
    return blank, Mask(inside, scaled, truth.simulated)


def _is_resampled(volume: Volume, mask: Mask) -> bool:
    try:
        return outline_on(volume, mask).inside_zyx is not mask.inside_zyx
    except OutsideImageError:
        return True
    except TrusError:  # It is refused again, by name, when it is placed.
        return False
