"""A 3D image, and a gland outline on its grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.dicom_origin import DicomOrigin
from trusviewer.domain.geometry import Grid
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.scan_edge import CUT_SHARE, ScanEdge
from trusviewer.domain.screen import ScreenLayout
from trusviewer.domain.sweep import Sweep


@dataclass(frozen=True, eq=False)
class Volume:
    voxels_zyx: NDArray[Any]
    grid: Grid
    simulated: bool = False
    modality: str = ""
    """The DICOM modality, such as US or MR, where the file has one."""
    header_grid: Grid | None = None
    """The file's grid, kept when the user's voxel size has replaced it."""
    named_axes: Orientation | None = None
    """The orientation that the user gave. It guides the display and does not change the grid."""
    dicom_frames: tuple[tuple[str, int], ...] = ()
    """For each slice of a DICOM volume: its file's instance UID, and its index in that file."""
    layout: ScreenLayout = field(default_factory=ScreenLayout)
    """For DICOM: where the tissue lies on each plane of `voxels_zyx`."""
    coverage_zyx: NDArray[np.bool_] | None = None
    """The voxels that a sweep's frames reach. None: all but the image's blank surroundings."""
    sweep: Sweep | None = None
    """The sweep that this volume was rebuilt from."""
    dicom_origin: DicomOrigin | None = None

    @cached_property
    def scan_edge(self) -> ScanEdge:
        return ScanEdge.of(self.voxels_zyx, self.coverage_zyx)

    def share_scan_edge(self, other: "Volume") -> None:
        """Take the edge of a volume that has the very same voxels, as it is slow to find."""
        if other.voxels_zyx is self.voxels_zyx and other.coverage_zyx is self.coverage_zyx:
            self.__dict__["scan_edge"] = other.scan_edge

    def cuts_off(self, inside_zyx: NDArray[np.bool_]) -> bool:
        """Whether an outline on this grid runs out of what was scanned, and so is not whole."""
        return self.scan_edge.share(inside_zyx, self.grid.step_xyz[::-1]) > CUT_SHARE

    @cached_property
    def orientation(self) -> Orientation:
        own = self.sweep.geometry.orientation if self.sweep else Orientation.of(self.grid)
        return self.named_axes or own


class Review(StrEnum):
    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    NO_NEEDLE = "no needle"
    FLAGGED = "flagged"


@dataclass(frozen=True)
class Segment:
    """One labelled structure in a mask file."""

    name: str
    layer: int
    value: int
    code: str = ""
    """The structure's coded concept, as `SCHEME^VALUE^MEANING`: `SCT^41216001^Prostate`."""
    colour: tuple[int, int, int] | None = field(default=None, compare=False)
    """Red, green and blue, from 0 to 255."""
    score: str = field(default="", compare=False)
    """A person's score of a lesion, such as `PI-RADS 4`."""

    def __post_init__(self) -> None:
        bytes(self.colour or ())  # A value out of range raises a ValueError.

    @property
    def code_meaning(self) -> str:
        return self.code.split("^", 2)[-1]

    @property
    def title(self) -> str:
        """The name, followed by the code's meaning where that adds something."""
        said = self.code_meaning.casefold() in self.name.casefold()
        return self.name if said else f"{self.name} ({self.code_meaning})"


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A model's uncertainty about its own outline, and its estimate of the volume's axes."""

    confidence: float
    """How sharp the model's probabilities are, up to 1. It ranks outlines, and is no accuracy."""
    doubt_zyx: NDArray[np.uint8]
    """A coarse map over `box_zyx`: 0 where the model is sure, 255 where it is evenly split."""
    box_zyx: tuple[slice, ...]
    along_probe: int
    """The file axis that crosses the axial slices."""
    toward_probe: tuple[int, bool]
    """The file axis of depth, and whether the probe is at its high end."""

    @property
    def orientation(self) -> Orientation:
        """The axes that the model inferred. It cannot tell base from apex or left from right."""
        return Orientation(along_probe=self.along_probe).naming(*self.toward_probe, "P")

    def doubt_indices(self, axis_zyx: int, length: int) -> NDArray[np.int64]:
        """For each voxel along an axis, its index in the coarse map; -1 outside the map."""
        side, count = self.box_zyx[axis_zyx], self.doubt_zyx.shape[axis_zyx]
        share = (np.arange(length) + 0.5 - side.start) / (side.stop - side.start)
        return np.where((share > 0) & (share < 1), share * count, -1).astype(np.int64)

    @property
    def doubtful_slices(self) -> list[int]:
        """Up to three axial slices, well apart, with the largest area in doubt; worst first."""
        axis = 2 - self.along_probe
        area = np.moveaxis(self.doubt_zyx, axis, 0).sum(axis=(1, 2), dtype=float)
        side, apart = self.box_zyx[axis], int((area > area.max() / 10).sum()) // 5 + 1
        slices: list[int] = []
        while len(slices) < 3 and area.any():
            worst = int(area.argmax())
            slices.append(side.start + int((worst + 0.5) * (side.stop - side.start) / len(area)))
            area[max(worst - apart, 0) : worst + apart + 1] = 0
        return slices


@dataclass(frozen=True, eq=False)
class Mask:
    inside_zyx: NDArray[np.bool_]
    """True inside the gland. All false while the mask is `undecided`."""
    grid: Grid
    simulated: bool = False
    review: Review | None = None
    """The review state. None for a mask from another program, whose history is not known."""
    made_by: str | None = None
    """For an automatic outline: the model and what it was trained on."""
    labels: NDArray[Any] | None = None
    """The file's label values as [layer, z, y, x], kept if it holds more than the gland."""
    segments: tuple[Segment, ...] = ()
    gland_segments: tuple[Segment, ...] = ()
    appraisal: Uncertainty | None = None
    cut_off: bool = False
    """From `segment` and `correct`: the gland runs out of the scan, and is at least `volume_ml`."""
    of_image: str = ""
    """The fingerprint of the outlined image, if an export recorded it in the mask file."""
    drawn_on: tuple[tuple[str, int | None], ...] = ()
    """The picture that each plane outlines: a DICOM instance UID or "", and the frame's index.

    Planes with no index follow their image's frames in order.
    """
    plane_names: tuple[str, ...] = ()
    """For planes that each have a file of their own, its name without the ending."""
    stretched: bool = False
    """Whether the mask had no geometry and another size, and was stretched over a frame."""
    flip: bool | None = None
    """Whether a stretched mask is turned upside down. None until that has been decided."""
    flip_on_rf: bool | None = None
    """The value of `flip` on an RF frame, for a mask whose name follows a known data set."""
    dicom_origin: DicomOrigin | None = None

    @property
    def undecided(self) -> bool:
        """Whether the user must still say which segment, if any, is the gland."""
        return bool(self.segments) and not self.gland_segments

    @property
    def unconfirmed(self) -> bool:
        """Whether the user must still say which way up a stretched mask lies on its frame."""
        return self.stretched and self.flip is None

    @property
    def on_frames(self) -> bool:
        """Whether the mask's planes are pictures in time, not slices in space."""
        return len(self.drawn_on) == self.grid.size_xyz[2]

    @property
    def measurable(self) -> bool:
        """Whether the mask is three-dimensional and calibrated, so that it has a volume."""
        return self.grid.size_xyz[2] > 1 and not self.on_frames and bool(self.grid.spacing_mm)

    @cached_property
    def volume_ml(self) -> float | None:
        if self.undecided or not self.measurable:
            return None
        return self.grid.volume_ml(int(np.count_nonzero(self.inside_zyx)))

    def plane_area_mm2(self, index: int) -> float | None:
        """The area that the mask marks on one plane. None without a calibration."""
        if self.undecided or (spacing := self.grid.spacing_mm) is None:
            return None
        return int(np.count_nonzero(self.inside_zyx[index])) * spacing[0] * spacing[1]

    @property
    def area_mm2(self) -> float | list[float | None] | None:
        """A still's area, or a list of the areas on a cine's frames. None for a volume's mask."""
        count = self.grid.size_xyz[2]
        if count == 1:
            return self.plane_area_mm2(0)
        return list(map(self.plane_area_mm2, range(count))) if self.on_frames else None

    def in_time(self) -> Self:
        """This mask with its planes marked as a cine's frames, in order, and not as slices."""
        count = self.grid.size_xyz[2]
        return replace(self, drawn_on=(("", None),) * count if count > 1 else ())

    def of_segments(self, segments: Sequence[Segment]) -> Self:
        """This mask with the union of some of its segments as the gland."""
        assert self.labels is not None
        inside = np.zeros(self.grid.shape_zyx, bool)
        for segment in segments:
            inside |= self.labels[segment.layer] == segment.value
        return replace(self, inside_zyx=inside, gland_segments=tuple(segments))


def bounding_box(
    inside: NDArray[np.bool_], margins: Sequence[int] = (0, 0, 0)
) -> tuple[slice, ...] | None:
    """Return the smallest box round all true elements, grown by `margins`; None if all false."""
    box, rest = [], inside
    for length, margin in zip(inside.shape, margins, strict=False):
        hits = np.flatnonzero(rest.any(axis=tuple(range(1, rest.ndim))))
        if not hits.size:
            return None
        first, end = int(hits[0]), int(hits[-1]) + 1
        rest = np.asarray(rest[first:end].any(axis=0))  # The other axes need only its shadow.
        box.append(slice(max(first - margin, 0), min(end + margin, length)))
    return tuple(box)
