"""Puts a mask or a surface on an image's grid, in the right place in millimetres."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, stretched
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume

_NO_OVERLAP = "it does not overlap the image"


def outline_on(image: Volume | Frame, outline: Mask | Surface) -> Mask:
    """For a frame, the result has one plane, or one for each time, in the file's axis order."""
    if isinstance(image, Frame):
        return _on_frame(image, outline)
    # A user's voxel size rescales the image, and with it whatever was made for the file as it is.
    made_for_file = isinstance(outline, Mask) and not outline.grid.coincides(image.grid)
    grid = image.header_grid if made_for_file and image.header_grid else image.grid
    mask = _mask_on(grid, outline) if isinstance(outline, Mask) else voxelise(outline, grid)
    return replace(mask, grid=image.grid)


def upside_down(mask: Mask, frame: Frame) -> Mask:
    """Some micro-ultrasound data sets store their gland masks with the probe at the other side."""
    depth = -1 if frame.depth_first else -2
    labels = None if mask.labels is None else np.flip(mask.labels, depth)
    return replace(mask, inside_zyx=np.flip(mask.inside_zyx, depth), labels=labels)


def _on_frame(frame: Frame, outline: Mask | Surface) -> Mask:
    if isinstance(outline, Surface) or outline.grid.size_xyz[2] not in (1, len(frame.pixels)):
        raise TrusError("it is three-dimensional, and the image is a frame")
    x, y, _ = frame.grid.size_xyz
    size = (x, y, outline.grid.size_xyz[2])
    grid, header = (replace(g, size_xyz=size) for g in (frame.grid, frame.placement or frame.grid))
    if _bare(outline.grid) and not outline.grid.spacing_mm:
        # Micro-ultrasound masks cover the whole frame, at a resolution of their own.
        planes = outline.inside_zyx
        if frame.depth_first and planes.shape[1:] != (y, x):
            planes = planes.swapaxes(1, 2)
        inside = np.stack([stretched(plane, (y, x)) for plane in planes])
        return replace(
            outline, inside_zyx=inside, grid=grid, labels=None, segments=(), gland_segments=()
        )
    placed = _mask_on(grid if grid.spacing_mm or outline.grid.coincides(grid) else header, outline)
    return replace(placed, grid=grid)


def _mask_on(grid: Grid, mask: Mask) -> Mask:
    """Resample by nearest neighbour. A mask that cannot be placed, or misses, is refused."""
    if mask.grid.coincides(grid) or _share_indices(mask.grid, grid):
        return mask
    same_steps = np.allclose(sorted(mask.grid.step_xyz), sorted(grid.step_xyz), rtol=1e-3)
    if not ((mask.grid.spacing_mm and grid.spacing_mm) or (same_steps and not _bare(mask.grid))):
        raise TrusError("it is on another grid than the image, and one of them is uncalibrated")
    from scipy import ndimage

    to_mask = np.linalg.inv(mask.grid.affine_lps) @ grid.affine_lps

    def resample(values: NDArray[Any]) -> NDArray[Any]:
        matrix, offset = to_mask[2::-1, 2::-1], to_mask[2::-1, 3]
        return np.asarray(
            ndimage.affine_transform(
                values, matrix, offset, grid.shape_zyx, order=0, mode="grid-constant"
            )
        )

    inside = resample(mask.inside_zyx.view(np.uint8)).view(bool)
    if mask.inside_zyx.any() and not inside.any():
        raise TrusError(_NO_OVERLAP)
    labels = None if mask.labels is None else np.stack([resample(layer) for layer in mask.labels])
    return replace(mask, inside_zyx=inside, grid=grid, labels=labels)


def _bare(grid: Grid) -> bool:
    """Whether a grid says nothing of where it lies."""
    return not grid.oriented and not any(grid.origin_lps)


def _share_indices(mask: Grid, image: Grid) -> bool:
    """Whether a mask is a plain array of the image's size, saved without the image's header."""
    if mask.size_xyz != image.size_xyz or not _bare(mask):
        return False
    if mask.spacing_mm is None or (_bare(image) and image.spacing_mm is None):
        return True
    return _bare(image) and bool(np.allclose(mask.step_xyz, image.step_xyz, rtol=1e-3))


def voxelise(surface: Surface, grid: Grid) -> Mask:
    """The voxels whose centres a closed surface encloses, by counting crossings along x."""
    grid.require_spacing_mm()
    if surface.volume_ml is None:
        raise TrusError("the surface has holes, so it has no inside")
    # An odd offset keeps rays from passing exactly through an edge, and counting it twice.
    corners = (grid.index_xyz(surface.vertices_lps) + np.array([0, 1.3e-6, 3.1e-6]))[
        surface.triangles
    ]
    nx, ny, nz = grid.size_xyz
    first = np.ceil(corners[..., 1:].min(axis=1)).clip(0, (ny, nz)).astype(int)
    spans = (np.floor(corners[..., 1:].max(axis=1)) + 1).clip(0, (ny, nz)).astype(int) - first
    counts = spans.clip(0).prod(axis=1)
    which = np.repeat(np.arange(len(corners)), counts)
    nth = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    rays_yz = first[which] + np.c_[nth % spans[which, 0], nth // spans[which, 0]]

    around = corners[which, :, 1:] - rays_yz[:, None]
    after, before = np.roll(around, -1, axis=1), np.roll(around, 1, axis=1)
    weights = after[..., 0] * before[..., 1] - after[..., 1] * before[..., 0]
    hit = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
    x = (weights[hit] * corners[which[hit], :, 0]).sum(axis=1) / weights[hit].sum(axis=1)
    crossings = np.zeros((nz, ny, nx + 1), np.uint8)
    np.bitwise_xor.at(crossings, (*rays_yz[hit].T[::-1], np.ceil(x).clip(0, nx).astype(int)), 1)
    inside = np.bitwise_xor.accumulate(crossings[..., :nx], axis=2).view(bool)
    if not inside.any():
        raise TrusError(_NO_OVERLAP)
    return Mask(inside, grid)
