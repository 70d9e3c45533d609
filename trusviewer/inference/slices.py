"""Takes a volume to the stack of axial slices that CoordDR-UNet and its baselines read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional as F

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.inference.card import SliceCard
from trusviewer.inference.coarse import CPU, Box, CoarseGrid, field_mm, lengths, normalise
from trusviewer.inference.device import batch_size
from trusviewer.inference.resize import interpolation_matrix
from trusviewer.inference.whole_volume import centring
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.volume_unet import Pose

REFINING_MARGIN_MM = 10.0
_ANSWER_EVERY_MM = 1.0
"""Between thinner slices the answer is interpolated."""
_SCOUT_EVERY = 4
_MAX_STACK_PIXELS = 2**28


def grown(box: Box, limit: Box, volume: Volume, margins_mm: ArrayLike = REFINING_MARGIN_MM) -> Box:
    """Widen a box within limits. The margins are one number, or [axis, low or high side]."""
    steps_mm = np.array(volume.grid.require_spacing_mm()[::-1])[:, None]
    margins = np.rint(np.broadcast_to(margins_mm, (3, 2)) / steps_mm).astype(int).tolist()
    return tuple(
        slice(max(side.start - low, edge.start), min(side.stop + high, edge.stop))
        for side, edge, (low, high) in zip(box, limit, margins, strict=True)
    )


@dataclass(frozen=True)
class Slicing:
    """Cuts a volume into a [slice, row, column] stack, with the probe below the last row."""

    card: SliceCard
    grid: CoarseGrid
    pose: Pose
    slice_mm: float

    @classmethod
    def of(cls, volume: Volume, card: SliceCard, pose: Pose, box: Box) -> Self:
        recipe, size = card.preparation, volume.voxels_zyx.shape
        if recipe.style == "authors":
            box = tuple(slice(0, length) for length in size)
        along, *plane = field_mm(volume, box)[list(pose.order)]
        count = round(along / recipe.slice_mm) if recipe.slice_mm else lengths(box)[pose.order[0]]
        count = recipe.depth if card.sizes.dimensions == 3 else max(count, 1)
        if count * recipe.rows * recipe.columns > _MAX_STACK_PIXELS:
            raise TrusError(
                f"{card.name} would cut this volume into {count:,} slices of {recipe.rows} x "
                f"{recipe.columns}; the limit is {_MAX_STACK_PIXELS:,} pixels in all"
            )
        shape = np.array([recipe.rows, recipe.columns])
        if recipe.style == "paper":
            shape = np.rint(plane / max(plane / shape)).clip(1)
        upright = [count, *map(int, shape)]
        shape_zyx = tuple(upright[pose.order.index(axis)] for axis in range(3))
        return cls(card, CoarseGrid(size, box, shape_zyx), pose, along / count)

    @property
    def _padding(self) -> list[int]:
        recipe, (_, rows, columns) = self.card.preparation, self.pose.order
        shape = self.grid.shape_zyx
        return centring([recipe.rows - shape[rows], recipe.columns - shape[columns]])

    def _resampled(self, voxels_zyx: NDArray[Any], device: torch.device) -> Tensor:
        if self.card.preparation.style == "paper":
            return self.pose.turn(self.grid.shrink(voxels_zyx, device))
        upright = voxels_zyx.transpose(self.pose.order)[:, :: -1 if self.pose.reversed_depth else 1]
        for axis, source in enumerate(self.pose.order):
            count = self.grid.shape_zyx[source]
            picks = np.arange(count) * upright.shape[axis] // count
            upright = (
                upright[(slice(None),) * axis + (picks,)]
                if count != upright.shape[axis]
                else upright
            )
        return torch.from_numpy(upright.astype(np.float32, order="C"))

    def image(self, volume: Volume, device: torch.device = CPU) -> Tensor:
        """The stack as 8-bit pictures on the CPU, before any equalising."""
        stack = self._resampled(volume.voxels_zyx, device)
        if self.card.preparation.style == "paper":
            stack = 255 * normalise(stack).clamp_(max=1)
        elif volume.voxels_zyx.dtype != np.uint8:
            stack = 255 * (stack - stack.min()) / (stack.max() - stack.min()).clamp(min=1e-20)
        return F.pad(stack.round_().byte(), self._padding).cpu().contiguous()

    def share(self, inside_zyx: NDArray[np.bool_]) -> Tensor:
        """How much of each of the stack's pixels a mask covers."""
        return F.pad(self._resampled(inside_zyx, CPU), self._padding)

    def back(self, stack: Tensor) -> Tensor:
        """A stack's values on `grid`, in the file's order."""
        return self.pose.undo(F.pad(stack, [-side for side in self._padding]))


def network_input(stack: NDArray[np.uint8], index: int, card: SliceCard) -> NDArray[np.uint8]:
    """One slice with its neighbours, or for a 3D network all slices. The end slices repeat."""
    reach, recipe = card.sizes.slices // 2, card.preparation
    near = np.arange(index - reach, index + reach + 1).clip(0, len(stack) - 1)
    pictures = np.asarray(stack if card.sizes.dimensions == 3 else stack[near])
    if not recipe.clahe:
        return pictures
    import cv2

    equalise = cv2.createCLAHE(clipLimit=1.0, tileGridSize=(4, 4)).apply
    if recipe.style == "paper" or len(pictures) != 3:
        return np.stack([equalise(picture) for picture in pictures], dtype=np.uint8)
    lab = cv2.cvtColor(np.dstack(list(pictures)), cv2.COLOR_RGB2LAB)
    lab[..., 0] = equalise(np.ascontiguousarray(lab[..., 0]))
    return np.asarray(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), np.uint8).transpose(2, 0, 1)


@torch.no_grad()
def stack_logits(
    network: GlandNetwork,
    card: SliceCard,
    stack: NDArray[np.uint8],
    slice_mm: float,
    progress: Progress = unwatched,
) -> Tensor:
    """Gland logits for a whole stack. A sparse first pass shows which slices need a closer look."""
    like = next(network.parameters())

    def run(indices: list[int]) -> Tensor:
        pictures = np.stack([network_input(stack, index, card) for index in indices])
        batch = (torch.from_numpy(pictures).to(like.device) / 255).to(like)
        solid = card.sizes.dimensions == 3
        return network.gland_logits(network(batch[:, None] if solid else batch))[:, 0]

    if card.sizes.dimensions == 3:
        return run([0])[0]
    # A slice's features are at full resolution, so it takes the room of four times its pixels.
    size = batch_size(like.device, 4 * stack[0].size)
    size = min(size, torch.get_num_threads()) if like.is_cpu else size
    stride = max(int(_ANSWER_EVERY_MM / slice_mm), 1)
    wanted = sorted({*range(0, len(stack), stride), len(stack) - 1})
    answers: dict[int, Tensor] = {}

    def answer(indices: list[int]) -> None:
        for start in range(0, len(indices), size):
            progress(len(answers) / len(wanted))
            answers.update(zip(some := indices[start : start + size], run(some), strict=True))

    scouts = sorted({*wanted[::_SCOUT_EVERY], wanted[-1]})
    answer(scouts)
    hit = bounding_box(torch.stack([answers[n].max() > 0 for n in scouts]).cpu().numpy(), (1,))
    near = scouts[hit[0]] if hit else scouts
    answer([index for index in wanted if near[0] < index < near[-1] and index not in answers])
    done = sorted(answers)
    places = np.interp(np.arange(len(stack)), done, np.arange(len(done)))
    weights = interpolation_matrix(len(done), places, like.device)
    return torch.tensordot(weights, torch.stack([answers[index] for index in done]), dims=1)
