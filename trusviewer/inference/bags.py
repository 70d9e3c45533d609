"""Which ROIs of a frame a classifier may score. No torch, so a refusal is instant."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle
from trusviewer.inference.bmode_rois import roi_grid
from trusviewer.inference.card import CoreCard
from trusviewer.inference.model import Model
from trusviewer.inference.signals import check_allowed
from trusviewer.rf.rois import POSITION_TABLE, Positions, RoiGrid

SPACING_TOLERANCE = 0.03
NO_NEEDLE = "the frame has no needle region"
NO_ROIS = "the needle covers no 5 mm ROI"
NO_SIGNAL = "ROIs hold no signal"


class UntrainedPositionError(TrusError):
    """The transformer has no embedding for part of the needle. An ROI-scale model needs none."""


@dataclass(frozen=True, eq=False)
class Bag:
    """The ROIs along one needle."""

    grid: RoiGrid
    positions: Positions
    squeezed: bool = False
    """Whether a frame larger than TRUSformer's table of positions is scaled to fit it."""

    @property
    def table_positions(self) -> Positions:
        """Each ROI's entry in TRUSformer's table of positions."""
        if not self.squeezed:
            return self.positions
        return self.positions * POSITION_TABLE // np.maximum(self.grid.cells, POSITION_TABLE)


_along = lru_cache(maxsize=8)(RoiGrid.along)
"""The ROIs along a straight needle are cached, since most frames share the scanner's guide."""


def needle_bag(frame: Frame, min_coverage: float) -> Bag:
    grid = roi_grid(frame)
    needle = frame.needle_region
    if needle is None:
        raise TrusError(NO_NEEDLE)
    positions = (_along if isinstance(needle, Needle) else RoiGrid.along)(
        grid, needle, min_coverage
    )
    if not len(positions):
        raise TrusError(f"{NO_ROIS} by {min_coverage:.0%} or more")
    return Bag(grid, positions, squeezed=not frame.is_rf)


def same_sampling(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return bool(np.allclose(first, second, rtol=SPACING_TOLERANCE, atol=0))


def scorable_bag(frame: Frame, card: CoreCard) -> Bag:
    """The frame's bag, or a refusal where a score from this model would be invented."""
    if card.architecture == "backbone":
        raise TrusError(f"not scored: {card.name} is a backbone that was trained with no labels")
    check_allowed(frame, card)
    bag = needle_bag(frame, card.min_coverage)
    if not same_sampling(bag.grid.spacing_mm, card.spacing_mm):
        ours, theirs = (f"{x:.4g} x {z:.4g} mm" for x, z in (bag.grid.spacing_mm, card.spacing_mm))
        raise TrusError(f"not scored: its samples are {ours}, and {card.name} trained on {theirs}")
    if card.architecture == "trusformer":
        _check_positions(bag, card)
    return bag


def roi_scale_model(frame: Frame) -> Model | None:
    """The newest listed model that may score this frame wherever its needle lies."""
    for model in reversed(Model.listed([])):
        if isinstance(model.card, CoreCard) and model.card.roi_scale:
            with suppress(TrusError):
                scorable_bag(frame, model.card)
                return model
    return None


def _check_positions(bag: Bag, card: CoreCard) -> None:
    trained = {
        (row, column)
        for row, marks in enumerate(card.trained_positions)
        for column, mark in enumerate(marks)
        if mark == "#"
    }
    if untrained := sum(tuple(place) not in trained for place in bag.table_positions.tolist()):
        raise UntrainedPositionError(
            f"not scored: {untrained} of the needle's {len(bag.positions)} ROIs lie where "
            f"{card.name} never saw one in training"
        )
