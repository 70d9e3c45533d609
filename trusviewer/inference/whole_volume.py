"""Runs a whole-volume model, which also finds which way up the volume lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Volume
from trusviewer.inference.card import VolumeCard
from trusviewer.inference.coarse import CoarseGrid, normalise
from trusviewer.inference.model import Model
from trusviewer.inference.plausibility import check_scan_size, check_slices
from trusviewer.inference.weights import load_network
from trusviewer.nets.volume_unet import POSES, SIZE_MULTIPLE, Pose, VolumeUNet

MIRRORS: tuple[tuple[int, ...], ...] = ((), (-3,), (-1,), (-3, -1))
"""An upright volume may still be mirrored left to right or base to apex; all four are averaged."""
_CLEAR_MARGIN = 4.0
"""In logits, between a pose and its crosswise twin."""


@dataclass(frozen=True)
class Prediction:
    grid: CoarseGrid
    logits_zyx: Tensor
    probability_zyx: Tensor
    """The mean over several opinions, so it falls toward a half where they differ."""


@dataclass(frozen=True)
class Overview:
    """A volume as a whole-volume model sees it."""

    card: VolumeCard
    network: VolumeUNet
    grid: CoarseGrid
    image_zyx: Tensor
    pose_logits: Tensor

    @classmethod
    @torch.no_grad()
    def of(
        cls, volume: Volume, model: Model, device: torch.device, progress: Progress = unwatched
    ) -> Self:
        if volume.modality not in ("", "US", "OT"):
            raise NoGlandError(f"no gland found: this is {volume.modality}, not ultrasound")
        card = cast(VolumeCard, model.card)
        grid = CoarseGrid.of(volume, card.spacing_mm)
        check_scan_size(volume, grid.box_zyx)
        check_slices(volume, grid.box_zyx)
        image = normalise(grid.shrink(volume.voxels_zyx, device, progress))
        # Anatomy is still like itself two coarse voxels away; noise is not.
        if not torch.corrcoef(torch.stack([image[2:].flatten(), image[:-2].flatten()]))[0, 1] > 0.3:
            raise NoGlandError("no gland found: the volume holds only noise")
        network = cast(VolumeUNet, load_network(model, device))
        cube = F.pad(image, centring([network.cube - size for size in image.shape]))
        # Mirroring all three axes leaves each pose as upright as its twin of reversed depth.
        both = network.pose_logits(
            torch.stack([cube, cube.flip(0, 1, 2)])[:, None].to(_like(network))
        )
        return cls(
            card, network, grid, image, (both[0] + both[1].view(-1, 2).flip(1).flatten()).cpu() / 2
        )

    @property
    def pose(self) -> Pose:
        return POSES[int(self.pose_logits.argmax())]

    @property
    def probe_margin(self) -> float:
        """How far the best pose leads every pose that puts the probe on another side."""
        rivals = [pose not in (self.pose, self.pose.crosswise) for pose in POSES]
        return float(self.pose_logits.max() - self.pose_logits[rivals].max())

    def slicing_pose(self, volume: Volume) -> Pose:
        """The pose whose slices are axial.

        The user's word overrides the model. An end-fire cone looks much the same across as along,
        so the header may settle that one doubt.
        """
        if volume.named_axes and (named := stated_pose(volume.named_axes)):
            return named
        twin = self.pose.crosswise
        unsure = self.pose_logits.max() - self.pose_logits[POSES.index(twin)] < _CLEAR_MARGIN
        return twin if unsure and stated_pose(volume.orientation) == twin else self.pose

    def predict(self, progress: Progress = unwatched, margins: Sequence[int] = ()) -> Prediction:
        """`margins` continues the image by reflection. It is a padding list of torch's."""
        if self.probe_margin < self.card.least_probe_margin:
            raise NoGlandError("no gland found: the volume does not look like a TRUS sweep")
        image = F.pad(self.image_zyx[None], margins, "reflect")[0] if margins else self.image_zyx
        logits = self.pose.undo(mirrored_logits(self.network, self.pose.turn(image), progress))
        logits = F.pad(logits, [-side for side in margins])
        return Prediction(self.grid, logits.mean(dim=0), logits.sigmoid().mean(dim=0))


def stated_pose(orientation: Orientation) -> Pose | None:
    """The pose that the patient's axes imply, if the back and one more axis are placed."""
    if not orientation.planes_known or not set("AP") & set(orientation.letters):
        return None
    across, (depth, backwards), along = orientation.arrangement()
    return Pose((2 - along[0], 2 - depth, 2 - across[0]), backwards)


@torch.no_grad()
def mirrored_logits(network: VolumeUNet, upright: Tensor, progress: Progress = unwatched) -> Tensor:
    """[mirror, D, H, W] logits for one upright image, each mirrored back."""
    padding = centring([max(network.cube - size, -size % SIZE_MULTIPLE) for size in upright.shape])
    views = torch.stack([F.pad(upright.flip(mirror), padding) for mirror in MIRRORS])
    batches, outputs = views[:, None].split(len(views) if views.is_cuda else 1), []
    for number, batch in enumerate(batches):
        progress(number / len(batches))
        outputs.append(network.gland_logits(network(batch.to(_like(network)))))
    logits = F.pad(torch.cat(outputs)[:, 0], [-side for side in padding])
    return torch.stack([each.flip(mirror) for each, mirror in zip(logits, MIRRORS, strict=True)])


def _like(network: VolumeUNet) -> Tensor:
    return network.head.weight


def centring(spare: list[int]) -> list[int]:
    """torch's padding list that adds (or, if negative, removes) these lengths evenly."""
    return [side for total in spare[::-1] for side in (total // 2, total - total // 2)]
