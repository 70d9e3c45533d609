"""Turns labels on a sweep's native frames into a mask on its grid."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.plurals import count_of
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Mask
from trusviewer.formats.images.slices import slice_order
from trusviewer.formats.masks.gland import gland_only
from trusviewer.formats.masks.named_planes import named_planes
from trusviewer.formats.sources import natural_order
from trusviewer.formats.sweeps.rebuild import rebuild_labels
from trusviewer.formats.sweeps.regrid import Regridding

MASK_SUFFIX = re.compile(r"[-_.]+(mask|label|seg)$", re.IGNORECASE)
_MAX_SHARE_SKIPPED = 0.01
"""How much of the gland may lie on frames whose label is empty between two that are not."""


def frame_name(name: str) -> str:
    """The name that a frame and its label share."""
    return MASK_SUFFIX.sub("", name).casefold()


def on_sweep(sweep: Sweep, mask: Mask) -> Mask:
    """Carry a mask into a sweep's space, if it is on the native frames or of another radius."""
    geometry, radius = sweep.geometry, mask.grid.probe_radius_mm
    if mask.grid.spacing_source is SpacingSource.SWEEP or radius is not None:
        if geometry.is_fan and radius not in (None, geometry.probe_radius_mm):
            then = replace(geometry, probe_radius_mm=radius, voxel_mm=mask.grid.step_xyz[0])
            if not then.grid.coincides(mask.grid):
                raise TrusError(
                    f"it was made with a probe radius of {radius:g} mm, on another grid"
                )
            inside = Regridding(then, geometry).mask(mask.inside_zyx)
            return replace(gland_only(mask), inside_zyx=inside, grid=geometry.grid)
        return mask
    native = mask.grid.shape_zyx[1:] == sweep.cine.shape and not mask.grid.coincides(geometry.grid)
    if not (native or mask.on_frames or mask.grid.size_xyz[2] == 1):
        return mask
    if not native:
        rows, columns = sweep.cine.shape
        raise TrusError(f"its pictures are not the size of the sweep's frames, {columns} x {rows}")
    return rebuilt_mask(sweep, mask, _planes(sweep, mask))


def rebuilt_mask(sweep: Sweep, mask: Mask, planes: Sequence[int | None]) -> Mask:
    """The mask on the sweep's grid. `planes` gives its plane, if any, for each frame in use."""
    areas = np.array([0 if n is None else np.count_nonzero(mask.inside_zyx[n]) for n in planes])
    if (drawn := np.flatnonzero(areas)).size:
        expected = np.interp(np.arange(drawn[0], drawn[-1] + 1), drawn, areas[drawn])
        if expected.sum() > areas.sum() * (1 + _MAX_SHARE_SKIPPED):
            raise TrusError(
                f"the outline skips {count_of(len(expected) - len(drawn), 'frame')} within the "
                "gland, which would make its volume too small; "
                "outline every frame from its first to its last"
            )
    blank = np.zeros(sweep.cine.shape, bool)
    inside = rebuild_labels(
        sweep.geometry, lambda frame: blank if (n := planes[frame]) is None else mask.inside_zyx[n]
    )
    grid = sweep.geometry.grid
    return replace(gland_only(mask), inside_zyx=inside, grid=grid, drawn_on=(), plane_names=())


def _planes(sweep: Sweep, mask: Mask) -> Sequence[int | None]:
    """For each frame in use, the mask's plane: by UID, by name, by position or else by order."""
    cine, pictures, count = sweep.cine, sweep.geometry.pictures, mask.grid.size_xyz[2]
    if set(mask.drawn_on) - {("", None)}:
        plane_of = {picture: plane for plane, picture in named_planes(cine, mask).items()}
        return [plane_of.get(picture) for picture in pictures]
    by_name = {frame_name(name): plane for plane, name in enumerate(mask.plane_names)}
    names = list(map(frame_name, cine.picture_names))
    if len(by_name.keys() & set(names)) > len(by_name) / 2:
        # A copy of a frame's file has another name, and the same UID and angle.
        frames: Sequence[object] = list(zip(cine.dicom_frames, cine.positions, strict=False))
        frames = frames or names
        of_frame = {frames[n]: by_name[name] for n, name in enumerate(names) if name in by_name}
        planes = {n: by_name.get(names[n], of_frame.get(frames[n])) for n in pictures}
        if missing := [cine.picture_names[n] for n, plane in planes.items() if plane is None]:
            raise TrusError(f"{len(missing)} of the frames have no label, such as {missing[0]}")
        return list(planes.values())
    if by_name and names != sorted(names, key=lambda name: natural_order(Path(name))):
        raise TrusError(
            "the frames' files are not named in the order of their acquisition, so name each "
            "label as its frame"
        )
    if count not in (len(cine.pixels), len(pictures)):
        raise TrusError(f"it has {count_of(count, 'frame')}, and the sweep has {len(cine.pixels)}")
    order = list(range(count)) if count == len(cine.pixels) else sorted(pictures)
    if cine.positions and any(mask.grid.origin_lps) and count == len(cine.pixels):
        # A program that read the angles as millimetres has sorted the frames by them.
        ends = mask.grid.point_lps([(0, 0, 0), (0, 0, count - 1)])[:, 2]
        if np.allclose(ends, (min(cine.positions), max(cine.positions)), atol=0.05):
            order = slice_order(cine)
    plane_at = {picture: plane for plane, picture in enumerate(order)}
    return [plane_at[picture] for picture in pictures]
