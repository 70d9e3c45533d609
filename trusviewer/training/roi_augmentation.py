"""The TRUSformer authors' augmentations, drawn afresh for each ROI."""

import numpy as np
import torch
from scipy import signal
from torch import Tensor
from torch.nn import functional as F

from trusviewer.inference.card import Signal
from trusviewer.inference.classify import prepare_rois
from trusviewer.jobs.typed_settings import CoreSettings
from trusviewer.training.batch_random import BatchRandom

_ENVELOPE_FILTER = signal.butter(3, 0.1)


def roi_augmentation(
    rois: Tensor,
    shape: tuple[int, int],
    settings: CoreSettings,
    draws: BatchRandom,
    kind: Signal = "rf",
) -> Tensor:
    """[n, rows, columns] to [n, 1, *shape], through inference's own `prepare_rois`.

    B-mode has no carrier to turn, and inverting it would make dark tissue bright.
    """
    if not settings.augment:
        return prepare_rois(rois, shape, kind)
    rows = rois.shape[1]
    if settings.phase_shift and kind == "rf":
        angle, length = draws.uniform(0, 2 * np.pi, 1, 1), 2 ** (rows - 1).bit_length()
        turned = torch.fft.rfft(rois.mT, length) * torch.polar(torch.ones_like(angle), angle)
        rois = torch.fft.irfft(turned)[..., :rows].mT
    if strength := settings.envelope_distortion:
        ripple = signal.lfilter(*_ENVELOPE_FILTER, draws.normal(rows))
        rois = rois * draws.tensor(1 + strength * ripple)[..., None]
    views = prepare_rois(rois, shape, kind)
    if settings.invert and kind == "rf":
        views = torch.where(draws.chance(0.5, 1, 1, 1), 1 - views, views)
    for axis in (2, 3) if settings.flips else ():
        views = torch.where(draws.chance(0.5, 1, 1, 1), views.flip(axis), views)
    return _cropped(views, settings.crop_area, draws) if settings.crop_area < 1 else views


def _cropped(views: Tensor, least_area: float, draws: BatchRandom) -> Tensor:
    """A random part of each view, of aspect 3/4 to 4/3, stretched back to its size."""
    area, aspect = draws.numbers(least_area, 1, 1), (4 / 3) ** draws.numbers(-1, 1, 1)
    sides = np.sqrt(area * np.hstack([aspect, 1 / aspect])).clip(max=1)
    centres = (1 - sides) * draws.numbers(-1, 1, 2)
    affine = np.dstack([sides[:, :, None] * np.eye(2), centres])
    points = F.affine_grid(draws.tensor(affine), list(views.shape), align_corners=False)
    return F.grid_sample(views, points, padding_mode="border", align_corners=False)
