"""The user's calibration of an image: its pixel size, its orientation and, for a sweep, its poses.

Each choice is a small file in the user's data folder, named by a hash of the image's content.
It follows the image through renaming, and holds no name or path.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload
from weakref import WeakKeyDictionary

import platformdirs
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveFloat, TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import MAX_FIELD_MM, SpacingSource, vector3
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.digest import digest_of
from trusviewer.formats.documents import read_document, write_document
from trusviewer.formats.images.slices import as_slices, could_be_slices
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps.labels import rebuilt_mask
from trusviewer.formats.sweeps.poses import UNCHANGED, SweepChoices, as_sweep
from trusviewer.formats.sweeps.rebuild import coverage, rebuild

CHOICES_VERSION = 1


class UserCalibration(BaseModel):
    format_version: Literal[1] = 1
    spacing_mm: tuple[PositiveFloat, ...] | None = None
    """Spacing in file order: two values for a frame, three for a volume or a cine of slices."""
    axes: str | None = Field(default=None, pattern=r"^[LRPASI?]{3}$")
    along_probe: Literal[0, 1, 2] | None = None
    """The file axis along the probe. It is apart from `axes`, so older releases can read that."""
    sweep: SweepChoices = SweepChoices()

    def with_sweep(self, changes: SweepChoices) -> "UserCalibration":
        """Apply the values that `changes` was made with. New poses void the named axes."""
        sweep = self.sweep.updated(changes.checked())
        same_poses = (sweep.angles_deg, sweep.step_mm) == (
            self.sweep.angles_deg,
            self.sweep.step_mm,
        )
        axes = {} if same_poses else {"axes": None, "along_probe": None}
        return self.model_copy(update={"sweep": sweep, **axes})


_rebuilt: WeakKeyDictionary[Frame | Volume, tuple[SweepGeometry, NDArray[Any]]] = (
    WeakKeyDictionary()
)
"""Each sweep's latest voxels, kept so that naming an axis need not rebuild them."""

_overrides: dict[str, Any] = {}


@contextmanager
def overriding(changes: dict[str, Any]) -> Iterator[None]:
    """Make `recall` give these fields for every image, in every thread."""
    _overrides.update(changes)
    try:
        yield
    finally:
        _overrides.clear()


def overrides() -> dict[str, Any]:
    """What `overriding` has set. A cache of results must include it in its keys."""
    return dict(_overrides)


def recall(source: Source, stored: Frame | Volume | Mask) -> UserCalibration | None:
    """Return the user's calibration for an image, which must be as its file stores it."""
    remembered = _remembered(source, stored)
    if not (changes := overrides()):
        return remembered
    chosen = (remembered or UserCalibration()).with_sweep(changes.pop("sweep", UNCHANGED))
    return chosen.model_copy(update=changes)


def _remembered(source: Source, stored: Frame | Volume | Mask) -> UserCalibration | None:
    # Hashing is skipped unless something was chosen for an image of this size.
    if not _size_folder(stored).is_dir() or not (path := _path(source, stored)).exists():
        return None
    with about(path):
        return read_document(path, TypeAdapter(UserCalibration), CHOICES_VERSION)


def remember(source: Source, stored: Frame | Volume | Mask, choices: UserCalibration) -> None:
    write_document(_path(source, stored), choices)


def parse_spacing(text: str) -> tuple[float, ...]:
    """Parse positive millimetres with decimal points, separated by commas, spaces or `x`."""
    try:
        numbers = tuple(float(part) for part in re.split(r"[,x\s]+", text.strip()))
    except ValueError:
        numbers = ()
    if not numbers or not all(0 < number < math.inf for number in numbers):
        raise TrusError(
            f"{text!r} is not a spacing; give positive millimetres, as in 0.5 or 0.2,0.2,0.5"
        )
    return numbers


def checked_spacing(image: Frame | Volume | Mask, given_mm: tuple[float, ...]) -> tuple[float, ...]:
    """Check a spacing for an image, and return one value for each axis. One may stand for all."""
    count = 2 if isinstance(image, Frame) or image.grid.size_xyz[2] == 1 else 3
    spacing = given_mm * count if len(given_mm) == 1 else given_mm
    if isinstance(image, Frame) and could_be_slices(image):
        if len(spacing) > 3:
            raise TrusError("its spacing needs one or two numbers, or three to make it a volume")
        count = len(spacing)
    if len(spacing) != count:
        raise TrusError(f"its spacing needs one number, or {count}")
    if any(mm > MAX_FIELD_MM / n for mm, n in zip(spacing, image.grid.size_xyz, strict=False)):
        raise TrusError("that spacing would make the image over a metre wide")
    return spacing


@overload
def applied(image: Volume, choices: UserCalibration | None) -> Volume: ...
@overload
def applied(image: Frame, choices: UserCalibration | None) -> Frame | Volume: ...
@overload
def applied(image: Mask, choices: UserCalibration | None) -> Mask: ...
def applied(image: Frame | Volume | Mask, choices: UserCalibration | None) -> Frame | Volume | Mask:
    """Return the image with the user's calibration. A sweep is rebuilt as a volume."""
    if (sweep := sweep_of(image, choices)) is None:
        return _calibrated(image, choices)
    if isinstance(image, Mask):
        return rebuilt_mask(sweep, image, sweep.geometry.pictures)
    return replace(rebuilt(image, sweep), named_axes=named_axes(choices))


def sweep_of(stored: Frame | Volume | Mask, choices: UserCalibration | None) -> Sweep | None:
    """Return the image as the sweep that `applied` rebuilds, if it is one, from a few frames."""
    choices = choices or UserCalibration()
    if choices.sweep.declared and isinstance(stored, Frame) and choices.spacing_mm:
        choices = choices.model_copy(update={"spacing_mm": choices.spacing_mm[:2]})
    elif isinstance(stored, Frame) and len(choices.spacing_mm or ()) == 3:
        return None
    return as_sweep(_calibrated(stored, choices), choices.sweep)


def rebuilt(stored: Frame | Volume, sweep: Sweep, progress: Progress = unwatched) -> Volume:
    """Rebuild a stored image's sweep, unless that was the last one to be rebuilt from it."""
    geometry, voxels = _rebuilt.get(stored, (None, None))
    if voxels is None or geometry != sweep.geometry:
        voxels = rebuild(sweep, progress)
        _rebuilt[stored] = sweep.geometry, voxels
    grid, covered = sweep.geometry.grid, coverage(sweep.geometry, voxels)
    return Volume(voxels, grid, stored.simulated, "US", coverage_zyx=covered, sweep=sweep)


def named_axes(choices: UserCalibration | None) -> Orientation | None:
    return Orientation(choices.axes, choices.along_probe) if choices and choices.axes else None


def _calibrated(
    image: Frame | Volume | Mask, choices: UserCalibration | None
) -> Frame | Volume | Mask:
    """Apply the pixel size and orientation. A cine with three spacings becomes a volume."""
    if choices is None:
        return image
    changes: dict[str, Any] = {}
    if spacing := choices.spacing_mm and checked_spacing(image, choices.spacing_mm):
        user = SpacingSource.USER
        if isinstance(image, Frame) and len(spacing) == 3:
            return _calibrated(as_slices(image), choices)
        if isinstance(image, Frame):
            across_down = spacing[::-1] if image.depth_first else spacing
            changes = {"spacing_mm": across_down, "spacing_source": user, "regions": ()}
        else:
            steps = vector3((*spacing, 1.0)[:3])
            changes = {"grid": replace(image.grid, step_xyz=steps, spacing_source=user)}
    if isinstance(image, Volume):
        changes["header_grid"] = image.grid if spacing else None
        changes["named_axes"] = named_axes(choices)
    return replace(image, **changes)


def _size_folder(image: Frame | Volume | Mask) -> Path:
    size = "x".join(map(str, image.grid.size_xyz))
    return platformdirs.user_data_path("trusviewer", appauthor=False) / "choices" / size


def _path(source: Source, stored: Frame | Volume | Mask) -> Path:
    return _size_folder(stored) / f"{digest_of(source, stored)[:32]}.json"
