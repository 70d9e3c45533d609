"""NumPy `.npy` files, alone or in the TRUSformer cache, and the ProstNFound HDF5 layouts."""

import pickle
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM, Frame, LazyPictures
from trusviewer.domain.geometry import OrientationSource, SpacingSource
from trusviewer.domain.needle import PaintedNeedle
from trusviewer.formats.images.interpret import oscillates
from trusviewer.formats.images.raster import (
    HeaderNotes,
    Raster,
    flat_raster,
    grid_from_affine,
    usable,
)
from trusviewer.formats.limits import check_size
from trusviewer.formats.masks.gland import as_mask, every_label
from trusviewer.formats.unsupported import unreadable

CACHE_IMAGE, CACHE_GLAND, CACHE_NEEDLE = "image.npy", "prostate_mask.npy", "needle_mask.npy"
GLAND_MEMBER = "\0prostate_mask"
"""The suffix on a core's id that names its gland mask within a cohort file."""
_SIGNALS = ("rf", "bmode")


def read_npy(path: Path) -> Raster | Frame:
    """Read a `.npy` file: RF as [depth, line, frame], or any other 3D array as [z, y, x]."""
    array = _mapped(path)
    if array.ndim == 3 and array.shape[2] == 3 and array.dtype == np.uint8:
        return flat_raster(np.array(array))
    stack = array.reshape(*array.shape[:2], -1)
    in_cache = path.name.lower() == CACHE_IMAGE and _cache_file(path, "metadata.csv") is not None
    upright = array.ndim == 3 or len(array) >= array.shape[1]
    is_rf = in_cache or (upright and oscillates(stack[..., 0]))
    if is_rf or (array.ndim == 3 and path.absolute().parent.name.lower() == "bmode"):
        check_size(stack.shape[:2], array.itemsize)

        def picture(index: int) -> NDArray[Any]:
            with about(path):  # Mapped afresh: reading a map whose file has shrunk is a crash.
                return usable(np.array(_mapped(path).reshape(stack.shape)[..., index]))

        frame = Frame(LazyPictures(stack.shape[2], picture), None, SpacingSource.MISSING, is_rf)
        if not in_cache:
            return frame
        needle = _cache_file(path, CACHE_NEEDLE)
        return _in_layout(frame, np.array(_mapped(needle)) if needle else None)
    check_size(array.shape, array.itemsize)
    if array.ndim == 2:
        return flat_raster(np.array(array))
    z, y, x = array.shape
    grid = grid_from_affine((x, y, z), np.eye(4), SpacingSource.MISSING, OrientationSource.MISSING)
    return Raster(np.array(array)[None], grid, HeaderNotes())


def _cache_file(image: Path, name: str) -> Path | None:
    """Find a file that a TRUSformer cache's cores share, one or two folders above theirs."""
    places = (folder / name for folder in image.absolute().parents[1:3])
    return next((place for place in places if place.is_file()), None)


def _mapped(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        with path.open("rb") as file:
            is_pickle = file.read(1) == pickle.PROTO
        if is_pickle or "Python objects" in str(error):
            raise TrusError("it holds pickled Python objects, which can run code") from error
        raise unreadable(path, "not a .npy file, or one that is damaged or cut short") from error
    if array.ndim not in (2, 3) or not array.size:
        raise TrusError(f"its array has the shape {array.shape}; an image has two or three axes")
    return array


def _in_layout(frame: Frame, needle: NDArray[Any] | None) -> Frame:
    """Add a data set's needle mask to a frame and, for 2504 x 512 RF, its 46.08 x 28 mm size."""
    if needle is not None:
        if needle.ndim != 2:
            raise TrusError("its needle mask is not a 2-D array")
        region = every_label(as_mask(flat_raster(needle)))
        frame = replace(frame, needle=PaintedNeedle(region.inside_zyx[0]))
    if frame.is_rf and frame.shape == MICRO_SHAPE:
        return replace(frame, spacing_mm=MICRO_SPACING_MM, spacing_source=SpacingSource.LAYOUT)
    return frame


def cohort_members(path: Path) -> dict[str, bool]:
    """Each core id in an HDF5 cohort, and whether it has a gland mask. No pixel is read."""
    from trusviewer.formats.rf import hdf5

    with hdf5.opened(path) as file:
        if groups := [group for name in _SIGNALS if (group := hdf5.child(file, name)) is not None]:
            ids = {name for group in groups if hasattr(group, "keys") for name in group}
        else:
            ids = {name for name in file if any(_locate(file, name, kind) for kind in _SIGNALS)}
        if not ids:
            raise TrusError("no group `rf` or `bmode` with one data set a core")
        return {name: bool(_locate(file, name, "prostate_mask")) for name in sorted(ids)}


def _locate(file: Any, core_id: str, kind: str) -> tuple[str, str] | None:
    """Return an array's HDF5 path: `kind/core_id` in ProstNFound, or `core_id/kind` in medAI."""
    from trusviewer.formats.rf import hdf5

    places = ((kind, core_id), (core_id, kind))
    return next((names for names in places if hdf5.child(file, *names) is not None), None)


def read_cohort_member(path: Path, member: str) -> Raster | Frame:
    from trusviewer.formats.rf import hdf5

    core_id = member.removesuffix(GLAND_MEMBER)
    with hdf5.opened(path) as file:
        found = {
            kind: _locate(file, core_id, kind)
            for kind in (*_SIGNALS, "needle_mask", "prostate_mask")
        }
        names = found["prostate_mask"] if member != core_id else found["rf"] or found["bmode"]
        if names is None:
            raise TrusError(f"it has no core {core_id!r}")
        count = (*getattr(hdf5.child(file, *names), "shape", ()), 1, 1, 1)[2]
    pixels = LazyPictures(count, lambda index: hdf5.plane(path, names, index, time_first=False))
    if member != core_id:
        return flat_raster(pixels[0])
    needle = found["needle_mask"] and hdf5.plane(path, found["needle_mask"], 0, time_first=False)
    return _in_layout(Frame(pixels, None, SpacingSource.MISSING, is_rf=bool(found["rf"])), needle)
