"""A cohort of outlined frames. Each frame is a case, scored as a volume of one slice would be."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.glands.cohort import GlandCohort, GlandSubject
from trusviewer.inference.identity import patient_numbers
from trusviewer.metrics.resampling import Rows


@dataclass(frozen=True, eq=False)
class FrameSubject(GlandSubject):
    """One frame's true and predicted outlines, in its file's axis order."""

    image_key: str = field(kw_only=True)
    """The fingerprint of its still or cine."""
    time_index: int | None = field(kw_only=True)
    """Its place in a cine. None for a still."""
    has_gland: bool = field(kw_only=True)
    true_mm2: float | None = field(kw_only=True)


class FrameCohort(GlandCohort):
    subjects: list[FrameSubject]

    @cached_property
    def names(self) -> Column:
        names = [
            each.entry.name + ("" if each.time_index is None else f", frame {each.time_index + 1}")
            for each in self.subjects
        ]
        return Column.of_words("id", "Case", names)

    @cached_property
    def patients(self) -> Rows:
        """The frames of a cine are one patient's, even if nothing names that patient."""
        entries = [each.entry for each in self.subjects]
        links = [[each.image_key] for each in self.subjects]
        firsts = patient_numbers(entries, self.export_key, links)
        return np.unique(np.array(firsts, np.intp), return_inverse=True)[1]
