"""Voxel grids in patient space. An unknown spacing or orientation is recorded, never guessed."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.errors import TrusError

Vector3 = tuple[float, float, float]
Index3 = tuple[int, int, int]
IDENTITY: tuple[Vector3, Vector3, Vector3] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
HOW_TO_CALIBRATE = "give one with --spacing, or with Image > Calibrate in the window"
MAX_FIELD_MM = 1000
"""A field of view wider than this is not a calibration."""


def vector3(values: ArrayLike) -> Vector3:
    x, y, z = np.asarray(values, dtype=float).tolist()
    return x, y, z


class SpacingSource(StrEnum):
    """Where a voxel size came from, or why there is none."""

    HEADER = "file header"
    USER = "given by the user"
    REGIONS = "DICOM ultrasound regions"
    PIXEL_SPACING = "DICOM pixel spacing"
    ARTEMIS = "Eigen Artemis voxel size"
    SCANNER = "the scanner's settings file"
    LAYOUT = "the data set layout's fixed 46.08 x 28 mm frame"
    MICRO_BMODE = "the ExactVu scanner's fixed 46.08 mm width"
    SWEEP = "rebuilt from a sweep"
    INFO = "the width and height in its info.json"
    PER_REGION = "no single scale: each DICOM region has its own"
    MISSING = "uncalibrated: the file gives no pixel size"
    STALE = "uncalibrated: the picture was resized after it was calibrated"
    PLACEHOLDER = "uncalibrated: the header's pixel size is a placeholder"
    CONTRADICTORY = "uncalibrated: the file gives two different pixel sizes"
    PER_FRAME = "uncalibrated: the pixel size changes from frame to frame"
    SEQUENCE = "uncalibrated: its slices are frames in time, at no known distance"

    @property
    def calibrated(self) -> bool:
        return self is not SpacingSource.PER_REGION and not self.startswith("uncalibrated")


class OrientationSource(StrEnum):
    """Whether a grid's axes can be trusted to be the patient's, and if not, why."""

    HEADER = "file header"
    MISSING = "unknown: the header has none"
    UNIT_SFORM = "unknown: the header's identity sform is a placeholder"
    PLACEHOLDER = "unknown: the header's axes are a placeholder"
    CONTRADICTORY = "unknown: the header gives two different orientations"


@dataclass(frozen=True)
class NiftiForms:
    """The geometry of a NIfTI header that programs read in different ways, to be written back."""

    fields: tuple[tuple[str, tuple[float, ...]], ...]
    """The header's own sform, qform, codes, pixdim and units, by name."""
    as_read: "Grid"
    in_itk: "Grid"
    apart_mm: float = 0.0
    """The largest distance between a voxel's sform and qform positions; 0 if they agree."""
    time_is_fourth: bool = False
    """Whether the file is a cine whose axes are stored as (x, y, 1, time)."""


@dataclass(frozen=True)
class Grid:
    """A voxel grid. `xyz` means the file's first, second and third axis.

    `step_xyz`, `origin_lps` and `axes_lps` repeat the header even when it holds placeholders, so
    that a mask written on this grid overlays its source in other programs. Measure only through
    `spacing_mm`.
    """

    size_xyz: Index3
    step_xyz: Vector3
    origin_lps: Vector3 = (0.0, 0.0, 0.0)
    axes_lps: tuple[Vector3, Vector3, Vector3] = IDENTITY
    """The unit vector along which each file axis runs."""
    spacing_source: SpacingSource = SpacingSource.HEADER
    orientation_source: OrientationSource = OrientationSource.HEADER
    forms: NiftiForms | None = field(default=None, compare=False)
    probe_radius_mm: float | None = None
    """For a fan that was rebuilt: the probe's radius, on which every volume in mL depends."""

    @property
    def conflict(self) -> str:
        """A warning if the NIfTI header's sform and qform disagree; otherwise empty."""
        if not (self.forms and self.forms.apart_mm):
            return ""
        return (
            f"the file gives two different positions, up to {self.forms.apart_mm:.1f} mm apart, "
            "so another program may place the image elsewhere"
        )

    @property
    def in_itk(self) -> "Grid":
        """This grid as ITK-based programs read it, which may follow a NIfTI file's qform.

        A calibrated grid keeps its own voxel size.
        """
        read = self.forms and self.forms.as_read
        if not (self.forms and read) or read.origin_lps != self.origin_lps:
            return self
        itk = self.forms.in_itk
        steps = self.step_xyz if self.spacing_mm else itk.step_xyz
        return replace(
            self, step_xyz=steps, origin_lps=itk.origin_lps, axes_lps=itk.axes_lps, forms=None
        )

    @property
    def spacing_mm(self) -> Vector3 | None:
        return self.step_xyz if self.spacing_source.calibrated else None

    @property
    def oriented(self) -> bool:
        return self.orientation_source is OrientationSource.HEADER

    @property
    def shape_zyx(self) -> Index3:
        return self.size_xyz[::-1]

    @property
    def affine_lps(self) -> NDArray[np.float64]:
        """The 4 x 4 matrix from a voxel index (x, y, z, 1) to its centre in LPS."""
        affine = np.eye(4)
        affine[:3, :3] = np.array(self.axes_lps).T * self.step_xyz
        affine[:3, 3] = self.origin_lps
        return affine

    def point_lps(self, index_xyz: ArrayLike) -> NDArray[np.float64]:
        affine = self.affine_lps
        return np.asarray(index_xyz, dtype=float) @ affine[:3, :3].T + affine[:3, 3]

    def index_xyz(self, point_lps: ArrayLike) -> NDArray[np.float64]:
        inverse = np.linalg.inv(self.affine_lps)
        return np.asarray(point_lps, dtype=float) @ inverse[:3, :3].T + inverse[:3, 3]

    def volume_ml(self, voxel_count: int) -> float | None:
        """Return the volume of that many voxels in mL, or None without a calibration."""
        spacing = self.spacing_mm
        return None if spacing is None else voxel_count * prod(spacing) / 1000

    def require_spacing_mm(self) -> Vector3:
        if self.spacing_mm is None:
            raise TrusError(f"{self.spacing_source}; {HOW_TO_CALIBRATE}")
        return self.spacing_mm

    def coincides(self, other: "Grid") -> bool:
        """Whether both grids put every voxel in the same place, to a hundredth of a voxel."""
        if self.size_xyz != other.size_xyz:
            return False
        corners = np.vstack([np.zeros(3), np.diag(self.size_xyz)])
        return bool(np.allclose(other.index_xyz(self.point_lps(corners)), corners, atol=0.01))


def pixel_centres_mm(
    shape: tuple[int, int], spacing_mm: tuple[float, float]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return pixel centres in mm: lateral x as [1, columns], and depth z as [rows, 1]."""
    x = (np.arange(shape[1], dtype=np.float32) + 0.5) * spacing_mm[0]
    z = (np.arange(shape[0], dtype=np.float32) + 0.5) * spacing_mm[1]
    return x[None, :].astype(np.float32), z[:, None].astype(np.float32)


def stretched(inside: NDArray[np.bool_], shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Resample a 2D mask to `shape` over the same extent, by nearest neighbour."""
    if inside.shape == shape:
        return inside
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(inside.shape, shape, strict=True)
    )
    return inside[rows][:, columns]
