"""Outlines a frame or a cine in another process, a few frames at a time. Use the model thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from trusviewer.child import Caller
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Patch, frame_patches
from trusviewer.domain.progress import Progress
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.base import Stored
from trusviewer.inference.tasks.frame import FRAME, empty_mask, stored_outline
from trusviewer.session.loading.images import Outline

FRAMES_A_CALL = 8


def outline_in_parts(
    frame: Frame,
    model: Model,
    device_setting: str,
    call: Caller[Any],
    progress: Progress,
    so_far: Callable[[Outline], object],
) -> tuple[Outline, Stored, str]:
    """Return the outline, its stored form and the device used. `so_far` gets it as it grows.

    A cine is never decoded whole. Each frame's plane is written once, before it is announced.
    """
    mask, count = empty_mask(frame, model.card.credit), len(frame.pixels)
    outline, device = Outline(mask, None, None, f"By {mask.made_by}"), device_setting
    for first in range(0, count, FRAMES_A_CALL):
        if first:
            so_far(outline)
        times = range(first, min(first + FRAMES_A_CALL, count))
        part = replace(frame, pixels=np.stack([frame.pixels[time] for time in times]), needle=None)
        found, device = call(
            partial(_outlined, part, model, device_setting),
            partial(_progress_within, progress, times, count),
        )
        patches = {first + offset: patch for offset, patch in found.items()}
        for time, patch in patches.items():
            patch.apply(mask.inside_zyx[time : time + 1])
        outline = replace(outline, frame_patches={**outline.frame_patches, **patches})
    return outline, stored_outline(outline.frame_patches, mask.made_by), device


def _progress_within(progress: Progress, times: range, count: int, fraction: float) -> None:
    progress((times.start + fraction * len(times)) / count)


def _outlined(
    frame: Frame, model: Model, setting: str, progress: Progress
) -> tuple[dict[int, Patch], str]:
    """Runs where torch is. The planes go back packed, which is a hundredth of their size."""
    from trusviewer.inference.device import choose_device

    device = choose_device(setting)
    return frame_patches(FRAME.run(frame, model, device, progress).inside_zyx), str(device)
