"""Puts a mask or a surface on an image's grid, in the right place in millimetres and in time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, stretched
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.masks.belonging import check_belongs
from trusviewer.formats.masks.gland import MaskChoice, every_label, question, with_segments
from trusviewer.formats.masks.named_planes import named_planes
from trusviewer.formats.sweeps.labels import on_sweep

EMPTY = "the mask is empty"
UNCONFIRMED = (
    "it has no geometry and another size than its frame, so it may be upside down. Confirm its "
    "folder in the window's Image tab, or give --flip or --no-flip to study add or convert"
)
_NO_OVERLAP = "it does not overlap the image"
_MAX_SHARE_OUTSIDE = 0.02


class OutsideImageError(TrusError):
    """An outline would lose a real part of itself, or all, outside its image."""


def gland_on(image: Volume | Frame, outline: Mask | Surface, choice: MaskChoice) -> Mask:
    """Return the gland on the image's grid, checked as fit to measure, accept or train on.

    A frame's mask may be empty, since a frame may miss the gland. A volume's may not.
    """
    if isinstance(outline, Mask):
        outline = with_segments(outline, choice.segments)
        outline = outline if choice.flip is None else replace(outline, flip=False)
    mask = outline_on(image, outline)
    if mask.unconfirmed:
        raise TrusError(UNCONFIRMED)
    if isinstance(image, Frame):
        return upside_down(mask, image) if choice.flip else mask
    if not mask.inside_zyx.any():
        raise TrusError(EMPTY)
    return mask


def region_on(frame: Frame, outline: Mask | Surface) -> Mask:
    """Return everything that a needle's mask marks, unflipped, on a frame's grid."""
    if isinstance(outline, Mask):
        outline = replace(every_label(outline), flip=False)
    return outline_on(frame, outline)


def outline_on(image: Volume | Frame, outline: Mask | Surface) -> Mask:
    """Return the outline on the image's grid, even if it is empty or `unconfirmed`.

    For a frame, the result has one plane for all times, or one for each, in the file's axis order.
    """
    if isinstance(outline, Mask):
        check_belongs(image, outline)
        if outline.undecided:
            raise TrusError(question(outline))
        outline = replace(outline, dicom_origin=None)
    if isinstance(image, Frame):
        return _on_frame(image, outline)
    if isinstance(outline, Surface):
        return replace(_filled(outline, image.grid.in_itk), grid=image.grid)
    if image.sweep:
        outline = on_sweep(image.sweep, outline)
    if outline.on_frames and not outline.grid.coincides(image.grid):
        return replace(_on_named_planes(image, outline), drawn_on=())
    # A user's voxel size rescales the image, and with it whatever was made for the file as it is.
    made_for_file = not _same_voxels(outline.grid, image.grid)
    grid = image.header_grid if made_for_file and image.header_grid else image.grid
    return replace(_mask_on(grid, outline), grid=image.grid, drawn_on=())


def upside_down(mask: Mask, frame: Frame) -> Mask:
    """Flip a frame's mask in depth, as some micro-ultrasound data sets store theirs."""
    depth = -1 if frame.depth_first else -2
    return _moved(mask, mask.grid, lambda values: np.flip(values, depth))


def drawn_planes(mask: Mask) -> dict[int, NDArray[np.bool_]]:
    """The planes of a frame's mask that are not empty, by time, each indexed [1, y, x]."""
    return {time: plane[None] for time, plane in enumerate(mask.inside_zyx) if plane.any()}


def _moved(mask: Mask, grid: Grid, move: Callable[[NDArray[Any]], NDArray[Any]]) -> Mask:
    """The mask on a new grid, after `move` has rearranged the gland and each layer of labels."""
    labels = None if mask.labels is None else np.stack([move(layer) for layer in mask.labels])
    inside = move(mask.inside_zyx.view(np.uint8)).view(bool)
    return replace(mask, inside_zyx=inside, grid=grid, labels=labels)


def _on_frame(frame: Frame, outline: Mask | Surface) -> Mask:
    if isinstance(outline, Mask) and set(outline.drawn_on) - {("", None)}:
        return _on_named_planes(frame, outline).in_time()
    if isinstance(outline, Surface) or outline.grid.size_xyz[2] not in (1, len(frame.pixels)):
        if isinstance(outline, Mask) and outline.on_frames:
            raise TrusError("it has another number of frames than the image")
        raise TrusError("it is three-dimensional, and the image is a frame")
    x, y, _ = frame.grid.size_xyz
    size = (x, y, outline.grid.size_xyz[2])
    grid, header = (replace(g, size_xyz=size) for g in (frame.grid, frame.placement or frame.grid))
    if _bare(outline.grid) and not outline.grid.spacing_mm:
        return _over_whole_frame(frame, outline, grid).in_time()
    placed = _mask_on(grid if grid.spacing_mm or outline.grid.coincides(grid) else header, outline)
    return replace(placed, grid=grid).in_time()


def _over_whole_frame(frame: Frame, mask: Mask, grid: Grid) -> Mask:
    """Stretch a mask with no geometry over the whole frame, as micro-ultrasound masks need."""
    _, rows, columns = grid.shape_zyx
    if frame.depth_first and mask.grid.shape_zyx != grid.shape_zyx:
        mask = _moved(mask, grid, lambda values: values.swapaxes(1, 2))
    if mask.inside_zyx.shape == grid.shape_zyx:
        return replace(mask, grid=grid)
    flip = mask.flip_on_rf if mask.flip is None and frame.is_rf else mask.flip
    mask = _moved(
        replace(mask, stretched=True, flip=flip),
        grid,
        lambda values: np.stack([stretched(plane, (rows, columns)) for plane in values]),
    )
    return upside_down(mask, frame) if flip else mask


def _on_named_planes(image: Volume | Frame, mask: Mask) -> Mask:
    """Put each plane on the frame or slice that it names. The image's other planes stay empty."""
    grid = image.grid
    if mask.grid.size_xyz[:2] != grid.size_xyz[:2]:
        raise TrusError("it was drawn on pictures of another size than this image's")
    targets = named_planes(image, mask)

    def move(values: NDArray[Any]) -> NDArray[Any]:
        moved = np.zeros(grid.shape_zyx, values.dtype)
        for plane, z in targets.items():
            moved[z] = values[plane]
        return moved

    return _moved(mask, grid, move)


def _mask_on(grid: Grid, mask: Mask) -> Mask:
    """Resample by nearest neighbour. A mask that cannot be placed, or sticks out, is refused."""
    if _same_voxels(mask.grid, grid) or _share_indices(mask.grid, grid):
        return mask
    grid = grid if mask.grid.forms else grid.in_itk  # Where Slicer and ITK-SNAP show the image.
    same_steps = np.allclose(sorted(mask.grid.step_xyz), sorted(grid.step_xyz), rtol=1e-3)
    if not ((mask.grid.spacing_mm and grid.spacing_mm) or (same_steps and not _bare(mask.grid))):
        raise TrusError("it is on another grid than the image, and one of them is uncalibrated")
    from scipy import ndimage

    _check_within(_share_outside(mask, grid), mask.volume_ml)
    to_mask = np.linalg.inv(mask.grid.affine_lps) @ grid.affine_lps

    def resample(values: NDArray[Any]) -> NDArray[Any]:
        matrix, offset = to_mask[2::-1, 2::-1], to_mask[2::-1, 3]
        return np.asarray(
            ndimage.affine_transform(
                values, matrix, offset, grid.shape_zyx, order=0, mode="grid-constant"
            )
        )

    placed = _moved(mask, grid, resample)
    if mask.inside_zyx.any() and not placed.inside_zyx.any():
        raise TrusError("it is so small that it falls between the image's voxels")
    return placed


def _lies_outside(grid: Grid, points_lps: NDArray[np.float64]) -> NDArray[np.bool_]:
    from_middle = grid.index_xyz(points_lps) - (np.array(grid.size_xyz) - 1) / 2
    return np.asarray((abs(from_middle) > np.array(grid.size_xyz) / 2 + 0.01).any(axis=1))


def _share_outside(mask: Mask, grid: Grid) -> float:
    """The share of the gland's voxels whose centres lie outside a grid, from an even sample."""
    count = int(np.count_nonzero(mask.inside_zyx))
    stride, outside, sampled = count // 200_000 + 1, 0, 0
    for z, plane in enumerate(mask.inside_zyx):
        y, x = np.divmod(np.flatnonzero(plane)[z % stride :: stride], plane.shape[1])
        points = mask.grid.point_lps(np.c_[x, y, np.full(len(x), z)])
        outside, sampled = outside + int(_lies_outside(grid, points).sum()), sampled + len(x)
    return outside / max(sampled, 1)


def _check_within(share_outside: float, volume_ml: float | None) -> None:
    if share_outside == 1:
        raise OutsideImageError(_NO_OVERLAP)
    if share_outside > _MAX_SHARE_OUTSIDE:
        amount = f" ({share_outside * volume_ml:.1f} of {volume_ml:.1f} mL)" if volume_ml else ""
        raise OutsideImageError(
            f"{share_outside:.0%} of it{amount} lies outside the image; check that it was drawn "
            "on this image, and that its origin is right"
        )


def _filled(surface: Surface, grid: Grid) -> Mask:
    mask = voxelise(surface, grid)
    if surface.volume_ml and _lies_outside(grid, surface.vertices_lps).any():
        _check_within(1 - (mask.volume_ml or 0) / surface.volume_ml, surface.volume_ml)
    return mask


def _same_voxels(first: Grid, second: Grid) -> bool:
    """Whether two grids coincide, by either of a NIfTI header's two forms."""
    return any(a.coincides(b) for a in (first, first.in_itk) for b in (second, second.in_itk))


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
