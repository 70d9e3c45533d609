"""Takes a volume to the coarse, normalised grid of a whole-volume model, and its answer back."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.inference.resize import resize_matrix, resize_planes

MAX_FIELD_MM = 220
MIN_FIELD_MM = 15
_SLAB = 16
"""Slices converted to float at a time, which bounds memory on large volumes."""


@dataclass(frozen=True)
class CoarseGrid:
    """The imaged part of a volume (without blank padding), at about a model's voxel size."""

    source_shape_zyx: tuple[int, ...]
    box_zyx: tuple[slice, ...]
    shape_zyx: tuple[int, ...]

    @classmethod
    def of(cls, volume: Volume, spacing_mm: float) -> Self:
        voxels, spacing_zyx = volume.voxels_zyx, volume.grid.require_spacing_mm()[::-1]
        box = bounding_box(voxels > voxels.min())
        if box is None:
            raise NoGlandError("no gland found: the volume is blank")
        field_mm = [(s.stop - s.start) * step for s, step in zip(box, spacing_zyx, strict=True)]
        if not MIN_FIELD_MM <= min(field_mm) <= max(field_mm) <= MAX_FIELD_MM:
            field = " x ".join(f"{length:.0f}" for length in field_mm[::-1])
            raise NoGlandError(
                f"no gland found: the image spans {field} mm, and a TRUS volume spans "
                f"{MIN_FIELD_MM} to {MAX_FIELD_MM} mm on each axis"
            )
        return cls(voxels.shape, box, tuple(round(length / spacing_mm) for length in field_mm))

    def shrink(self, voxels_zyx: NDArray[Any], progress: Progress = unwatched) -> Tensor:
        source, (depth, rows, columns) = voxels_zyx[self.box_zyx], self.shape_zyx
        slabs = []
        for start in range(0, len(source), _SLAB):
            progress(start / len(source))
            slab = torch.from_numpy(source[start : start + _SLAB].astype(np.float32, order="C"))
            slabs.append(resize_planes(slab, (rows, columns)))
        return torch.tensordot(resize_matrix(len(source), depth), torch.cat(slabs), dims=1)

    def positive_part(self, logits_zyx: Tensor) -> NDArray[np.bool_]:
        """Where the interpolated logits are above 0, on the source's whole grid."""
        inside = np.zeros(self.source_shape_zyx, bool)
        target = inside[self.box_zyx]
        deep = torch.tensordot(resize_matrix(len(logits_zyx), len(target)), logits_zyx, dims=1)
        for start in range(0, len(target), _SLAB):
            slab = deep[start : start + _SLAB]
            if slab.max() > 0:
                target[start : start + _SLAB] = (resize_planes(slab, target.shape[1:]) > 0).numpy()
        return inside


def normalise(image: Tensor) -> Tensor:
    """Map the darkest 2% to 0 and the 99.5th percentile to 1, whatever the number type or gain."""
    black, white = np.percentile(image.numpy(), [2, 99.5]).tolist()
    return ((image - black) / ((white - black) or 1)).clamp(0, 1.5)
