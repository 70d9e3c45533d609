"""Outlines the gland in a volume. May be called from any one thread at a time."""

from typing import cast

import numpy as np
import torch
from torch import Tensor

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.scan_edge import CUT_SHARE, ScanEdge
from trusviewer.domain.volume import Mask, Review, Uncertainty, Volume, bounding_box
from trusviewer.inference import cleaning
from trusviewer.inference.card import SliceCard
from trusviewer.inference.coarse import Box, CoarseGrid, field_mm
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.plausibility import check_gland_size, check_tissue
from trusviewer.inference.slices import Slicing, grown, stack_logits
from trusviewer.inference.weights import load_network
from trusviewer.inference.whole_volume import Overview, Prediction
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.volume_unet import Pose

MIN_GLAND_ML = 5.0
REFINER_WEIGHT = 1 / 3
"""The refining model's share. Under a half, it moves the outline only where that is unsure."""
_DOUBT_VOXEL_MM = 1.5
_NEAR_SIDE_VOXELS, _CONTINUED_VOXELS = 3, 5


def segment(
    volume: Volume, model: Model, device: torch.device, progress: Progress = unwatched
) -> Mask:
    """Return an unreviewed mask on the volume's own grid, with the model's appraisal of it."""
    card = model.gland_card
    finder = Model.bundled(DEFAULT_GLAND_MODEL) if isinstance(card, SliceCard) else model
    overview = Overview.of(volume, finder, device, lambda done: progress(0.2 * done))

    def predicting(done: float) -> None:
        progress(0.2 + 0.7 * done)

    try:
        if isinstance(card, SliceCard):
            pose = overview.slicing_pose(volume)
            found = _by_slices(volume, model, overview, pose, predicting)
        else:
            pose, found = overview.pose, _whole_volume(overview, predicting)
        progress(0.9)
        _gland_box(volume, found, card.credit)
    except NoGlandError:
        check_gland_size(volume, overview.grid.box_zyx, 0)  # It may name the cause.
        raise
    check_gland_size(volume, overview.grid.box_zyx, _millilitres(volume, found))
    gland = found.grid.onto(found.logits_zyx, overview.grid) > 0
    check_tissue(overview.image_zyx.cpu().numpy(), gland.cpu().numpy())
    inside, appraisal = found.grid.positive_part(found.logits_zyx), _appraise(volume, found, pose)
    return Mask(
        inside, volume.grid, volume.simulated, Review.UNREVIEWED, card.credit, appraisal=appraisal
    )


def _whole_volume(overview: Overview, progress: Progress) -> Prediction:
    """The whole-volume model's answer, left open where the gland runs out of the image.

    A network tends to round a gland off just inside the image's side, which would hide that it is
    cut off. So a gland that comes near a side is sought again, in an image continued past it.
    """
    found = _smoothed(overview.predict(progress))
    inside = (found.logits_zyx > 0).cpu().numpy()
    margins = [
        _CONTINUED_VOXELS * bool(np.moveaxis(inside, axis, 0)[side].any())
        for axis in (2, 1, 0)
        for side in (slice(_NEAR_SIDE_VOXELS), slice(-_NEAR_SIDE_VOXELS, None))
    ]
    if not any(margins) or min(inside.shape) <= _CONTINUED_VOXELS:
        return found
    again = _smoothed(overview.predict(lambda _: progress(1), margins))
    sides = ScanEdge.of(inside, np.ones_like(inside))
    return (
        again if sides.share((again.logits_zyx > 0).cpu().numpy(), (1, 1, 1)) > CUT_SHARE else found
    )


def _smoothed(found: Prediction) -> Prediction:
    return Prediction(found.grid, cleaning.smoothed(found.logits_zyx), found.probability_zyx)


def _by_slices(
    volume: Volume, model: Model, overview: Overview, pose: Pose, progress: Progress
) -> Prediction:
    card, device = cast(SliceCard, model.card), overview.image_zyx.device
    box, first = overview.grid.box_zyx, None
    if card.preparation.refine:
        first = _whole_volume(overview, lambda _: progress(0))
        box = grown(_gland_box(volume, first, card.credit), box, volume)
    slicing = Slicing.of(volume, card, pose, box)
    network = cast(GlandNetwork, load_network(model, device))
    stack = slicing.image(volume, device).numpy()
    logits = stack_logits(network, card, stack, slicing.slice_mm, progress)
    probability = slicing.back(logits).sigmoid()
    if first:
        probability = first.grid.onto(first.probability_zyx, slicing.grid).lerp(
            probability, REFINER_WEIGHT
        )
        logits = pose.turn(probability.logit(1e-4))
    if card.preparation.postprocess == "median":
        logits = cleaning.median_filtered(logits, slicing.slice_mm)
    elif card.preparation.postprocess == "smooth":
        logits = cleaning.smoothed(logits)
    return Prediction(
        slicing.grid, pose.undo(logits) if first else slicing.back(logits), probability
    )


def _millilitres(volume: Volume, found: Prediction) -> float:
    share = float((found.logits_zyx > 0).float().mean())
    return share * float(field_mm(volume, found.grid.box_zyx).prod()) / 1000


def _gland_box(volume: Volume, found: Prediction, credit: str) -> Box:
    """Where in the volume the gland is, if there is one."""
    box = bounding_box((found.logits_zyx > 0).cpu().numpy())
    if box is None or _millilitres(volume, found) < MIN_GLAND_ML:
        raise NoGlandError(f"no gland found by {credit}")
    return found.grid.source_box(box)


def _appraise(volume: Volume, found: Prediction, pose: Pose) -> Uncertainty:
    grid, probability, inside = found.grid, found.probability_zyx, found.logits_zyx > 0
    confidence = 2 * (probability * inside).sum() / (probability.sum() + inside.sum())
    shape = np.minimum(np.ceil(field_mm(volume, grid.box_zyx) / _DOUBT_VOXEL_MM), grid.shape_zyx)
    coarse = CoarseGrid(grid.source_shape_zyx, grid.box_zyx, tuple(map(int, shape)))
    doubt: Tensor = grid.onto(4 * probability * (1 - probability), coarse)
    along, depth, _ = (2 - axis for axis in pose.order)
    return Uncertainty(
        float(confidence),
        (255 * doubt).byte().cpu().numpy(),
        grid.box_zyx,
        along,
        (depth, not pose.reversed_depth),
    )
