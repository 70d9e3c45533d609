"""A whole-frame model's maps of a sweep's frames, and their values on the sweep's grid."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.sweep import Floats, Sweep, SweepGeometry
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.frame_edge import TurnedFrameError
from trusviewer.inference.frame_heatmap import FrameHeatmap
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.base import Stored

RESULT_NAME = "sweep-heatmap"
"""The name under which a study stores it, beside the tasks' results."""
_STEP_MM = 1.0
"""The least distance between mapped frames, at mid-depth. A map has no finer detail."""


@dataclass(frozen=True, eq=False)
class SweepHeatmap:
    """It refers to the file's pictures and pixels, so it holds for any probe radius or angles."""

    cells: NDArray[np.float32]
    """Cancer probabilities as [picture, row, column], in equal cells that tile `box`."""
    pictures: tuple[int, ...]
    """The index of each mapped picture in the file."""
    box: tuple[float, float, float, float]
    """The left, top, width and height of what was mapped, in pixels."""
    spacing_mm: tuple[float, float]
    clinical: Clinical
    card: HeatmapCard

    def fits(self, geometry: SweepGeometry) -> bool:
        """Whether the sweep still has the pixel size, and uses the pictures, that were mapped."""
        return geometry.spacing_mm == self.spacing_mm and set(self.pictures) <= {*geometry.pictures}

    def on_grid(self, geometry: SweepGeometry) -> NDArray[np.float32]:
        """The probability at each voxel as [z, y, x], interpolated. NaN where nothing was swept."""
        position_of = dict(zip(geometry.pictures, geometry.positions, strict=True))
        positions = np.array([position_of[picture] for picture in self.pictures])
        order, section = positions.argsort(), geometry.section_mm()
        frame, _, row = geometry.from_mm(section)
        mapped = np.interp(geometry.position_of(frame), positions[order], np.arange(len(order)))
        along = np.outer(np.arange(geometry.grid.size_xyz[0]), (1, 0, 0))
        column = geometry.from_mm(geometry.grid.point_lps(along))[1]

        (left, top, width, height), (count, rows, columns) = self.box, self.cells.shape
        across = _neighbours((column + 0.5 - left) * columns / width - 0.5, columns)
        cells = self.cells[order]
        lines = np.sum([cells[..., index] * weight for index, weight in across], axis=0)
        values = np.zeros(geometry.grid.shape_zyx, np.float32)
        for picture, share in _neighbours(mapped, count):
            for down, weight in _neighbours((row + 0.5 - top) * rows / height - 0.5, rows):
                values += lines[picture, down] * (share * weight)[..., None]
        values[~geometry.covers(section)] = np.nan
        return values

    def packed(self) -> Stored:
        card = self.card.model_copy(update={"settings": {}, "notes": ""})
        return {
            "card": card.model_dump(mode="json", exclude={"seen", "probe_edge"}),
            "pictures": self.pictures,
            "box": self.box,
            "spacing_mm": self.spacing_mm,
            "clinical": asdict(self.clinical),
            "cells": self.cells.shape,
        }, zlib.compress(self.cells.astype("<f4").tobytes())

    @classmethod
    def unpacked(cls, stored: Stored) -> Self:
        facts, bits = stored
        return cls(
            np.frombuffer(zlib.decompress(bits), "<f4").reshape(facts["cells"]),
            tuple(facts["pictures"]),
            tuple(facts["box"]),
            tuple(facts["spacing_mm"]),
            Clinical(**facts["clinical"]),
            HeatmapCard.model_validate(facts["card"]),
        )


def _neighbours(at: Floats, count: int) -> list[tuple[NDArray[np.intp], NDArray[np.float32]]]:
    """The whole indices on each side of fractional ones, with their weights."""
    at = at.clip(0, count - 1)
    below = at.astype(np.intp)
    share = (at - below).astype(np.float32)
    return [(below, 1 - share), (np.minimum(below + 1, count - 1), share)]


def frames_to_map(geometry: SweepGeometry) -> list[int]:
    """Frames a millimetre or more apart, with the last and those on each side of a gap."""
    left, top, _, bottom = geometry.box
    middles = geometry.to_mm(np.arange(len(geometry.pictures)), left, (top + bottom) / 2)
    ends = np.r_[geometry.gaps, True] | np.r_[True, geometry.gaps]
    chosen: list[int] = []
    for frame, middle in enumerate(middles):
        if ends[frame] or np.linalg.norm(middle - middles[chosen[-1]]) >= _STEP_MM:
            chosen.append(frame)
    return chosen


def map_sweep(
    sweep: Sweep,
    clinical: Clinical,
    model: Model,
    map_frame: Callable[[Frame, Model], FrameHeatmap],
    progress: Progress,
) -> SweepHeatmap:
    """`map_frame` runs the model on one picture, so the model's card may refuse the sweep."""
    frames, maps = frames_to_map(sweep.geometry), list[FrameHeatmap]()
    any_way_up = replace(model, card=model.card.model_copy(update={"probe_edge": None}))
    turned = 0

    def mapped(still: Frame) -> FrameHeatmap:
        """All the frames lie one way up, so most of them decide which."""
        nonlocal turned
        try:
            return map_frame(still, model)
        except TurnedFrameError:
            if (turned := turned + 1) > len(frames) / 2:
                raise
            return map_frame(still, any_way_up)

    for number, frame in enumerate(frames):
        progress(number / len(frames))
        still = replace(sweep.cine, pixels=sweep.picture(frame)[None], clinical=clinical)
        try:
            maps.append(replace(mapped(still), features=None))
        except TrusError as error:
            if not maps or isinstance(error, TurnedFrameError):
                raise
            raise TrusError(f"{error} (frame {frame + 1})") from error
    first = maps[0]
    return SweepHeatmap(
        np.stack([each.cells for each in maps]),
        tuple(sweep.geometry.pictures[frame] for frame in frames),
        first.value_map().box,
        first.spacing_mm,
        first.clinical,
        first.card,
    )
