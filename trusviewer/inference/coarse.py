"""Takes a volume to the coarse, normalised grid of a model, and its answer back."""

from dataclasses import dataclass
from itertools import cycle, product
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.inference.resize import interpolation_matrix, resize_matrix, resize_planes

MAX_FIELD_MM = 220
MIN_FIELD_MM = 15
CHECK_CALIBRATION = (
    "check the calibration, and enter the right voxel size (Image > Calibrate, or --spacing)"
)
CPU = torch.device("cpu")
Box = tuple[slice, ...]


def lengths(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def field_mm(volume: Volume, box: Box) -> NDArray[np.float64]:
    return np.multiply(lengths(box), volume.grid.require_spacing_mm()[::-1])


def field_in_words(volume: Volume, box: Box) -> str:
    return " x ".join(f"{length:.0f}" for length in field_mm(volume, box)[::-1]) + " mm"


def _unpadded(voxels_zyx: NDArray[Any]) -> Box | None:
    """Peel off each outer plane that holds one value, whatever that is, until none does."""
    limits, settled = [[0, length] for length in voxels_zyx.shape], 0
    for axis, end in cycle(product(range(3), (0, 1))):
        planes = np.moveaxis(voxels_zyx[tuple(slice(*pair) for pair in limits)], axis, 0)
        inward = enumerate(planes[::-1] if end else planes)
        blank = next((number for number, plane in inward if (plane != plane[0, 0]).any()), None)
        if blank is None:
            return None
        limits[axis][end] += -blank if end else blank
        if (settled := 1 if blank else settled + 1) == 6:
            break
    return tuple(slice(*pair) for pair in limits)


def imaged_box(volume: Volume) -> Box:
    """The part of a volume that is not blank padding, if that is the size of a TRUS sweep."""
    if (box := _unpadded(volume.voxels_zyx)) is None:
        raise NoGlandError("no gland found: the volume is blank")
    field = field_mm(volume, box)
    if not MIN_FIELD_MM <= min(field) <= max(field) <= MAX_FIELD_MM:
        raise NoGlandError(
            f"no gland found: the image spans {field_in_words(volume, box)}, and a TRUS volume "
            f"spans {MIN_FIELD_MM} to {MAX_FIELD_MM} mm on each axis; {CHECK_CALIBRATION}"
        )
    return box


@dataclass(frozen=True)
class CoarseGrid:
    """A box of a volume, divided into another number of voxels."""

    source_shape_zyx: tuple[int, ...]
    box_zyx: Box
    shape_zyx: tuple[int, ...]

    @classmethod
    def of(cls, volume: Volume, spacing_mm: float) -> Self:
        box = imaged_box(volume)
        shape = tuple(round(length / spacing_mm) for length in field_mm(volume, box))
        return cls(volume.voxels_zyx.shape, box, shape)

    def shrink(
        self, voxels_zyx: NDArray[Any], device: torch.device = CPU, progress: Progress = unwatched
    ) -> Tensor:
        # Whole slices need no copy before they go to the device, so they are cropped there.
        source, (depth, rows, columns) = voxels_zyx[self.box_zyx[0]], self.shape_zyx
        kind = np.uint8 if source.dtype in (np.uint8, np.bool_) else np.float32
        step, slabs = _slab_slices(device, source[0].size), []
        for start in range(0, len(source), step):
            progress(start / len(source))
            slab = torch.from_numpy(np.require(source[start : start + step], kind, ["C", "W"]))
            cropped = slab.to(device)[:, self.box_zyx[1], self.box_zyx[2]]
            slabs.append(resize_planes(cropped.float(), (rows, columns)))
        if depth == len(source):
            return torch.cat(slabs)
        return torch.tensordot(resize_matrix(len(source), depth, device), torch.cat(slabs), dims=1)

    def onto(self, values_zyx: Tensor, other: "CoarseGrid") -> Tensor:
        """Interpolate this grid's values at the voxels of another grid over the same volume."""
        for axis, (mine, theirs) in enumerate(zip(self.box_zyx, other.box_zyx, strict=True)):
            count, wanted = self.shape_zyx[axis], other.shape_zyx[axis]
            places = (
                theirs.start + (np.arange(wanted) + 0.5) * (theirs.stop - theirs.start) / wanted
            )
            indices = (places - mine.start) * count / (mine.stop - mine.start) - 0.5
            weights = interpolation_matrix(count, indices, values_zyx.device)
            # Contracting the first axis appends the new one, so the axes end in their own order.
            values_zyx = torch.tensordot(values_zyx, weights, dims=([0], [1]))
        return values_zyx

    def source_box(self, part: Box) -> Box:
        """The source's voxels under some of this grid's."""
        scales = np.divide(lengths(self.box_zyx), self.shape_zyx)
        return tuple(
            slice(
                side.start + int(span.start * scale),
                min(side.start + int(np.ceil(span.stop * scale)), side.stop),
            )
            for side, span, scale in zip(self.box_zyx, part, scales, strict=True)
        )

    def positive_part(self, logits_zyx: Tensor) -> NDArray[np.bool_]:
        """Where the interpolated logits are above 0, on the source's whole grid."""
        inside = np.zeros(self.source_shape_zyx, bool)
        if near := bounding_box((logits_zyx > 0).cpu().numpy(), (1, 1, 1)):
            deep, *across = box = self.source_box(near)
            step = 4 * _slab_slices(logits_zyx.device, inside[box][0].size)
            for start in range(deep.start, deep.stop, step):
                slab = (slice(start, min(start + step, deep.stop)), *across)
                fine = CoarseGrid(self.source_shape_zyx, slab, lengths(slab))
                inside[slab] = (self.onto(logits_zyx, fine) > 0).cpu().numpy()
        return inside


def _slab_slices(device: torch.device, slice_voxels: int) -> int:
    """How many slices are held as floats at a time, which bounds memory on large volumes."""
    return max((2**20 if device.type == "cpu" else 2**24) // slice_voxels, 1)


def normalise(image: Tensor) -> Tensor:
    """Map the darkest 2% to 0 and the 99.5th percentile to 1, whatever the number type or gain."""
    step = int((image.numel() / 400_000) ** (1 / 3)) + 1
    black, white = np.percentile(image[::step, ::step, ::step].cpu().numpy(), [2, 99.5]).tolist()
    return ((image - black) / ((white - black) or 1)).clamp(0, 1.5)
