"""Post-processing: from a network's logits to one smooth body. Each returns logits again."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from trusviewer.domain.volume import bounding_box

MEDIAN_PIXELS = 7
_MEDIAN_DEPTH_MM = 1.75
"""The authors' seven slices of 0.25 mm."""


def largest_part(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The largest face-connected part. Empty stays empty."""
    parts, count = ndimage.label(inside)
    return parts == 1 + np.bincount(parts.ravel())[1:].argmax() if count > 1 else inside


def smoothed(logits: Tensor) -> Tensor:
    """Smooth the logits; then keep only their largest part, without holes."""
    smooth = ndimage.gaussian_filter(logits.cpu().numpy(), 0.5)
    if box := bounding_box(smooth > 0, (1, 1, 1)):
        body = ndimage.binary_fill_holes(largest_part(smooth[box] > 0))
        smooth[box] = np.where(body, abs(smooth[box]), -abs(smooth[box]))
    return torch.from_numpy(smooth).to(logits.device)


def median_window(slice_mm: float) -> tuple[int, int, int]:
    return min(int(_MEDIAN_DEPTH_MM / slice_mm) | 1, MEDIAN_PIXELS), MEDIAN_PIXELS, MEDIAN_PIXELS


def median_filtered(stack_logits: Tensor, slice_mm: float) -> Tensor:
    """The authors' clean-up: the largest part, a median filter, and the largest part again."""
    inside = (stack_logits > 0).cpu().numpy()
    window = median_window(slice_mm)
    if box := bounding_box(inside, window):
        # The median of 0s and 1s is whether their mean is over a half, which is far quicker.
        share = ndimage.uniform_filter(largest_part(inside[box]).astype(np.float32), window)
        inside[box] = largest_part(share > 0.5)
    return torch.from_numpy(inside).to(stack_logits) - 0.5
