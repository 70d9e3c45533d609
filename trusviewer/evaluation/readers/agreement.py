"""Agreement between each pair of readers over a study, with intervals by patient."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trusviewer.domain.readers import CONSENSUS, title
from trusviewer.domain.statements import Log, Topic, own_cores
from trusviewer.evaluation.assessment import Measure, Summary, estimates_json
from trusviewer.evaluation.readers.differences import MEASURES, Difference
from trusviewer.metrics import resampling
from trusviewer.metrics.agreement import finite
from trusviewer.metrics.reliability import LINEAR, QUADRATIC, BlandAltman, weighted_kappa
from trusviewer.metrics.resampling import Estimate, Rows

PRI_MUS_LEVELS = 5
KAPPAS = {
    Measure("kappa_linear", "PRI-MUS kappa, linear", ".2f"): LINEAR,
    Measure("kappa_quadratic", "PRI-MUS kappa, quadratic", ".2f"): QUADRATIC,
}
Readers = tuple[str, str]


def scores_by_core(log: Log, drawn: bool = False) -> dict[str, dict[str, int]]:
    """By core and reader, the latest PRI-MUS score. One given under no name is its author's.

    They are of the cores that readers share or, with `drawn`, of those that each drew alone.
    """
    own = own_cores(log)
    latest = {
        (each.core_key, each.reader or each.author): each.value
        for each in log
        if each.topic is Topic.PRI_MUS and each.reader != CONSENSUS
        if ((each.reader, each.core_key) in own) == drawn
    }
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for (core_key, reader), value in latest.items():
        if value:
            found[core_key][reader] = int(value)
    return found


@dataclass(frozen=True, eq=False)
class ComparedCase:
    """Two readers' work on one case of the worklist."""

    scan_id: int | None
    name: str
    export_name: str
    patient_number: int
    readers: Readers
    difference: Difference
    adjudicated: bool

    def as_json(self) -> Summary:
        found = self.difference
        volumes, scores = found.volumes_ml or (None, None), found.furthest_scores or (None, None)
        return {
            "case": self.export_name,
            "name": self.name,
            "reader_a": title(self.readers[0]),
            "reader_b": title(self.readers[1]),
            **{measure.key: finite(found.mean(measure)) for measure in MEASURES},
            "volume_a_ml": volumes[0],
            "volume_b_ml": volumes[1],
            "pri_mus_a": scores[0],
            "pri_mus_b": scores[1],
            "unmatched": found.unmatched,
            "severity": found.severity,
            "adjudicated": self.adjudicated,
        }


class PairAgreement:
    """Two readers' agreement. A signed difference is the second reader's value less the first's."""

    def __init__(self, readers: Readers, cases: Sequence[ComparedCase]) -> None:
        self.readers, self.cases = readers, cases
        numbers = [case.patient_number for case in cases]
        distinct, self._patients = np.unique(numbers, return_inverse=True)
        self.patient_count = len(distinct)
        self._draws = resampling.patient_draws(self.patient_count)

    @property
    def titles(self) -> list[str]:
        return [title(reader) for reader in self.readers]

    @cached_property
    def scores(self) -> Rows:
        """A row of two PRI-MUS scores for each core that both have scored."""
        pairs = [pair for case in self.cases for pair in case.difference.scores]
        return np.array(pairs, np.intp).reshape(-1, 2)

    @cached_property
    def volumes_ml(self) -> resampling.Numbers:
        """A row of two volumes for each case; NaN where there are none."""
        return np.array([case.difference.volumes_ml or (np.nan, np.nan) for case in self.cases])

    @property
    def bland_altman(self) -> BlandAltman:
        return BlandAltman.of(self.volumes_ml[:, 1] - self.volumes_ml[:, 0])

    @cached_property
    def figures(self) -> dict[Measure, tuple[Estimate, int]]:
        """Each figure, with the number of cases or scores that it rests on."""
        found = {}
        for measure in MEASURES:
            values = np.array([case.difference.mean(measure) for case in self.cases])
            groups = -np.isnan(values).astype(np.intp)
            (mean,) = resampling.means(values, groups, 1, self._patients, self._draws)
            named = Measure(f"mean_{measure.key}", measure.title, measure.form)
            found[named] = mean, int(np.count_nonzero(groups == 0))
        patients = np.repeat(self._patients, [len(c.difference.scores) for c in self.cases])
        draws = self._draws if len(set(patients)) >= resampling.MIN_PATIENTS else None
        for measure, power in KAPPAS.items():
            kappa = weighted_kappa(self.scores, PRI_MUS_LEVELS, power, patients, draws)
            found[measure] = kappa, len(self.scores)
        return found

    @property
    def unmatched(self) -> int:
        return sum(case.difference.unmatched for case in self.cases)

    def as_json(self) -> Summary:
        return {
            "readers": self.titles,
            "cases": len(self.cases),
            "patients": self.patient_count,
            **estimates_json({measure: each for measure, (each, _) in self.figures.items()}),
            "counts": {measure.key: count for measure, (_, count) in self.figures.items()},
            "bland_altman_ml": self.bland_altman.as_json(),
            "unmatched": self.unmatched,
        }


@dataclass
class Agreement:
    cases: list[ComparedCase]
    cautions: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A line for each image that could not be read."""

    def __post_init__(self) -> None:
        self.cases = sorted(self.cases, key=lambda case: -case.difference.severity)
        by_readers = defaultdict(list)
        for case in self.cases:
            by_readers[case.readers].append(case)
        self.pairs = [PairAgreement(readers, by_readers[readers]) for readers in sorted(by_readers)]

    def as_json(self) -> Summary:
        return {
            "pairs": [pair.as_json() for pair in self.pairs],
            "cautions": self.cautions,
            "cases": [case.as_json() for case in self.cases],
        }
