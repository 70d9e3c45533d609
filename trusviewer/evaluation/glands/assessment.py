"""A gland model's results. A failure is in every figure: its distances rank as the largest."""

from functools import cached_property

import numpy as np

from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.assessment import Assessment, Measure, Summary, estimates_json
from trusviewer.evaluation.cohort import REFUSED, Rules, Sample
from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.glands.cohort import GlandCohort
from trusviewer.metrics import resampling
from trusviewer.metrics.outlines import APEX, ENDS, MID, REGIONS, SCORES, WHOLE
from trusviewer.metrics.reliability import BlandAltman
from trusviewer.metrics.resampling import Estimate, Flags, Numbers

PER_CASE = (
    Measure("dice", "Dice"),
    Measure("hd95_mm", "HD95, mm", ".2f"),
    Measure("mean_surface_mm", "Mean distance, mm", ".2f"),
    Measure("sensitivity", "Sensitivity"),
    Measure("volume_error", "Volume error", "+.1%"),
)
DICE, VOLUME_ERROR = PER_CASE[0], PER_CASE[-1]
FAILED = "Failed"
DISAGREEING_DICE = 0.05


def is_distance(measure: Measure) -> bool:
    return measure.key.endswith("_mm")


class GlandAssessment(Assessment):
    noun = "case"
    measures: tuple[Measure, ...] = PER_CASE
    cohort: GlandCohort

    def __init__(self, cohort: GlandCohort, rules: Rules) -> None:
        self.cohort, self.rules = cohort, rules
        self.sample = Sample(cohort, rules, self._unusable())
        grids = (each.grid for each in cohort.subjects)
        self._uncalibrated = np.array([bool(grid and not grid.spacing_mm) for grid in grids])
        self._draws = resampling.patient_draws(self.sample.patient_count)

    def _unusable(self) -> dict[str, Flags]:
        return {REFUSED: np.array([bool(each.fault) for each in self.cohort.subjects])}

    def values(self, measure: Measure, which: int, region: str = WHOLE) -> Numbers:
        return self.cohort.scores[which, REGIONS.index(region), SCORES.index(measure.key)]

    def failed(self, which: int) -> Flags:
        return np.isinf(self.values(PER_CASE[1], which)) & self.sample.counted

    def has(self, region: str) -> Flags:
        return ~np.isnan(self.values(DICE, 0, region)) & self.sample.counted

    @cached_property
    def regions(self) -> list[str]:
        return [region for region in REGIONS if self.has(region).any()]

    def estimate(self, measure: Measure, which: int, region: str = WHOLE) -> Estimate:
        """The median of a distance, which a failure makes infinite; the mean of the others."""
        values, patients = (
            self.values(measure, which, region)[self.sample.rows],
            self.sample.patients,
        )
        if is_distance(measure):
            scaled = np.where(self._uncalibrated[self.sample.rows], np.nan, values)
            return resampling.median(scaled, patients, self._draws)
        groups = -np.isnan(values).astype(np.intp)
        return resampling.means(values, groups, 1, patients, self._draws)[0]

    def estimates(self, which: int, region: str = WHOLE) -> dict[Measure, Estimate]:
        return {over_cohort(each): self.estimate(each, which, region) for each in self.measures}

    def volumes_ml(self, which: int) -> tuple[Numbers, Numbers]:
        """Each counted case's true and predicted volume, and otherwise NaN. A failure's is 0."""
        true_ml = np.array([each.true_ml for each in self.cohort.subjects], float)
        true_ml[~self.sample.counted] = np.nan
        return true_ml, true_ml * (1 + self.values(VOLUME_ERROR, which))

    def bland_altman(self, which: int) -> BlandAltman:
        true_ml, predicted_ml = self.volumes_ml(which)
        return BlandAltman.of(predicted_ml - true_ml)

    def paired_tests(self) -> dict[str, tuple[str, float]]:
        change = self._dice_change[self.sample.rows]
        return {"dice": ("Dice, paired t-test", resampling.paired_t(change, self.sample.patients))}

    @property
    def _dice_change(self) -> Numbers:
        return self.values(DICE, -1) - self.values(DICE, 0)

    def badness_by(self, measure: Measure, which: int = 0, region: str = WHOLE) -> Numbers:
        values = self.values(measure, which, region)
        badness = 1 - values if measure.key in ("dice", "sensitivity") else abs(values)
        return np.where(self.failed(which), np.inf, badness)

    def badness(self, which: int) -> Numbers:
        return self.badness_by(DICE, which)

    @property
    def disagreeing(self) -> Flags:
        apart = (abs(self._dice_change) >= DISAGREEING_DICE) | (self.failed(0) != self.failed(-1))
        return apart & self.sample.counted

    @cached_property
    def causes(self) -> Column:
        faults = [each.fault for each in self.cohort.subjects]
        return Column.of_words("refusal", "Why not scored", faults)

    def _columns(self) -> list[Column]:
        cohort = self.cohort

        def column(measure: Measure, which: int, region: str = WHOLE) -> Column:
            key, title = measure.key, measure.title
            if region != WHOLE:
                key, title = f"{key}_{region_key(region)}", f"{title}, {region}"
            values = self.values(measure, which, region)
            return Column(*cohort.per_model(key, title, which), values, form=measure.form)

        columns = [column(measure, n) for measure in self.measures for n in self.models]
        if self.compares:
            columns.insert(2, Column("dice_difference", "B - A", self._dice_change, form="+.3f"))
        columns.append(self._true_size())
        for n in self.models:
            causes = [self.failure(row, n) for row in range(len(cohort))]
            columns.append(Column.of_words(*cohort.per_model("failure", "Failure", n), causes))
        columns.append(self.causes)
        thirds = [region for region in self.regions if region != WHOLE]
        return columns + [
            column(m, n, third) for m in self.measures for n in self.models for third in thirds
        ]

    def _true_size(self) -> Column:
        true_ml = np.array([each.true_ml for each in self.cohort.subjects], float)
        return Column("true_ml", "True mL", true_ml, form=".1f")

    def failure(self, row: int, which: int) -> str:
        """Why a predictor gave a case no outline. Empty if it gave one."""
        answers = self.cohort.subjects[row].answers
        return answers[which].failure if answers else ""

    def _subsets(self) -> dict[str, Flags]:
        return {self.cohort.letter(n) + FAILED: self.failed(n) for n in self.models}

    def _outline_cautions(self) -> list[str]:
        cohort, counted, lines = self.cohort, self.sample.counted, []
        for n in self.models:
            if failed := self.failed(n).sum():
                cases = count_of(failed, self.noun)
                lines.append(f"{cohort.letter(n)}{cases} failed, at a Dice of 0")
            began = [cohort.subjects[row].truth_made_by for row in self.sample.rows.tolist()]
            if own := began.count(cohort.predictors[n].credit):
                lines.append(
                    f"{cohort.letter(n)}In {count_of(own, self.noun)} the truth began as this "
                    "model's outline, which flatters it"
                )
        if count := (counted & self._uncalibrated).sum():
            lines.append(f"No distances for {count_of(count, 'uncalibrated ' + self.noun)}")
        return lines

    def _cautions(self) -> list[str]:
        counted, lines = self.sample.counted, self._outline_cautions()
        if count := (self.has(ENDS) & ~self.has(APEX)).sum():
            lines.append(
                f"In {count_of(count, 'case')} apex and base are not known, and are pooled"
            )
        if count := (counted & ~self.has(MID)).sum():
            lines.append(
                f"In {count_of(count, 'case')} the long axis is not known, so there are no thirds"
            )
        return lines

    def _model_summary(self, which: int) -> Summary:
        return {
            "failed": int(self.failed(which).sum()),
            "bland_altman_ml": self.bland_altman(which).as_json(),
            "regions": {
                region_key(region): {"cases": int(self.has(region).sum())}
                | estimates_json(self.estimates(which, region))
                for region in self.regions
                if region != WHOLE
            },
        }


def region_key(region: str) -> str:
    return {MID: "mid", ENDS: "ends"}.get(region, region)


def over_cohort(measure: Measure) -> Measure:
    """A per-case measure, named for the way in which it is summed up."""
    way = "median" if is_distance(measure) else "mean"
    return Measure(f"{way}_{measure.key}", f"{measure.title} ({way})", measure.form)
