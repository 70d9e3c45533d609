"""The peers of the model benchmarks: each method as plain float32 PyTorch and SciPy."""

from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor, nn

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.inference.bags import needle_bag
from trusviewer.inference.card import SliceCard
from trusviewer.inference.classify import judged, prepare_rois
from trusviewer.inference.cleaning import largest_part, median_window
from trusviewer.inference.coarse import imaged_box
from trusviewer.inference.model import Model
from trusviewer.inference.slices import Slicing
from trusviewer.nets.coorddr import CoordinateAttention
from trusviewer.nets.core import CoreNetwork
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.volume_unet import POSES

M = TypeVar("M", bound=nn.Module)
_BATCH = 8


@torch.no_grad()
def segment_array(network: GlandNetwork, model: Model, volume: Volume) -> NDArray[np.bool_]:
    """Every slice of an upright volume, then the largest part and a median.

    The resizing either way is the product's, so that the masks differ by its shortcuts alone.
    """
    device, card = next(network.parameters()).device, cast(SliceCard, model.card)
    slicing = Slicing.of(volume, card, POSES[0], imaged_box(volume))
    stack = slicing.image(volume, device).to(device) / 255
    near = (torch.arange(len(stack))[:, None] + torch.arange(-1, 2)).clamp(0, len(stack) - 1)
    labels = torch.cat([network(stack[some]).argmax(dim=1) for some in near.split(_BATCH)])
    body = largest_part(labels.cpu().numpy() > 0).astype(np.uint8)
    cleaned = ndimage.median_filter(body, median_window(slicing.slice_mm))
    return slicing.grid.positive_part(
        slicing.back(torch.from_numpy(cleaned - 0.5).float().to(device))
    )


def segment_file(network: GlandNetwork, model: Model, source: Path, target: Path) -> None:
    volume = cast(Volume, read(source))
    write(target, Mask(segment_array(network, model, volume), volume.grid))


def score_core(network: CoreNetwork, frame: Frame) -> float:
    """All ROIs in one batch, then both relevancy maps."""
    device, bag = next(network.parameters()).device, needle_bag(frame, 0.6)
    rois = torch.from_numpy(bag.grid.cut(frame.pixels[0], bag.positions)).to(device)
    with torch.no_grad():
        features = network.backbone(prepare_rois(rois, (256, 256)))
    positions = torch.from_numpy(bag.positions).to(device)
    logs, *_ = (each.cpu() for each in judged(network, features, positions))
    return float(logs[1].exp())


class _MeanAttention(nn.Module):
    """Coordinate attention as it is usually written."""

    def __init__(self, ours: CoordinateAttention) -> None:
        super().__init__()
        self.ours = ours

    def forward(self, x: Tensor) -> Tensor:
        return self.ours.gated(x, [x.mean(3, keepdim=True), x.mean(2, keepdim=True)])


def textbook(network: M) -> M:
    """Put the usual coordinate attention in place of TRUS Viewer's faster one."""
    for name, layer in network.named_children():
        if isinstance(layer, CoordinateAttention):
            setattr(network, name, _MeanAttention(layer))
        else:
            textbook(layer)
    return network
