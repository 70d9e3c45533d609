"""An array with its header: what NIfTI, NRRD and MHA files have in common."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from trusviewer.domain.dicom_origin import DicomOrigin
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Region
from trusviewer.domain.geometry import (
    MAX_FIELD_MM,
    Grid,
    Index3,
    OrientationSource,
    SpacingSource,
    Vector3,
    vector3,
)
from trusviewer.domain.needle import Needle
from trusviewer.domain.rf_settings import RfSettings
from trusviewer.domain.screen import ScreenLayout
from trusviewer.domain.volume import Review, Segment

NOTES_KEY = "trusviewer"


class WrittenGrid(BaseModel):
    """The geometry that a note was written with. Other programs copy notes onto other grids."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    size: Index3
    steps: Vector3
    origin: Vector3
    axes: tuple[Vector3, Vector3, Vector3]

    @classmethod
    def of(cls, grid: Grid) -> "WrittenGrid":
        x, y, z = (vector3(axis) for axis in np.round(grid.axes_lps, 5))
        return cls(size=grid.size_xyz, steps=grid.step_xyz, origin=grid.origin_lps, axes=(x, y, z))


class HeaderNotes(BaseModel):
    """What this program records in a header, because the formats have no field for it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: Literal["rf", "picture", "volume", "mask"] | None = None
    simulated: bool = False
    spacing: str | None = None
    """The name of a SpacingSource."""
    orientation: str | None = None
    """The name of an OrientationSource."""
    written: WrittenGrid | None = None
    """The geometry that these notes were written with. None in files from version 0.3.0."""
    review: Review | None = None
    made_by: str | None = None
    of_image: str = ""
    drawn_on: tuple[tuple[str, int | None], ...] = ()
    segments: tuple[Segment, ...] = ()
    gland_segments: tuple[Segment, ...] = ()
    modality: str = ""
    needle: Needle | None = None
    painted_needle: str | None = None
    """A frame-sized mask: its bits packed, deflated and in base64."""
    depth_first: bool = False
    from_iq: bool = False
    rf_settings: RfSettings | None = None
    quantity: str = ""
    """For a map of values: their name and units. Only a map may hold NaN, where it is blank."""
    regions: tuple[Region, ...] = ()
    layout: ScreenLayout = ScreenLayout()
    pixel_aspect: PositiveFloat = 1.0
    interval_ms: PositiveFloat | None = None
    angle_deg: float | None = None
    positions: tuple[float, ...] = ()
    positions_are_degrees: bool = False
    probe_radius_mm: float | None = None
    spacing_mm: tuple[PositiveFloat, PositiveFloat] | None = None
    """A PNG's pixel size (across, down), since that format's own field is for printing."""

    @classmethod
    def parse(cls, text: str | bytes | None) -> "HeaderNotes":
        try:
            notes = cls.model_validate_json(text or "{}")
        except ValidationError as error:
            raise TrusError(
                f"the `{NOTES_KEY}` entry in its header is damaged, or from a newer version"
            ) from error
        return notes

    def applied_to(self, grid: Grid) -> tuple["HeaderNotes", Grid]:
        """The notes that still hold for a header's grid, and that grid as they describe it.

        They vouch only for the very geometry that they were written with. A doubt about the voxel
        size or the axes stands for as long as those are unchanged.
        """
        notes, written = self, self.written
        spacing = SpacingSource.__members__.get(self.spacing or "")
        orientation = OrientationSource.__members__.get(self.orientation or "")
        if written is None:
            # Only the user can have given 1 mm to a grid that otherwise reads as a placeholder.
            placeholder = grid.step_xyz[:2] == (1, 1) and not grid.spacing_mm
            same_steps = same_axes = True
            vouches_spacing, vouches_axes = spacing is SpacingSource.USER or not placeholder, False
        else:
            count = 3 if min(grid.size_xyz[2], written.size[2]) > 1 else 2
            steps = sorted(grid.step_xyz[:count]), sorted(written.steps[:count])
            same_steps = np.allclose(*steps, rtol=1e-4)
            same_axes = np.allclose(grid.axes_lps[:count], written.axes[:count], atol=1e-3)
            same_origin = np.allclose(grid.origin_lps, written.origin, atol=1e-3)
            vouches_spacing = vouches_axes = same_steps and same_axes and same_origin
            if grid.size_xyz[:2] != written.size[:2]:
                in_pixels = {"regions": (), "layout": ScreenLayout(), "painted_needle": None}
                notes = self.model_copy(update=in_pixels | {"rf_settings": None})
        if spacing and (vouches_spacing if spacing.calibrated else same_steps):
            grid = replace(grid, spacing_source=spacing)
        if orientation and (vouches_axes if orientation is OrientationSource.HEADER else same_axes):
            grid = replace(grid, orientation_source=orientation)
        return notes, replace(grid, probe_radius_mm=self.probe_radius_mm)

    def text(self) -> str:
        """Return the notes as JSON on one line of ASCII, which every header can hold."""
        return self.model_dump_json(exclude_defaults=True, ensure_ascii=True)


@dataclass(frozen=True, eq=False)
class Raster:
    values: NDArray[Any]
    """The pixel values, indexed [channel, z, y, x], where x is the file's first axis."""
    grid: Grid
    notes: HeaderNotes
    dimensions: int = 3
    """The number of spatial axes to write: 2 leaves out the third."""
    time_axis: bool = False
    """Whether the header says that z is time."""
    colour: bool = False
    """Whether the channels are red, green and blue."""
    dicom_origin: DicomOrigin | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", usable(self.values, bool(self.notes.quantity)))


def usable(values: NDArray[Any], blanks: bool = False) -> NDArray[Any]:
    """Return real, finite numbers in this machine's byte order, or refuse them.

    With `blanks`, NaN may stand among them.
    """
    if values.dtype.kind not in "buif":
        raise TrusError(f"its values are of type {values.dtype}, not real numbers")
    known = np.nan_to_num(values, posinf=np.inf, neginf=-np.inf) if blanks else values
    if values.dtype.kind == "f" and not np.isfinite([known.min(), known.max()]).all():
        raise TrusError("it holds values that are NaN or infinite")
    if values.dtype.kind == "b":
        return values.astype(np.uint8)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def grid_from_affine(
    size_xyz: tuple[int, int, int],
    affine_lps: NDArray[np.float64],
    spacing: SpacingSource = SpacingSource.HEADER,
    orientation: OrientationSource = OrientationSource.HEADER,
    z_is_time: bool = False,
) -> Grid:
    """Build a grid, and decide how much of it is a measurement.

    Libraries fill a missing geometry with 1 mm voxels on their own axes at the origin, so those
    values count as placeholders. `HeaderNotes.applied_to` may then vouch for them.
    """
    columns, origin = affine_lps[:3, :3].T, affine_lps[:3, 3]
    with np.errstate(over="ignore"):
        steps = np.linalg.norm(columns, axis=1)
    if not (np.isfinite(affine_lps).all() and np.isfinite(steps).all() and steps.all()):
        raise TrusError("the geometry in its header is not made of usable numbers")
    axes = columns / steps[:, None]
    if not np.allclose(axes @ axes.T, np.eye(3), atol=2e-3):
        raise TrusError("its axes are not at right angles; resample it to a rectangular grid")
    x, y, z = (vector3(axis + 0.0) for axis in axes)
    # Headers hold single precision; 0.8 should not be reported as 0.800000011920929.
    step_xyz = vector3([float(f"{step:.7g}") for step in steps])
    grid = Grid(size_xyz, step_xyz, vector3(origin + 0.0), (x, y, z), spacing, orientation)

    unplaced = not origin.any() and np.array_equal(abs(axes), np.eye(3))
    library_axes = np.diag(axes).tolist() in ([1, 1, 1], [-1, -1, 1])
    too_wide = max((steps * size_xyz)[: 2 if z_is_time else 3]) > MAX_FIELD_MM
    if spacing.calibrated and (too_wide or (unplaced and step_xyz[:2] == (1, 1))):
        grid = replace(grid, spacing_source=SpacingSource.PLACEHOLDER)
    if grid.oriented and unplaced and library_axes:
        grid = replace(grid, orientation_source=OrientationSource.PLACEHOLDER)
    return grid


def flat_raster(picture: NDArray[Any], notes: HeaderNotes | None = None) -> Raster:
    """Wrap a [row, column] or [row, column, RGB] array from a format that has no geometry."""
    notes, (rows, columns) = notes or HeaderNotes(), picture.shape[:2]
    if notes.spacing_mm and notes.written and notes.written.size[:2] != (columns, rows):
        notes = notes.model_copy(update={"spacing": SpacingSource.STALE.name, "spacing_mm": None})
    affine = np.diag([*(notes.spacing_mm or (1.0, 1.0)), 1.0, 1.0])
    missing = SpacingSource.MISSING, OrientationSource.MISSING
    notes, grid = notes.applied_to(grid_from_affine((columns, rows, 1), affine, *missing))
    if (
        notes.spacing and notes.spacing in SpacingSource.__members__
    ):  # Here the note is the only header.
        grid = replace(grid, spacing_source=SpacingSource[notes.spacing])
    values = np.moveaxis(picture.reshape(1, rows, columns, -1), -1, 0)
    return Raster(values, grid, notes, 2, colour=picture.ndim == 3)
