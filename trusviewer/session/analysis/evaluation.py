"""A finished evaluation, as a script or a command gets it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.tags import read_tags
from trusviewer.session.analysis import wording
from trusviewer.session.analysis.core_boards import FIGURE_CORES
from trusviewer.session.analysis.exports import Results, case_records
from trusviewer.session.settings import Settings

_WORST_SHOWN = 5


class Evaluation:
    """An evaluation's results. Printed, it gives figures, cautions and the worst cases."""

    def __init__(self, assessment: Assessment) -> None:
        cohort = assessment.cohort
        if not assessment.sample.counted.any():
            hint = "; --include-trained counts those" if cohort.trained.any() else ""
            raise TrusError(f"{cohort.folder}: {assessment.why_none_count}{hint}")
        self.assessment = assessment
        self.problems = list(cohort.problems)
        """A line for each file that could not be read."""
        self.remarks = list(cohort.remarks)
        """What was passed over, such as a prediction that has no truth."""
        self._tags = read_tags((each.key for each in cohort.subjects), self.problems)

    @property
    def summary(self) -> dict[str, Any]:
        return self.assessment.summary()

    @property
    def cases(self) -> list[dict[str, Any]]:
        """Every case's results, worst first."""
        return case_records(self.assessment, self._tags)

    def save(
        self,
        folder: str | PathLike[str],
        ending: str = "png",
        *,
        cores: Sequence[str] = (),
        progress: Progress = unwatched,
    ) -> None:
        """Write the table and figures to a new folder. `cores` are those of the paper's figure."""
        results = Results(
            self.assessment, self._tags, self._rows_named(cores), Settings.load().probe_at_top
        )
        results.save(Path(folder), ending, progress)

    def __str__(self) -> str:
        return wording.report(self.assessment) + wording.worst(self.assessment, _WORST_SHOWN)

    def _rows_named(self, names: Sequence[str]) -> list[int]:
        if len(names) > FIGURE_CORES:
            raise TrusError(f"the figure holds {FIGURE_CORES} cores at most")
        cohort = self.assessment.cohort
        rows = {cohort.names.text(row).casefold(): row for row in range(len(cohort))}
        if unknown := [name for name in names if name.casefold() not in rows]:
            raise TrusError(f"{cohort.folder}: it has no core {unknown[0]}")
        return [rows[name.casefold()] for name in names]
