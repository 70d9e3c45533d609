"""Corrects or makes an outline from points on its border. Any thread may call."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Review, Volume, bounding_box
from trusviewer.session.editing.border_field import REACH, BorderField, Inside, Points

MAX_POINTS = 2000
_LONGEST_AXIS = 2.5
"""The most that a fitted ellipsoid's longest axis may be, in times its shortest."""


def corrected(image: Volume | Frame, outline: Mask | None, points_xyz: ArrayLike) -> Mask:
    """`outline` lies on the image's grid. Each frame of a cine takes its own points."""
    points, steps = _checked(image, points_xyz)[:, ::-1], image.grid.step_xyz[::-1]
    inside = np.zeros(image.grid.shape_zyx, bool)
    if outline:
        inside[:] = outline.inside_zyx
    made_by = outline.made_by if outline else None
    mask = Mask(inside, image.grid, image.simulated, Review.UNREVIEWED, made_by)
    if isinstance(image, Volume):
        _pass_through(inside, steps, points)
        return replace(mask, cut_off=image.cuts_off(inside))
    times = np.rint(points[:, 0]).astype(int).clip(0, len(inside) - 1)
    for time in np.unique(times):
        _pass_through(inside[time : time + 1], steps, points[times == time] * (0, 1, 1))
    return mask.in_time()


def _checked(image: Volume | Frame, points_xyz: ArrayLike) -> Points:
    size = np.array(image.grid.size_xyz)
    try:
        points = np.array(points_xyz, float, ndmin=2)
    except (TypeError, ValueError):
        points = np.zeros((1, 1))
    if not points.size:
        return np.zeros((0, 3))
    if points.shape[1:] == (2,) and size[2] == 1:
        points = np.pad(points, [(0, 0), (0, 1)])
    if points.shape[1:] != (3,) or not np.isfinite(points).all():
        raise TrusError("each point is three numbers: its voxel indices x, y and z, in file order")
    if len(points) > MAX_POINTS:
        raise TrusError(f"{len(points)} points are too many: the limit is {MAX_POINTS}")
    if len(outside := points[((points < -0.5) | (points > size - 0.5)).any(axis=1)]):
        raise TrusError(
            f"the point ({', '.join(f'{each:g}' for each in outside[0])}) lies outside the image, "
            f"which has {' x '.join(map(str, size))} voxels; points are indices in file order"
        )
    return points


def _pass_through(inside: Inside, steps_zyx: tuple[float, ...], points: Points) -> None:
    if tight := bounding_box(inside):
        if len(points):
            _move(inside, BorderField(inside, steps_zyx, tight, points), points, REACH)
    elif (made := outline_through(inside.shape, steps_zyx, points)) is not None:
        inside[:] = made
    else:
        raise TrusError(
            f"with no outline, give at least {least_points(inside.shape)} points round the border, "
            "not in one line"
        )


def _move(inside: Inside, field: BorderField, points: Points, reach: float) -> None:
    points = points[~field.overruled(points)]
    inside[field.box_zyx] ^= field.flips(points, field.on_border(points), reach)


def least_points(shape_zyx: tuple[int, ...]) -> int:
    """How many points it takes to make an outline: 3 on a frame, and 4 in a volume."""
    return 4 if shape_zyx[0] > 1 else 3


def outline_through(
    shape_zyx: tuple[int, ...], steps_zyx: tuple[float, ...], points: Points
) -> Inside | None:
    """An ellipsoid, bent to pass through the points. None if they are too few or in one line."""
    if len(points) < least_points(shape_zyx):
        return None
    places = points * steps_zyx
    spread = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)
    if spread[1] <= 0.1 * spread[0]:
        return None
    live = slice(0 if shape_zyx[0] > 1 else 1, 3)
    centre, form = np.zeros(3), np.eye(3)
    centre[live], form[live, live] = _ellipsoid(places[:, live])
    z, y, x = (
        np.arange(n) * step - at for n, step, at in zip(shape_zyx, steps_zyx, centre, strict=True)
    )
    z = z[:, None]
    # Each row of voxels meets the ellipsoid between the two roots of a quadratic in x.
    middle = -(form[0, 2] * z + form[1, 2] * y) / form[2, 2]
    rest = form[0, 0] * z**2 + 2 * form[0, 1] * z * y + form[1, 1] * y**2 - 1
    half = np.sqrt((middle**2 - rest / form[2, 2]).clip(0))
    inside = np.zeros(shape_zyx, bool)
    rows = half.nonzero()
    inside[rows] = (x > (middle - half)[rows][:, None]) & (x < (middle + half)[rows][:, None])
    if (tight := bounding_box(inside)) is None:
        return None
    _move(inside, BorderField(inside, steps_zyx, tight, points), points, 1.5 * REACH)
    return inside


def _ellipsoid(places: Points) -> tuple[Points, Points]:
    """The centre c and the matrix A of the ellipsoid (p - c) A (p - c) = 1 that fits best.

    What the points leave open is taken from a sphere about their mean. That counts for more and
    more until the fit is an ellipsoid of a gland's proportions.
    """
    mean, dimensions = places.mean(axis=0), places.shape[1]
    scale = np.sqrt(np.square(places - mean).sum(axis=1).mean())
    unit = (places - mean) / scale
    rows, columns = np.transpose(list(combinations_with_replacement(range(dimensions), 2)))
    terms = np.c_[unit[:, rows] * unit[:, columns], unit]
    misses = 1 - np.square(unit).sum(axis=1)
    stiffness = np.diag(np.r_[np.where(rows == columns, 1, 2), np.full(dimensions, 0.5)])
    for strength in 0.03 * 2.0 ** np.arange(20):
        fit = np.linalg.solve(terms.T @ terms + strength * stiffness, terms.T @ misses)
        upper = np.zeros((dimensions, dimensions))
        upper[rows, columns] = fit[: len(rows)]
        form = np.eye(dimensions) + (upper + upper.T) / 2
        sizes = np.linalg.eigvalsh(form)
        if sizes[0] * _LONGEST_AXIS**2 > sizes[-1] > 0:
            break
    centre = -np.linalg.solve(form, fit[len(rows) :]) / 2
    return mean + centre * scale, form / (1 + centre @ form @ centre) / scale**2
