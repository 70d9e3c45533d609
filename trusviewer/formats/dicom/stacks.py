"""The geometry of DICOM frames that are slices in space."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import (
    IDENTITY,
    MAX_FIELD_MM,
    Grid,
    OrientationSource,
    SpacingSource,
    vector3,
)
from trusviewer.formats.dicom.calibration import Spacing2, calibrate_frames, pixel_spacing
from trusviewer.formats.dicom.header import frame_count, functional
from trusviewer.formats.images.raster import grid_from_affine

Slice = tuple[Dataset, int]
"""A file's header, and a frame's index within it."""
_ARTEMIS_CREATORS = ("Eigen, Inc", "Eigen Artemis")
_SPACES = {
    "patient": (
        ("PlanePositionSequence", "ImagePositionPatient"),
        ("PlaneOrientationSequence", "ImageOrientationPatient"),
    ),
    "volume": (
        ("PlanePositionVolumeSequence", "ImagePositionVolume"),
        ("PlaneOrientationVolumeSequence", "ImageOrientationVolume"),
    ),
}
"""Position and orientation tags, by space. "volume" says nothing of the patient's axes."""


def space_of(header: Dataset) -> str | None:
    """Return the space in which a file places its frames: "patient", "volume" or None."""
    for space, fields in _SPACES.items():
        if all(functional(header, 0, *field) is not None for field in fields):
            return space
    return None


def positions_of(slices: Sequence[Slice]) -> NDArray[np.float64]:
    field = _SPACES[space_of(slices[0][0]) or "patient"][0]
    return np.array([functional(*each, *field) for each in slices], dtype=float).reshape(-1, 3)


def stack_grid(
    slices: Sequence[Slice], step_mm: float | None = None
) -> tuple[Grid, NDArray[np.int64]]:
    """Return the grid, and each slice's index along z.

    When the distance between slices is given as `step_mm`, some may be missing or repeated.
    """
    first, sparse = slices[0][0], step_mm is not None
    space = space_of(first) or "patient"
    cosines = np.array([functional(*each, *_SPACES[space][1]) for each in slices], dtype=float)
    shapes = {(header.Rows, header.Columns) for header, _ in slices}
    if len(shapes) > 1 or not np.allclose(cosines, cosines[0], atol=1e-3):
        raise TrusError("its slices differ in size or direction, so they are not one volume")
    across, down = cosines[0, :3], cosines[0, 3:]
    normal, positions = np.cross(across, down), positions_of(slices)
    heights = positions @ normal
    origin = positions[heights.argmin()]
    heights -= heights.min()

    gaps = np.diff(np.sort(heights))
    step = step_mm or (float(np.median(gaps)) if len(gaps) else 0.0)
    if not step > 1e-4:
        raise TrusError("it holds several images at each position, such as a volume over time")
    index = np.rint(heights / step).astype(np.int64)
    step = float(heights.max() / index.max()) if index.max() else step
    complete = sparse or np.array_equal(np.sort(index), np.arange(len(index)))
    if not complete or abs(heights - index * step).max() > 0.1 * step:
        raise TrusError("its slices are unevenly spaced: one is missing or repeated")

    spacing, source, _ = calibrate_frames(slices)
    if source is SpacingSource.PER_FRAME:
        raise TrusError(
            "its slices have different pixel sizes, as when the depth or zoom is changed during "
            "a scan, so they are not one volume"
        )
    if source is SpacingSource.PLACEHOLDER and (stated := pixel_spacing(first)):
        spacing, source = stated, SpacingSource.PIXEL_SPACING  # Judged below, with its position.
    column_mm, row_mm = spacing or (1, 1)
    if abs(positions - origin - heights[:, None] * normal).max() > 0.5 * min(column_mm, row_mm):
        raise TrusError(
            "its slices are tilted against their stack; resample it to a rectangular grid"
        )
    affine = np.eye(4)
    affine[:3] = np.c_[across * column_mm, down * row_mm, normal * step, origin]
    size = (int(first.Columns), int(first.Rows), int(index.max()) + 1)
    known = OrientationSource.HEADER if space == "patient" else OrientationSource.MISSING
    return grid_from_affine(size, affine, source, known), index


def hinted_grid(header: Dataset, spacing: Spacing2, source: SpacingSource) -> Grid | None:
    """The grid of a multi-frame file that gives a distance between slices, and no positions.

    Converters write that distance into cines too, so the user must say that the frames are slices.
    """
    distances = (
        functional(header, 0, "PixelMeasuresSequence", keyword)
        for keyword in ("SpacingBetweenSlices", "SliceThickness")
    )
    step = float(next(filter(None, distances), 0))
    if frame_count(header) < 2 or not 0 < abs(step) < MAX_FIELD_MM:
        return None
    size = (int(header.Columns), int(header.Rows), frame_count(header))
    grid = Grid(
        size, (*spacing, abs(step)), (0.0, 0.0, 0.0), IDENTITY, source, OrientationSource.MISSING
    )
    if space_of(header) != "patient":
        return grid
    origin, cosines = (np.array(functional(header, 0, *f), float) for f in _SPACES["patient"])
    across, down = cosines[:3], cosines[3:]
    # The header gives the first frame's place, but not to which side of it the others lie.
    axes = vector3(across), vector3(down), vector3(np.cross(across, down) * np.sign(step))
    return replace(grid, origin_lps=vector3(origin), axes_lps=axes)


def is_artemis(header: Dataset) -> bool:
    maker, model = (
        str(header.get(k, "")).lower() for k in ("Manufacturer", "ManufacturerModelName")
    )
    return maker.startswith("eigen") and "artemis" in model and frame_count(header) > 1


def artemis_grid(header: Dataset) -> Grid:
    """Return an Artemis grid: cubic voxels, centred on the origin, with axes toward I, L and A."""
    columns, rows, frames = int(header.Columns), int(header.Rows), frame_count(header)
    side = _artemis_side_mm(header)
    step = side or 1.0
    grid = Grid(
        (columns, rows, frames),
        (step, step, step),
        (-columns / 2 * step, frames / 2 * step, rows / 2 * step),
        ((0.0, 0.0, -1.0), (1.0, 0.0, 0.0), (0.0, -1.0, 0.0)),
        SpacingSource.ARTEMIS,
    )
    return grid if side else replace(grid, spacing_source=SpacingSource.MISSING)


def _artemis_side_mm(header: Dataset) -> float | None:
    """Return an Artemis voxel's side from PixelAspectRatio, a private tag or PixelSpacing.

    That is the order of trust: the private tag is known to be wrong in one public case.
    """
    ratio = np.ravel(header.get("PixelAspectRatio") or [0])
    candidates = [float(ratio[0]) / 1000]
    for creator in set(_ARTEMIS_CREATORS) & set(header.private_creators(0x1129)):
        block = header.private_block(0x1129, creator)
        if 0x16 in block and (value := block[0x16].value):
            text = value.rstrip(b"\0 ").decode("latin-1") if isinstance(value, bytes) else value
            candidates.append(
                float(np.ravel(text.split("\\") if isinstance(text, str) else text)[0])
            )
    stated = pixel_spacing(header)
    candidates += [stated[0]] if stated and stated != (1, 1) else []
    return next((side for side in candidates if 0.02 <= side <= 3), None)
