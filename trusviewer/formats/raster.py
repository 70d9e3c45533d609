"""An array with its header: what NIfTI, NRRD and MHA files have in common."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Region
from trusviewer.domain.geometry import MAX_FIELD_MM, Grid, OrientationSource, SpacingSource, vector3
from trusviewer.domain.needle import Needle
from trusviewer.domain.screen import ScreenLayout
from trusviewer.domain.volume import Review, Segment

NOTES_KEY = "trusviewer"


class Notes(BaseModel):
    """What this program records in a header, because the formats have no field for it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: Literal["rf", "picture", "volume", "mask"] | None = None
    simulated: bool = False
    spacing: str | None = None
    """The name of a SpacingSource."""
    orientation: str | None = None
    """The name of an OrientationSource."""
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
    regions: tuple[Region, ...] = ()
    layout: ScreenLayout = ScreenLayout()
    pixel_aspect: PositiveFloat = 1.0
    interval_ms: PositiveFloat | None = None
    spacing_mm: tuple[PositiveFloat, PositiveFloat] | None = None
    """Only in PNG, whose own field is for printing."""

    @classmethod
    def parse(cls, text: str | bytes | None) -> "Notes":
        try:
            notes = cls.model_validate_json(text or "{}")
        except ValidationError as error:
            raise TrusError(f"the `{NOTES_KEY}` entry in its header is damaged") from error
        return notes

    def text(self) -> str:
        """ASCII on one line, which every header can hold."""
        return self.model_dump_json(exclude_defaults=True, ensure_ascii=True)


@dataclass(frozen=True, eq=False)
class Raster:
    values: NDArray[Any]
    """Indexed [channel, z, y, x], where x is the file's first axis."""
    grid: Grid
    notes: Notes
    dimensions: int = 3
    """2 for a file with no third axis."""
    time_axis: bool = False
    """Whether the header says that z is time."""
    colour: bool = False
    """Whether the channels are red, green and blue."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", usable(self.values))


def usable(values: NDArray[Any]) -> NDArray[Any]:
    """Return real, finite numbers in this machine's byte order, or refuse them."""
    if values.dtype.kind not in "buif":
        raise TrusError(f"its values are of type {values.dtype}, not real numbers")
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        raise TrusError("it holds values that are NaN or infinite")
    if values.dtype.kind == "b":
        return values.astype(np.uint8)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def grid_from_affine(
    size_xyz: tuple[int, int, int],
    affine_lps: NDArray[np.float64],
    notes: Notes,
    spacing: SpacingSource = SpacingSource.HEADER,
    orientation: OrientationSource = OrientationSource.HEADER,
) -> Grid:
    """Build a grid, and decide how much of it is a measurement.

    Libraries fill a missing geometry with 1 mm voxels on their own axes at the origin, so those
    values count as placeholders unless this program's notes vouch for them.
    """
    columns, origin = affine_lps[:3, :3].T, affine_lps[:3, 3]
    steps = np.linalg.norm(columns, axis=1)
    if not np.isfinite(affine_lps).all() or not steps.all():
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
    too_wide = max(steps * size_xyz) > MAX_FIELD_MM
    if spacing.calibrated and (too_wide or (unplaced and step_xyz[:2] == (1, 1))):
        grid = replace(grid, spacing_source=SpacingSource.PLACEHOLDER)
    if grid.oriented and unplaced and library_axes:
        grid = replace(grid, orientation_source=OrientationSource.PLACEHOLDER)
    return replace(
        grid,
        spacing_source=SpacingSource.__members__.get(notes.spacing or "", grid.spacing_source),
        orientation_source=OrientationSource.__members__.get(
            notes.orientation or "", grid.orientation_source
        ),
    )


def flat_raster(picture: NDArray[Any], notes: Notes | None = None) -> Raster:
    """A [row, column] or [row, column, RGB] array from a format that has no geometry."""
    notes, (rows, columns) = notes or Notes(), picture.shape[:2]
    affine = np.diag([*(notes.spacing_mm or (1.0, 1.0)), 1.0, 1.0])
    grid = grid_from_affine(
        (columns, rows, 1), affine, notes, SpacingSource.MISSING, OrientationSource.MISSING
    )
    values = np.moveaxis(picture.reshape(1, rows, columns, -1), -1, 0)
    return Raster(values, grid, notes, 2, colour=picture.ndim == 3)
