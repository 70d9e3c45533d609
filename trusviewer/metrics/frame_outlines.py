"""How far the outlines on an image's frames are from the truth."""

from statistics import fmean

import numpy as np

from trusviewer.metrics import agreement
from trusviewer.metrics.agreement import Inside

MEANS = ("dice", "hd95_mm", "area_error")
COUNTS = ("frames", "missed", "frames_without_gland", "false_outlines")


def frame_scores(
    predicted: Inside, truth: Inside, spacing_xy_mm: tuple[float, ...] | None
) -> dict[str, float | None]:
    """Score [frame, y, x] masks. The means are over the frames whose truth shows a gland.

    A missed gland has a Dice of 0 and no distance. `area_error` is the absolute error as a share
    of the true area. There is no distance without a calibration.
    """
    values: dict[str, list[float]] = {name: [] for name in MEANS}
    counts = dict.fromkeys(COUNTS, 0)
    for ours, theirs in zip(predicted, truth, strict=True):
        found, true = (int(np.count_nonzero(each)) for each in (ours, theirs))
        if not true:
            counts["frames_without_gland"] += 1
            counts["false_outlines"] += bool(found)
            continue
        counts["frames"] += 1
        counts["missed"] += not found
        values["dice"].append(agreement.dice(ours, theirs) or 0.0)
        values["area_error"].append(abs(found / true - 1))
        if found and spacing_xy_mm:
            borders = (agreement.surface_indices(m) * spacing_xy_mm[::-1] for m in (ours, theirs))
            values["hd95_mm"].append(agreement.hd95_of(agreement.pooled_distances_mm(*borders)))
    return {name: fmean(each) if each else None for name, each in values.items()} | counts
