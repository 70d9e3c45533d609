"""Reads an HDF5 file's data set `sweep`, with the angles `roll` of an `.npz` file beside it."""

import io
import re
import zlib
from math import prod
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import MICRO_BMODE_COLUMNS, MICRO_BMODE_PIXEL_MM, Frame, LazyPictures
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.limits import MAX_SIDE, check_size

_FRAMES, _ANGLES = "sweep", "roll"
_ANY_SWEEPS = {"tracking", "tracker", "pose", "poses", "info", "data", "meta", "metadata"}
"""Words in the name of a file of angles that do not say whose they are."""
_MAX_ANGLE_BYTES = 16 * MAX_SIDE
_HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}
_DAMAGE = (
    *(ValueError, TypeError, KeyError, OverflowError, SyntaxError, TokenError),
    *(EOFError, BadZipFile, RuntimeError, zlib.error),
)


def holds_sweep(path: Path) -> bool:
    from trusviewer.formats.rf import hdf5

    with hdf5.opened(path) as file:
        return hasattr(hdf5.child(file, _FRAMES), "shape")


def holds_angles(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".npz" and bool(_roll(path))
    except TrusError:
        return False


def read_hdf5_sweep(path: Path) -> Frame:
    """Return the frames as a cine, with angles if a file gives them."""
    from trusviewer.formats.rf import hdf5

    with hdf5.opened(path) as file:
        shape = hdf5.child(file, _FRAMES).shape
    if len(shape or ()) != 3:
        raise TrusError(f"its `{_FRAMES}` is not an array of frames, rows and columns")
    check_size(shape[:1], 1)
    angles, known = _angles_for(path, shape[0]), shape[2] == MICRO_BMODE_COLUMNS
    return Frame(
        LazyPictures(shape[0], lambda index: hdf5.plane(path, (_FRAMES,), index, time_first=True)),
        (MICRO_BMODE_PIXEL_MM, MICRO_BMODE_PIXEL_MM) if known else None,
        SpacingSource.MICRO_BMODE if known else SpacingSource.MISSING,
        angle_deg=angles[-1] if angles else None,
        positions=angles,
        positions_are_degrees=bool(angles),
        lacks_angles=not angles,
    )


def _angles_for(path: Path, count: int) -> tuple[float, ...]:
    """The angles of the `.npz` that is named after the file, or that is alone with it."""
    beside = sorted(path.parent.glob("[!.]*"))
    archives = [each for each in beside if each.suffix.lower() == ".npz"]
    named = [each for each in archives if _subject(each) == _subject(path)]
    alone = sum(each.suffix.lower() in (".h5", ".hdf5") for each in beside) == 1
    found = {each.name: _roll(each) for each in named or (archives if alone else [])}
    found = {name: angles for name, angles in found.items() if angles}
    if len(found) > 1:
        raise TrusError(f"several files may hold its angles; name the right one {path.stem}.npz")
    for name, angles in found.items():
        own, theirs = (set(_subject(each).split()) for each in (path, Path(name)))
        if own - theirs and theirs - own - _ANY_SWEEPS:
            raise TrusError(
                f"the only angles beside it, {name}, are named for another sweep; if they are its "
                f"own, name that file {path.stem}.npz, and otherwise move it away"
            )
        if len(angles) != count:
            raise TrusError(f"it has {count} frames, and {name} has {len(angles)} angles")
        if not np.isfinite(angles).all():
            raise TrusError(f"some of the angles in {name} are not numbers")
    return next(iter(found.values()), ())


def _subject(path: Path) -> str:
    """A file's name without the words for what it holds: `p7_sweep` and `p7_roll` are `p7`."""
    return re.sub(r"(sweep|rolls?|angles?|[\W_])+", " ", path.stem.casefold()).strip()


def _roll(path: Path) -> tuple[float, ...]:
    try:
        with ZipFile(path) as archive:
            if f"{_ANGLES}.npy" not in archive.namelist():
                return ()
            with archive.open(f"{_ANGLES}.npy") as member:
                stored = io.BytesIO(member.read(_MAX_ANGLE_BYTES))
        # NumPy allocates what the header claims before it reads, so the claim is checked first.
        read_header = _HEADER_READERS[np.lib.format.read_magic(stored)]
        shape, _, kind = read_header(stored)
        return tuple(np.frombuffer(stored.read(), kind, prod(shape)).astype(float).tolist())
    except _DAMAGE as error:
        raise TrusError(f"its file of angles, {path.name}, is damaged") from error
