"""How far one outline is from the truth: as a whole, by thirds, and slice by slice."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.orientation import UNKNOWN, Orientation
from trusviewer.domain.volume import Mask, bounding_box
from trusviewer.metrics import agreement
from trusviewer.metrics.agreement import Inside, finite

WHOLE, APEX, MID, BASE, ENDS = "whole", "apex", "mid-gland", "base", "both ends"
REGIONS = (WHOLE, APEX, MID, BASE, ENDS)
SCORES = ("dice", "hd95_mm", "mean_surface_mm", "sensitivity", "volume_error")
Scores = dict[str, float]
"""NaN means unknown, such as an uncalibrated distance. An empty prediction's distance is inf."""


@dataclass(frozen=True)
class LongAxis:
    """The file axis that runs from apex to base."""

    file_axis: int
    base_last: bool | None
    """Whether the base is at the axis's high end. None if that is not known."""

    @classmethod
    def of(cls, orientation: Orientation, along_probe: int | None) -> Self | None:
        axis = orientation.arrangement()[2][0]
        if orientation.letters[axis] in "SI":
            return cls(axis, orientation.letters[axis] == "S")
        if orientation.known_axes == 2:
            return cls(axis, None)
        if along_probe is None or orientation.letters[along_probe] != UNKNOWN:
            return None
        return cls(along_probe, None)

    def regions(self, truth: Inside) -> dict[str, Inside]:
        """Which slices are in each third of the truth's length. The end thirds run on outward."""
        axis, box = 2 - self.file_axis, bounding_box(truth)
        if box is None or (length := box[axis].stop - box[axis].start) < 3:
            return {}
        share = (np.arange(truth.shape[axis]) + 0.5 - box[axis].start) / length
        low, high = share < 1 / 3, share > 2 / 3
        if self.base_last is None:
            return {MID: ~(low | high), ENDS: low | high}
        apex, base = (low, high) if self.base_last else (high, low)
        return {APEX: apex, MID: ~(low | high), BASE: base}


def _scores(ours: Inside, theirs: Inside, distances_mm: NDArray[np.float64] | None) -> Scores:
    true_count = np.count_nonzero(theirs)
    if distances_mm is None:
        hd95 = mean = math.inf
    elif len(distances_mm):
        hd95, mean = agreement.hd95_of(distances_mm), float(distances_mm.mean())
    else:
        hd95 = mean = math.nan
    values = (
        agreement.dice(ours, theirs),
        hd95,
        mean,
        agreement.sensitivity(ours, theirs),
        np.count_nonzero(ours) / true_count - 1 if true_count else None,
    )
    return dict(zip(SCORES, np.array(values, float).tolist(), strict=True))


def regional_scores(
    predicted: Inside, truth: Mask, long_axis: LongAxis | None = None
) -> dict[str, Scores]:
    """Score the whole gland and each third. A third's cut faces are not counted as surface."""
    theirs, spacing = truth.inside_zyx, truth.grid.spacing_mm
    points = [agreement.surface_indices(each) for each in (predicted, theirs)]
    distances: NDArray[np.float64] | None = np.empty(0)
    if not len(points[0]):
        distances = None
    elif spacing and len(points[1]):
        distances = agreement.pooled_distances_mm(*(each * spacing[::-1] for each in points))
    scores = {WHOLE: _scores(predicted, theirs, distances)}
    if long_axis:
        axis = 2 - long_axis.file_axis
        places = np.concatenate(points)[:, axis]
        box = bounding_box(predicted | theirs) or (slice(None),) * 3
        for name, slices in long_axis.regions(theirs).items():
            parts = (each[box].compress(slices[box[axis]], axis) for each in (predicted, theirs))
            within = (
                distances[slices[places]] if distances is not None and len(distances) else distances
            )
            scores[name] = _scores(next(parts), next(parts), within)
    return scores


def outline_scores(predicted: Mask | None, truth: Mask) -> dict[str, float | None]:
    """Score the whole gland. Finding none gives a Dice of 0 and no distance."""
    inside = predicted.inside_zyx if predicted else np.zeros_like(truth.inside_zyx)
    return {key: finite(value) for key, value in regional_scores(inside, truth)[WHOLE].items()}


def worst_slices_xyz(predicted: Inside, truth: Inside) -> tuple[int, int, int]:
    """Along each file axis, the slice with the most wrong voxels; or else with the most gland."""
    wrong = predicted ^ truth
    wrong = wrong if wrong.any() else truth
    box = bounding_box(wrong) or (slice(0, 1),) * 3
    z, y, x = (
        box[axis].start + int(wrong[box].sum(axis=tuple({0, 1, 2} - {axis})).argmax())
        for axis in range(3)
    )
    return x, y, z


def signed_distances_mm(
    predicted: Inside, truth: Mask, at_xyz: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The distance to the truth of the predicted surface's voxel that is nearest to each index.

    It is positive outside the truth, and is the distance that HD95 is taken from.
    """
    spacing = np.array(truth.grid.require_spacing_mm()[::-1])
    ours = agreement.surface_indices(predicted)
    ours = ours[agreement.nearest(at_xyz[:, ::-1] * spacing, ours * spacing)[1]]
    distances, _ = agreement.nearest(
        ours * spacing, agreement.surface_indices(truth.inside_zyx) * spacing
    )
    return np.where(truth.inside_zyx[*ours.T], -distances, distances)
