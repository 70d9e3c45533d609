"""The peers of the model benchmarks: each method as plain float32 PyTorch and SciPy."""

from pathlib import Path
from typing import Any, cast

import nibabel
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch.nn import functional as F

from trusviewer.domain.frame import Frame
from trusviewer.inference.bags import needle_bag
from trusviewer.inference.classify import judged, prepare_rois
from trusviewer.inference.cleaning import largest_part
from trusviewer.inference.coarse import normalise
from trusviewer.nets.core import CoreNetwork
from trusviewer.nets.gland import GlandNetwork

_ROWS, _COLUMNS, _BATCH = 128, 160, 8


@torch.no_grad()
def segment_array(
    network: GlandNetwork, voxels_zyx: NDArray[Any], spacing_xyz: tuple[float, ...]
) -> NDArray[np.bool_]:
    """Every slice, then the largest part and a 7 x 7 x 7 median. The volume must be upright."""
    device, (_, height, width) = next(network.parameters()).device, voxels_zyx.shape
    field = np.array([height * spacing_xyz[1], width * spacing_xyz[0]])
    rows, columns = np.rint(field / max(field / (_ROWS, _COLUMNS))).astype(int).tolist()
    top, left = (_ROWS - rows) // 2, (_COLUMNS - columns) // 2
    slices = torch.from_numpy(voxels_zyx).to(device).float()[:, None]
    small = F.interpolate(slices, (rows, columns), mode="bilinear", antialias=True)[:, 0]
    stack = F.pad(
        normalise(small).clamp(max=1), (left, _COLUMNS - columns - left, top, _ROWS - rows - top)
    )
    near = (torch.arange(len(stack))[:, None] + torch.arange(-1, 2)).clamp(0, len(stack) - 1)
    labels = torch.cat([network(stack[some]).argmax(dim=1) for some in near.split(_BATCH)])
    cleaned = ndimage.median_filter(largest_part(labels.cpu().numpy() > 0).astype(np.uint8), 7)
    kept = torch.from_numpy(cleaned[:, None, top : top + rows, left : left + columns]).to(device)
    return (F.interpolate(kept.float(), (height, width), mode="bilinear")[:, 0] > 0.5).cpu().numpy()


def segment_file(network: GlandNetwork, source: Path, target: Path) -> None:
    image = cast(nibabel.Nifti1Image, nibabel.load(source))
    inside = segment_array(network, np.asarray(image.dataobj).T, image.header.get_zooms())
    nibabel.save(nibabel.Nifti1Image(inside.T.astype(np.uint8), image.affine), target)


def score_core(network: CoreNetwork, frame: Frame) -> float:
    """All ROIs in one batch, then both relevancy maps."""
    device, bag = next(network.parameters()).device, needle_bag(frame, 0.6)
    rois = torch.from_numpy(bag.grid.cut(frame.pixels[0], bag.positions)).to(device)
    with torch.no_grad():
        features = network.backbone(prepare_rois(rois, (256, 256)))
    positions = torch.from_numpy(bag.positions).to(device)
    logs, *_ = (each.cpu() for each in judged(network, features, positions))
    return float(logs[1].exp())
