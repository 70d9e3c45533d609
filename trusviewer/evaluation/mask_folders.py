"""Masks that come as files: pairing them by name, and a grid to compare them on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, vector3
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume, bounding_box
from trusviewer.evaluation.cohort import found_in, some_of
from trusviewer.evaluation.columns import count_of
from trusviewer.formats import choices
from trusviewer.formats.align import outline_on
from trusviewer.formats.limits import check_size
from trusviewer.formats.reading import read_shape
from trusviewer.formats.sources import Entry, Source

_SUFFIX = re.compile(r"[-_. ]+(mask|label|seg|gland|pred|prediction|predicted|gt|truth)$")


def paired_masks(
    path: Path, truths: Path, entries: Sequence[Entry], problems: list[str], remarks: list[str]
) -> list[Source | None]:
    """By name, whatever the letter case, the format, or an ending such as `_mask`."""
    found = found_in(path)
    problems += found.problems
    masks = [(e.name, source) for e in found.entries if (source := e.outline or e.source)]
    if path.is_file() and truths.is_file():
        return [masks[0][1]]
    exact = {name.casefold() for name, _ in masks} & {entry.name.casefold() for entry in entries}

    def plain(name: str) -> str:
        return name.casefold() if name.casefold() in exact else _SUFFIX.sub("", name.casefold())

    by_name: dict[str, list[Source]] = defaultdict(list)
    for name, source in masks:
        by_name[plain(name)].append(source)
    wanted = Counter(plain(entry.name) for entry in entries)
    for name, count in wanted.items():
        if count > 1 or len(by_name.get(name, ())) > 1:
            where = truths if count > 1 else path
            raise TrusError(f"{where}: several files are named {name}; keep one")
    if not wanted.keys() & by_name.keys():
        raise TrusError(
            f"{path}: no mask in it is named like a true one, such as {entries[0].name}"
        )
    if strangers := [name for name, _ in masks if plain(name) not in wanted]:
        remarks.append(
            f"{count_of(len(strangers), 'prediction')} with no true mask: {some_of(strangers)}"
        )
    return [next(iter(by_name.get(plain(entry.name), ())), None) for entry in entries]


def _blank(grid: Grid) -> Volume:
    return Volume(np.broadcast_to(np.uint8(0), grid.shape_zyx), grid)


def stand_in(source: Source) -> Volume:
    """A blank volume on a true mask's grid, with the voxel size that the user gave the mask."""
    if not isinstance(mask := read_shape(source), Mask):
        raise TrusError(f"{source.path}: a true surface needs its image")
    return choices.applied(_blank(mask.grid), choices.recall(source, mask))


def widened(volume: Volume, truth: Mask, shapes: Sequence[Mask | Surface]) -> tuple[Volume, Mask]:
    """A true mask may be cropped to its gland. What is predicted beyond that must still count."""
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
    except TrusError:  # It is refused again, by name, when it is placed.
        return False
