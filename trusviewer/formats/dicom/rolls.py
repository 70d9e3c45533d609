"""Reads the probe's roll angle, which the ExactVu scanner writes where a position belongs.

It is the third coordinate of the image's position, or else SliceLocation. Nothing in a header
gives its unit, so it counts as degrees only in a file that is known to be that scanner's.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom.dataset import Dataset

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import MICRO_BMODE_PIXEL_MM, Frame, LazyPictures, fills_range
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.dicom.calibration import calibrate_frames, pixel_spacing
from trusviewer.formats.dicom.header import functional, origin_of, parsing
from trusviewer.formats.dicom.pixels import only_picture
from trusviewer.formats.dicom.screen import screen_layout
from trusviewer.formats.dicom.stacks import Slice
from trusviewer.formats.sources import natural_order, stem

_MAX_CLASHES = 4
"""How many files may repeat an instance number at another angle."""
_MAX_SERIES_MM = 100
"""No parallel series through a prostate is longer, and most sweeps span more degrees."""


class Rolls(NamedTuple):
    values: tuple[float, ...]
    certain: bool
    """Whether they are degrees. If not, the header cannot tell degrees from millimetres."""


def is_exactvu(header: Dataset) -> bool:
    """By the scanner's name or, if that was removed, by its pixel size."""
    if maker := _maker(header):
        return "exactvu" in maker or "exactimaging" in maker
    return bool(np.allclose(pixel_spacing(header) or 0, MICRO_BMODE_PIXEL_MM, rtol=1e-3))


def _maker(header: Dataset) -> str:
    names = (
        str(header.get(keyword) or "") for keyword in ("Manufacturer", "ManufacturerModelName")
    )
    maker = "".join(filter(str.isalpha, "".join(names).lower()))
    return "" if maker.startswith(("anonym", "unknown", "removed")) else maker


def may_hold_roll(header: Dataset) -> bool:
    return (header.get("Modality") == "US" or is_exactvu(header)) and any(
        each is not None for each in (_position(header, 0), _location(header, 0))
    )


def own_angle(header: Dataset, frame: int) -> float | None:
    """The roll angle of one frame, such as a biopsy's, in degrees."""
    if not is_exactvu(header):
        return None
    position, location = _position(header, frame), _location(header, frame)
    return position[2] if position and (position[2] or location is None) else location


def rolls_of(frames: Sequence[Slice]) -> Rolls | None:
    """Each frame's angle, if the frames are a sweep or may be one. None for any other frames."""
    first = frames[0][0]
    if len(frames) < 2 or not may_hold_roll(first):
        return None
    stated = [each for frame in frames if (each := _position(*frame))]
    positions = np.array(stated) if len(stated) == len(frames) else np.zeros((1, 3))
    if np.ptp(positions[:, :2], axis=0).max() > 1e-3:
        return None
    in_position = bool(np.ptp(positions[:, 2]))
    values = positions[:, 2] if in_position else np.array([_location(*f) for f in frames], float)
    if not (np.isfinite(values).all() and np.ptp(values)):
        return None
    gaps = np.diff(np.unique(values))
    distance = functional(first, 0, "PixelMeasuresSequence", "SpacingBetweenSlices")
    in_mm = bool(distance) and np.allclose(gaps, abs(float(distance)), rtol=0.02)
    if is_exactvu(first):
        return Rolls(tuple(values.tolist()), certain=not in_mm)
    if in_mm or positions[0, :2].any() or not fills_range(values):
        return None
    steps = gaps / np.median(gaps)
    by_hand = np.mean(abs(steps - np.rint(steps)) > 0.1) > 0.25
    nameless_fan = not _maker(first) and np.ptp(values) > _MAX_SERIES_MM
    return Rolls(tuple(values.tolist()), certain=False) if by_hand or nameless_fan else None


def read_rolled(paths: Sequence[Path], headers: Sequence[Dataset], rolls: Rolls | None) -> Frame:
    """Read single-frame files as one cine, in the order of acquisition, with any angles."""
    if len({(header.Rows, header.Columns) for header in headers}) > 1:
        raise TrusError("its frames differ in size, so they are not one sweep")
    numbers = list(map(_number, headers))
    poses = set(zip(numbers, rolls.values, strict=True)) if rolls else set()
    if len(poses) - len(set(numbers)) > _MAX_CLASHES and len(set(numbers)) > 1:
        raise TrusError("its files are of several sweeps; put each in a folder of its own")
    order = sorted(
        range(len(paths)),
        key=lambda n: (
            numbers[n],
            str(headers[n].get("AcquisitionTime") or headers[n].get("ContentTime") or ""),
            natural_order(paths[n]),
        ),
    )
    spacing, source, _ = calibrate_frames([(header, 0) for header in headers])
    if source is SpacingSource.PER_FRAME:
        raise TrusError(
            "its frames have different pixel sizes, as when the depth or zoom is changed during a "
            "scan, so they are not one sweep"
        )

    def picture(index: int) -> np.ndarray:
        with parsing(paths[order[index]]):
            return only_picture(paths[order[index]], headers[order[index]])

    return Frame(
        LazyPictures(len(order), picture),
        spacing,
        source,
        simulated="SIMULATED" in (headers[0].get("ImageType") or ()),
        layout=screen_layout(headers),
        dicom_frames=tuple((str(headers[n].get("SOPInstanceUID", "")), 0) for n in order),
        dicom_origin=origin_of(headers[0]),
        positions=tuple(rolls.values[n] for n in order) if rolls else (),
        positions_are_degrees=bool(rolls and rolls.certain),
        picture_names=tuple(stem(paths[n]) for n in order),
        picture_numbers=tuple(numbers[n] for n in order),
    )


def _number(header: Dataset) -> int:
    return int(header.get("InstanceNumber") or 0)


def _position(header: Dataset, frame: int) -> tuple[float, ...] | None:
    stated = functional(header, frame, "PlanePositionSequence", "ImagePositionPatient")
    position = tuple(map(float, np.ravel(stated or [])))
    return position if len(position) == 3 and all(map(math.isfinite, position)) else None


def _location(header: Dataset, frame: int) -> float | None:
    vector = np.ravel(header.get("SliceLocationVector") or [])
    stated = vector[frame] if frame < len(vector) else header.get("SliceLocation")
    return float(stated) if stated not in (None, "") and math.isfinite(float(stated)) else None
