"""A frame model's results. A frame that shows no gland has no Dice, and is counted apart."""

from dataclasses import replace

import numpy as np

from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.assessment import Measure, Summary
from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.frames.cohort import FrameCohort
from trusviewer.evaluation.glands.assessment import PER_CASE, GlandAssessment
from trusviewer.metrics.outlines import WHOLE
from trusviewer.metrics.resampling import Flags, Numbers

AREA_ERROR = replace(PER_CASE[-1], key="area_error", title="Area error")
NO_GLAND, FALSE_OUTLINE = "Showing no gland", "Outlined, with no gland"


class FrameAssessment(GlandAssessment):
    noun = "frame"
    measures = (*PER_CASE[:-1], AREA_ERROR)
    cohort: FrameCohort

    def _unusable(self) -> dict[str, Flags]:
        return {NO_GLAND: np.array([not each.has_gland for each in self.cohort.subjects])}

    def values(self, measure: Measure, which: int, region: str = WHOLE) -> Numbers:
        return super().values(PER_CASE[-1] if measure is AREA_ERROR else measure, which, region)

    @property
    def without_gland(self) -> Flags:
        """The frames that would count if they showed a gland."""
        return self.sample.left_out.get(NO_GLAND, np.zeros(len(self.cohort), bool))

    def false_outlines(self, which: int) -> Flags:
        outlined = [not each.answers[which].failure for each in self.cohort.subjects]
        return self.without_gland & np.array(outlined)

    def failure(self, row: int, which: int) -> str:
        return super().failure(row, which) if self.cohort.subjects[row].has_gland else ""

    def _true_size(self) -> Column:
        areas = np.array([each.true_mm2 for each in self.cohort.subjects], float)
        return Column("true_mm2", "True mm²", areas, form=".0f")

    def _subsets(self) -> dict[str, Flags]:
        false = {self.cohort.letter(n) + FALSE_OUTLINE: self.false_outlines(n) for n in self.models}
        return super()._subsets() | (false if self.without_gland.any() else {})

    def _cautions(self) -> list[str]:
        empty = count_of(self.without_gland.sum(), self.noun)
        return self._outline_cautions() + [
            f"{self.cohort.letter(n)}An outline on {count} of {empty} with no gland"
            for n in self.models
            if (count := self.false_outlines(n).sum())
        ]

    def _model_summary(self, which: int) -> Summary:
        return {
            "failed": int(self.failed(which).sum()),
            "frames_without_gland": int(self.without_gland.sum()),
            "false_outlines": int(self.false_outlines(which).sum()),
        }
