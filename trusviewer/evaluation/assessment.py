"""What the window and the command line both read of a scored cohort."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.cohort import TRAINED, Cohort, CohortCase, Rules, Sample
from trusviewer.evaluation.columns import Column, number_text
from trusviewer.metrics.agreement import finite
from trusviewer.metrics.resampling import MIN_PATIENTS, Estimate, Flags, Numbers, Rows

COUNTED, DISAGREE = "Counted", "The models disagree"
Summary = dict[str, Any]


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    form: str = ".3f"

    def text(self, estimate: Estimate, signed: bool = False) -> tuple[str, str]:
        """The value, and its interval if it has one."""
        form = "+" + self.form.lstrip("+") if signed else self.form
        ends = [
            "unbounded" if np.isinf(end) else format(end, form) for end in estimate.interval or ()
        ]
        return number_text(estimate.value, form), " to ".join(ends)


def interval_json(estimate: Estimate) -> list[float | None] | None:
    return [finite(end) for end in estimate.interval or ()] or None


def estimates_json(estimates: dict[Measure, Estimate]) -> Summary:
    values = {measure.key: finite(each.value) for measure, each in estimates.items()}
    intervals = {measure.key: interval_json(each) for measure, each in estimates.items()}
    return values | {"intervals": intervals}


class Assessment(ABC):
    """A cohort's figures under some rules. It never changes, so any thread may read it."""

    noun: str
    cohort: Cohort[CohortCase]
    rules: Rules
    sample: Sample

    @abstractmethod
    def estimates(self, which: int) -> dict[Measure, Estimate]: ...

    @abstractmethod
    def paired_tests(self) -> dict[str, tuple[str, float]]:
        """By key: what each test is, and its p-value."""

    @abstractmethod
    def badness(self, which: int) -> Numbers:
        """For each case, how badly a predictor did."""

    @property
    @abstractmethod
    def disagreeing(self) -> Flags: ...

    @property
    @abstractmethod
    def causes(self) -> Column:
        """For each case, why it has no result."""

    @abstractmethod
    def _columns(self) -> list[Column]: ...

    @abstractmethod
    def _subsets(self) -> dict[str, Flags]: ...

    @abstractmethod
    def _cautions(self) -> list[str]: ...

    @abstractmethod
    def _model_summary(self, which: int) -> Summary: ...

    @property
    def models(self) -> range:
        return range(len(self.cohort.predictors))

    @property
    def compares(self) -> bool:
        return len(self.models) > 1

    def differences(self) -> dict[Measure, Estimate]:
        """Each measure of the second predictor, less that of the first."""
        first, second = self.estimates(0), self.estimates(1)
        return {measure: second[measure] - first[measure] for measure in first}

    @cached_property
    def subsets(self) -> dict[str, Flags]:
        """Sets of cases that have a name."""
        named = {COUNTED: self.sample.counted} | self._subsets()
        if self.compares:
            named[DISAGREE] = self.disagreeing
        if self.cohort.trained.any():
            named[TRAINED] = self.cohort.trained
        return named | self.sample.left_out

    @cached_property
    def columns(self) -> list[Column]:
        cohort, reasons = self.cohort, self.sample.left_out
        status = np.zeros(len(cohort), np.intp)
        for place, flags in enumerate(reasons.values(), 1):
            status[flags] = place
        return [
            Column("number", "No.", np.arange(1, len(cohort) + 1), form="d"),
            cohort.names,
            Column("trained_on", "Trained on", cohort.trained.astype(np.intp), ("", "yes")),
            Column("left_out", "Left out", status, ("", *reasons)),
            *self._columns(),
        ]

    def worst_first(self, rows: Rows, which: int = 0) -> Rows:
        """Sort rows from the worst case to the best, with those that are left out last."""
        return rows[np.argsort(np.where(self.sample.counted, -self.badness(which), np.inf)[rows])]

    def records(self, rows: Sequence[int] | Rows) -> list[Summary]:
        return [{column.key: column.cell(row) for column in self.columns} for row in rows]

    @property
    def census(self) -> str:
        sample = self.sample
        patients = count_of(sample.patient_count, "patient")
        words = f"Counted: {count_of(len(sample.rows), self.noun)} of {patients}"
        others = [f"{flags.sum():,} {why.lower()}" for why, flags in sample.left_out.items()]
        return f"{words}. Left out: {', '.join(others)}" if others else words

    @property
    def why_none_count(self) -> str:
        """Say why no case counts, with the commonest cause. That may name a file."""
        counts = dict(zip(self.causes.labels or (), np.bincount(self.causes.values), strict=True))
        cause = max(filter(None, counts), key=counts.__getitem__, default="")
        return f"{self.census} ({cause})" if cause else self.census

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know beside the numbers. No case is named."""
        cohort, counted, lines = self.cohort, self.sample.counted, []
        if simulated := int((cohort.simulated & counted).sum()):
            share = "" if simulated == counted.sum() else f" in {count_of(simulated, self.noun)}"
            lines.append(f"Simulated data{share}: no evidence about patients")
        if trained := int((cohort.trained & counted).sum()):
            lines.append(
                f"The scores include {count_of(trained, self.noun)} of trained-on patients"
            )
        if not counted.any():
            return [*lines, f"No {self.noun}s are left to score"]
        lines += self._training_cautions() + self._cautions()
        if self.sample.patient_count < MIN_PATIENTS:
            lines.append(f"Intervals need {MIN_PATIENTS} patients")
        return lines

    def _training_cautions(self) -> list[str]:
        counted, lines = self.sample.counted, defaultdict(list)
        for (which, doubt), flags in self.cohort.doubts.items():
            if count := int((flags & counted).sum()):
                whom = "these patients"
                if count < counted.sum():
                    whom = f"the patients of {count_of(count, self.noun)}"
                line = f"Cannot tell whether the model trained on {whom}: {doubt}"
                lines[line].append(self.cohort.letter(which))
        return [who[0] + line if len(who) == 1 else line for line, who in lines.items()]

    @property
    def training_unknown(self) -> int:
        """How many counted cases are of patients that a predictor may have trained on."""
        doubted = np.any([*self.cohort.doubts.values()], axis=0)
        return int((doubted & self.sample.counted).sum())

    def summary(self) -> Summary:
        """The first predictor's results are at the top level, and the second's in `against`."""
        cohort, sample = self.cohort, self.sample
        models = [
            {"model": each.name, "credit": each.credit}
            | estimates_json(self.estimates(n))
            | self._model_summary(n)
            for n, each in enumerate(cohort.predictors)
        ]
        result = models[0] | {
            "counted": len(sample.rows),
            "patients": sample.patient_count,
            "simulated": int((cohort.simulated & sample.counted).sum()),
            "left_out": {why.lower(): int(flags.sum()) for why, flags in sample.left_out.items()},
            "training_unknown": self.training_unknown,
            "cautions": self.cautions,
        }
        if self.compares:
            tests = self.paired_tests().items()
            result["against"] = models[1]
            result["difference"] = estimates_json(self.differences()) | {
                "p_values": {key: finite(p) for key, (_, p) in tests},
                "disagreeing": int(self.disagreeing.sum()),
            }
        return result
