"""A cohort of true gland masks, with one or two predictors' outlines."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import with_config

from trusviewer.domain.geometry import Grid
from trusviewer.domain.orientation import Orientation
from trusviewer.evaluation.cohort import Cohort, CohortCase
from trusviewer.metrics.agreement import Inside
from trusviewer.metrics.outlines import REGIONS, SCORES, LongAxis, Scores
from trusviewer.metrics.resampling import Numbers


@dataclass(frozen=True, eq=False)
class Packed:
    """A mask, small enough to keep for every case, so that what is shown is what was scored."""

    bits: bytes
    shape: tuple[int, ...]

    @classmethod
    def of(cls, inside: Inside) -> Self:
        return cls(zlib.compress(np.packbits(inside).data, 1), inside.shape)

    @property
    def inside(self) -> Inside:
        bits = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        return np.unpackbits(bits, count=np.prod(self.shape)).view(bool).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Outlined:
    mask: Packed
    scores: dict[str, Scores]
    failure: str
    """Why the outline is empty, if it is."""


@with_config(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")
@dataclass(frozen=True, eq=False)
class GlandSubject(CohortCase):
    """A volume's true and predicted outlines. One that cannot be scored has only a `fault`."""

    grid: Grid | None = None
    orientation: Orientation = field(default_factory=Orientation)
    truth: Packed | None = None
    true_ml: float | None = None
    long_axis: LongAxis | None = None
    answers: tuple[Outlined, ...] = ()
    fault: str = ""
    truth_made_by: str | None = None
    """The model whose outline a person corrected into the truth."""


class GlandCohort(Cohort[GlandSubject]):
    @cached_property
    def scores(self) -> Numbers:
        """Every score, as [predictor, region, score, case]. NaN where there is none."""
        table = np.full((len(self.predictors), len(REGIONS), len(SCORES), len(self)), np.nan)
        for row, subject in enumerate(self.subjects):
            for which, answer in enumerate(subject.answers):
                for region, scores in answer.scores.items():
                    table[which, REGIONS.index(region), :, row] = [scores[key] for key in SCORES]
        return table
