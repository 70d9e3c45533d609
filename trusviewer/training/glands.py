"""Volumes with gland masks, on the coarse grid that inference uses."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional as F

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.inference.coarse import CoarseGrid, normalise
from trusviewer.simulate.fields import smooth_noise
from trusviewer.training.dataset import Example, digest_of

LAYOUT = "volumes in images/, with masks of the same names in masks/"
_TRIM_CHANCES = (0.65, 0.15, 0.15)
"""Along the probe, toward it, and across."""


@dataclass(frozen=True, eq=False)
class GlandExample(Example):
    image_and_mask: Tensor
    """[2, D, H, W], upright, in half precision. The mask is each voxel's share of gland."""


def load_gland(entry: Entry, spacing_mm: float) -> GlandExample | None:
    volume = read(entry.source) if entry.source and not entry.core else None
    if not isinstance(volume, Volume):
        return None
    if entry.outline is None:
        raise TrusError("it has no mask of the same name in masks/")
    mask = read_outline(entry.outline, volume)
    coarse = CoarseGrid.of(volume, spacing_mm)
    pair = torch.stack(
        [normalise(coarse.shrink(volume.voxels_zyx)), coarse.shrink(mask.inside_zyx)]
    )
    # Upright is S, P, L order. With no known orientation, the file's own order is taken for it.
    places = volume.orientation.arrangement()[::-1]
    pair = pair.permute(0, *(3 - axis for axis, _ in places)).flip([2] * places[1][1])
    digest = digest_of([pair.half().numpy().tobytes()])
    return GlandExample(entry.patient or entry.name, volume.simulated, digest, pair.half())


def random_view(example: GlandExample, size: int, rng: np.random.Generator) -> Tensor:
    """A [2, size, size, size] cube that is still upright, but mirrored, warped and regraded."""
    u = rng.uniform
    pair = _off_centre(example.image_and_mask, rng).float()
    shape_xyz = np.array(pair.shape[:0:-1])
    mirror = np.diag([rng.choice([-1, 1]), 1, rng.choice([-1, 1])])
    # Half the views keep the sweep's edges square to the grid, as a scanner's export does.
    tilt = Rotation.from_rotvec(rng.normal(0, 0.1, 3) * (rng.random() < 0.5)).as_matrix()
    linear = tilt @ mirror * u(0.88, 1.14) * u(0.92, 1.08, 3) * size / shape_xyz[:, None]
    shift = u(-1, 1, 3) * (abs(shape_xyz - size) + 8) / shape_xyz
    affine = torch.tensor(np.c_[linear, shift], dtype=torch.float32)[None]
    points = F.affine_grid(affine, [1, 2, size, size, size], align_corners=False)
    image, mask = F.grid_sample(pair[None], points, align_corners=False)[0]

    shading = torch.from_numpy(smooth_noise(rng, image.shape, u(8, 30, 3).tolist()))
    image = image ** u(0.7, 1.4) * u(0.8, 1.25) * (1 + u(0, 0.15) * shading)
    image += (image > 0) * (
        u(0, 0.08) * (rng.random() < 0.3) + u(0, 0.03) * torch.randn_like(image)
    )
    return torch.stack([image.clamp(0, 1.5), mask])


def _off_centre(pair: Tensor, rng: np.random.Generator) -> Tensor:
    """Trim the field of view, up to the gland, so that its middle does not give the gland away."""
    gland = bounding_box((pair[1] > 0.5).numpy())
    for axis, (side, chance) in enumerate(zip(gland or (), _TRIM_CHANCES, strict=False), start=1):
        if rng.random() < chance:
            length, reach = pair.shape[axis], rng.random() ** 0.5
            if rng.random() < 0.5:
                start = round(reach * side.start)
                pair = pair.narrow(axis, start, length - start)
            else:
                pair = pair.narrow(axis, 0, length - round(reach * (length - side.stop)))
    return pair


def no_gland_view(size: int, rng: np.random.Generator) -> Tensor:
    """A box of random texture with an empty mask, which teaches that there may be no gland."""
    shape = rng.integers(size // 2, size + 1, 3).tolist()
    grains = np.exp(rng.uniform(-0.5, 3, 3))
    texture = sum(rng.random() ** 2 * smooth_noise(rng, shape, [grain] * 3) for grain in grains)
    image = normalise(torch.as_tensor(texture).clamp(min=rng.uniform(-3, 0)))
    padding = [side for n in shape[::-1] for side in ((size - n) // 2, (size - n + 1) // 2)]
    return F.pad(torch.stack([image, torch.zeros_like(image)]), padding)
