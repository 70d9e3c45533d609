"""Random training views for a whole-volume model."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional as F

from trusviewer.jobs.typed_settings import VolumeSettings
from trusviewer.nets.volume_unet import NO_POSE, POSES
from trusviewer.simulate.fields import smooth_noise
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.glands import WHITE, GlandExample

_CROSSWISE = POSES.index(POSES[0].crosswise)
_TRIM_CHANCES = (0.6, 0.15, 0.15)
"""The chance that the field of view is trimmed along the probe, toward it, and across."""
_CUT_CHANCE = 0.1
"""The chance that it is cut through the gland, at either end or either side."""


class Views(NamedTuple):
    images: Tensor
    truth: Tensor
    poses: Tensor | None = None
    """Which pose makes each whole volume upright."""


def volume_augmentation(
    size: int, settings: VolumeSettings, examples: list[GlandExample], draws: BatchRandom
) -> Views:
    """Cubes that are mirrored, warped and regraded, but still have the probe below."""
    pairs, poses = [], []
    for example, rng in zip(draws.choice(examples), draws.generators(), strict=True):
        if rng.random() < settings.no_gland_share:
            pair, pose = _no_gland(example, size, rng), NO_POSE
        elif rng.random() < settings.crosswise_share:  # An end-fire cone may be posed so.
            pair, pose = _off_centre(example, rng).swapaxes(1, 3), _CROSSWISE
        else:
            pair, pose = _off_centre(example, rng), 0
        pairs.append(pair)
        poses.append(pose)
    shapes = np.array([pair.shape[1:] for pair in pairs])
    packed = np.zeros((len(pairs), 2, *shapes.max(axis=0)), np.uint8)
    for room, pair, (depth, rows, columns) in zip(packed, pairs, shapes, strict=True):
        room[:, :depth, :rows, :columns] = pair
    points = _sample_points(shapes[:, ::-1], size, draws)
    sampled = F.grid_sample(draws.tensor(packed).float(), points, align_corners=False)
    images = regraded(sampled[:, :1] / WHITE, draws).clamp(0, 1.5)
    return Views(images, (sampled[:, 1:] / 255).clamp(0, 1), draws.tensor(np.array(poses)))


def _sample_points(shapes_xyz: NDArray[np.int64], size: int, draws: BatchRandom) -> Tensor:
    """Where each cube's voxels lie in the packed batch, whose volumes share their first corner."""
    mirrors = np.where((draws.numbers(0, 1, 3) < 0.5) & [True, False, True], -1, 1)
    scales = mirrors * draws.numbers(0.88, 1.14, 1) * draws.numbers(0.92, 1.08, 3)
    # Half the views keep the sweep's edges straight and square to the grid, as a scanner does.
    bent = draws.numbers(0, 1, 1) < 0.5
    linear = Rotation.from_rotvec(0.1 * draws.normal(3) * bent).as_matrix() * scales[:, None]
    centres = shapes_xyz + draws.numbers(-1, 1, 3) * (abs(shapes_xyz - size) + 8)
    room = shapes_xyz.max(axis=0)
    affine = draws.tensor(np.dstack([linear * size / room[:, None], centres / room - 1]))
    points = F.affine_grid(affine, [len(affine), 1, size, size, size], align_corners=False)
    knots = draws.normal(3, 5, 5, 5) * (0.04 * size * bent / room)[..., None, None, None]
    return points + F.interpolate(draws.tensor(knots), size, mode="trilinear").movedim(1, -1)


def regraded(images: Tensor, draws: BatchRandom) -> Tensor:
    """[batch, 1, D, H, W] as another scanner might show it: sharpness, grey map, shade, noise."""

    def u(low: float, high: float) -> Tensor:
        return draws.uniform(low, high, 1, 1, 1, 1)

    imaged, blurred = images > 0, images
    for axis in (-2, -1):
        blurred = (blurred.roll(1, axis) + 2 * blurred + blurred.roll(-1, axis)) / 4
    images = (images + u(-0.6, 1.4) * (images - blurred)).clamp(min=0)
    knots = draws.tensor(draws.normal(1, max(images.shape[2] // 10, 1), 6, 6))
    shade = F.interpolate(knots, images.shape[2:], mode="trilinear")
    images = images ** u(0.7, 1.4) * u(0.8, 1.25) * (1 + u(0, 0.2) * shade)
    floor = u(-0.18, 0.08).clamp(min=0)
    return images + imaged * (floor + u(0, 0.035) * torch.randn_like(images))


def _off_centre(example: GlandExample, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Trim the field of view, so that its middle does not give the gland away."""
    kept = [slice(None)] * 4
    for axis, (side, chance) in enumerate(zip(example.gland_box, _TRIM_CHANCES, strict=True), 1):
        if rng.random() < chance:
            length, reach = example.pixels.shape[axis], rng.random() ** 0.5
            start, stop = round(reach * side.start), length - round(reach * (length - side.stop))
            kept[axis] = slice(start, None) if rng.random() < 0.5 else slice(stop)
    if rng.random() < _CUT_CHANCE:
        axis = int(rng.choice([1, 3, 3]))
        side = example.gland_box[axis - 1]
        lost = int(rng.uniform(0.1, 0.55) * (side.stop - side.start))
        kept[axis] = (
            slice(side.start + lost, None) if rng.random() < 0.5 else slice(side.stop - lost)
        )
    return example.pixels[tuple(kept)]


def _no_gland(example: GlandExample, size: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Texture, or flat organs as CT and MRI show them, in a box or a sweep. The mask is empty."""
    swept = example.pixels[0] > 2 if rng.random() < 0.25 else None
    shape = rng.integers(size // 2, size + 1, 3).tolist() if swept is None else swept.shape
    image = np.zeros(shape, np.float32)
    for grain in np.exp(rng.uniform(-0.5, 3.3, 3)):
        field = smooth_noise(rng, shape, [grain] * 3)
        image += rng.random() ** 2 * (2 * (field > rng.normal()) if rng.random() < 0.4 else field)
    black, white = np.percentile(image[::2, ::2, ::2], [rng.uniform(2, 50), 99.5])
    grey = WHITE * ((image - black) / (white - black + 1e-6)).clip(0, 1.5)
    return np.stack([grey if swept is None else grey * swept, np.zeros(shape)]).astype(np.uint8)
