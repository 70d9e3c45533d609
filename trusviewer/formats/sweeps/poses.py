"""Makes a sweep of a cine or a stack, from its header's angles or from what the user declares."""

from collections.abc import Sequence
from math import copysign
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame, may_be_radians
from trusviewer.domain.geometry import HOW_TO_CALIBRATE, MAX_FIELD_MM
from trusviewer.domain.screen import Box
from trusviewer.domain.sweep import DEFAULT_VOXEL_MM, Sweep, SweepGeometry, one_pass
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.images.slices import could_be_slices
from trusviewer.formats.limits import check_size
from trusviewer.formats.sweeps.numbering import check_numbering
from trusviewer.formats.sweeps.padding import without_probe_padding
from trusviewer.formats.sweeps.site_radius import checked_radius, site_radius_mm

HOW_TO_DECLARE = "--angles FIRST,LAST declares it a fan, and --step MM a stepper's series"
NO_PIXEL_SIZE = f"a sweep needs its frames' pixel size; {HOW_TO_CALIBRATE}"
UNKNOWN_UNIT = (
    "its header does not say whether its frames' positions are degrees or millimetres; --angles "
    "header takes them as a fan's degrees, and --step MM makes it a parallel series"
)
_VOXEL_RANGE_MM = (0.02, 5.0)
_NARROWEST_DEG, _FURTHEST_DEG = 4, 120
"""A declared fan spans more than the first. One of over 180 degrees keeps within ± the second."""


class SweepChoices(BaseModel):
    """What the user has said about a sweep. None leaves a value to the file or to the default."""

    model_config = ConfigDict(frozen=True)

    angles_deg: tuple[float, float] | Literal["header"] | None = None
    """A fan's first and last angle, with equal steps; or the header's positions, as degrees."""
    step_mm: float | None = None
    """The distance between a stepper's frames."""
    probe_radius_mm: float | None = None
    probe_at_top: bool | None = None
    voxel_mm: float | None = None

    @property
    def declared(self) -> bool:
        return self.angles_deg is not None or self.step_mm is not None

    def checked(self) -> Self:
        """Refuse values that no sweep could have."""
        if self.angles_deg is not None and self.step_mm is not None:
            raise TrusError("give angles for a fan or a step for a parallel series, not both")
        if isinstance(self.angles_deg, tuple):
            _check_ends(*self.angles_deg)
        if self.step_mm is not None and not 0 < self.step_mm < MAX_FIELD_MM:
            raise TrusError("a step is a positive number of millimetres")
        if self.probe_radius_mm is not None:
            checked_radius(self.probe_radius_mm)
        smallest, largest = _VOXEL_RANGE_MM
        if self.voxel_mm is not None and not smallest <= self.voxel_mm <= largest:
            raise TrusError(f"a voxel is from {smallest:g} to {largest:g} mm")
        return self

    def updated(self, changes: "SweepChoices") -> Self:
        """Return these choices with the values that `changes` was made with, even None."""
        update = changes.model_dump(exclude_unset=True)
        if changes.declared:
            update = {"angles_deg": None, "step_mm": None} | update
        return self.model_copy(update=update)


UNCHANGED = SweepChoices()


def _check_ends(first: float, last: float) -> None:
    span = abs(last - first)
    if not 0 < span < 360:
        raise TrusError("a fan's first and last angle must differ, by less than 360 degrees")
    if span < _NARROWEST_DEG:
        raise TrusError(_in_radians(first, last))
    if span > 180 and max(abs(first), abs(last)) > _FURTHEST_DEG:
        short = (first - 360, last) if first > last else (first, last - 360)
        half = copysign(span / 2, last - first)
        wide = f"; if it did roll that far, give {-half:g},{half:g}"
        raise TrusError(
            f"from {first:g} to {last:g} is {span:g} degrees, or {360 - span:g} the short way "
            f"round; for the short way, give {short[0]:g},{short[1]:g}"
            + (wide if abs(half) <= _FURTHEST_DEG else "")
        )


def _in_radians(first: float, last: float) -> str:
    ends = ",".join(f"{each:.1f}" for each in np.degrees((first, last)))
    return f"its angles look like radians, and must be degrees; in degrees they are {ends}"


def why_no_fan(cine: Frame) -> str:
    """Why frames that may be a sweep do not open as one, and what to do. Empty for any others."""
    if cine.lacks_angles:
        return (
            "its angles are missing: put the .npz that holds their `roll` beside it, named alike, "
            "or give --angles FIRST,LAST"
        )
    if cine.positions and not cine.positions_are_degrees:
        return UNKNOWN_UNIT
    return _radians_hint(cine.positions)


def _radians_hint(angles: Sequence[float]) -> str:
    """What to do about a header's angles that look like radians. Empty for any others."""
    if not may_be_radians(angles):
        return ""
    return f"{_in_radians(angles[0], angles[-1])}. Save them so, or give those two as --angles"


def as_sweep(image: Frame | Volume | Mask, chosen: SweepChoices) -> Sweep | None:
    """Return the image as a sweep. None if it is not one, or if its pixel size is not known."""
    from_header = isinstance(image, Frame) and image.is_fan
    if not (chosen.checked().declared or from_header):
        return None
    cine = image if isinstance(image, Frame) else _as_cine(image)
    if not could_be_slices(cine):
        raise TrusError("only several B-mode frames can be a sweep")
    pictures, positions = _poses(cine, chosen)
    if cine.spacing_mm is None:
        return None
    radius = site_radius_mm() if chosen.probe_radius_mm is None else chosen.probe_radius_mm
    box = _tissue_box(cine)
    if not (chosen.step_mm or isinstance(image, Mask)):
        box = without_probe_padding(cine, box, bool(chosen.probe_at_top))
    geometry = SweepGeometry(
        tuple(pictures),
        tuple(positions),
        None if chosen.step_mm else radius,
        cine.spacing_mm,
        box,
        bool(chosen.probe_at_top),
        chosen.voxel_mm or max(DEFAULT_VOXEL_MM, min(cine.spacing_mm)),
    )
    check_size(geometry.grid.size_xyz, 1)
    return Sweep(cine, geometry, geometry.is_fan and chosen.probe_at_top is None)


def header_poses(cine: Frame) -> tuple[list[int], list[float]]:
    """The pictures to use and their angles, from the positions in a cine's header."""
    if not cine.positions:
        raise TrusError("its header gives no angle for each frame; give --angles FIRST,LAST")
    if hint := _radians_hint(cine.positions):
        raise TrusError(hint)
    angles = np.unwrap(cine.positions, period=360)
    angles = (angles - 360 * round((angles.min() + angles.max()) / 720)).round(6)
    pictures = one_pass(angles)
    if not 0 < np.ptp(angles[pictures]) < 360:
        raise TrusError("its frames' angles must differ, by less than 360 degrees")
    return pictures, angles[pictures].tolist()


def _poses(cine: Frame, chosen: SweepChoices) -> tuple[list[int], list[float]]:
    count = len(cine.pixels)
    if chosen.step_mm or isinstance(chosen.angles_deg, tuple):
        check_numbering(cine)
    if chosen.step_mm:
        if chosen.step_mm * count > MAX_FIELD_MM:
            raise TrusError("that step would make the series over a metre long")
        pictures = one_pass(cine.positions) if np.ptp(cine.positions or 0) else list(range(count))
        return pictures, (np.arange(len(pictures)) * chosen.step_mm).tolist()
    if isinstance(chosen.angles_deg, tuple):
        angles = np.linspace(*chosen.angles_deg, count)
        return np.argsort(angles).tolist(), np.sort(angles).tolist()
    return header_poses(cine)


def _as_cine(stack: Volume | Mask) -> Frame:
    """A stack's planes as frames. Its third axis is then no distance, whatever its header says."""
    grid = stack.grid
    spacing = grid.spacing_mm and grid.spacing_mm[:2]
    if isinstance(stack, Mask):
        return Frame(
            stack.inside_zyx,
            spacing,
            grid.spacing_source,
            simulated=stack.simulated,
            picture_names=stack.plane_names,
        )
    heights = grid.point_lps([(0, 0, z) for z in range(grid.size_xyz[2])])[:, 2]
    return Frame(
        stack.voxels_zyx,
        spacing,
        grid.spacing_source,
        simulated=stack.simulated,
        layout=stack.layout,
        dicom_frames=stack.dicom_frames,
        dicom_origin=stack.dicom_origin,
        positions=tuple(heights.tolist())
        if stack.dicom_frames and heights[0] < heights[-1]
        else (),
    )


def _tissue_box(cine: Frame) -> Box:
    """The largest of the screen's tissue regions, or else the whole picture."""
    rows, columns = cine.shape
    boxes = cine.layout.tissue or ((0, 0, columns - 1, rows - 1),)
    left, top, right, bottom = max(boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
    return max(left, 0), max(top, 0), min(right, columns - 1), min(bottom, rows - 1)
