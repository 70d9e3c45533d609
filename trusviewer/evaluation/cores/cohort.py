"""A cohort of biopsy cores, with one or two predictors' scores."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.core import SITES, TARGET, Core
from trusviewer.evaluation.cohort import Cohort, CohortCase
from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.cores.involvement import too_slight
from trusviewer.inference.card import CoreCard
from trusviewer.inference.frame_heatmap import MapScore
from trusviewer.inference.score import CoreScore
from trusviewer.metrics.resampling import Flags, Numbers

FACTORS = ("centre", "grade", "involvement", "site")
_GRADES = ("Benign", "GG1", "GG2", "GG2 or 3", "GG3", "GG4", "GG5", "Ungraded")
_INVOLVEMENT = ("No cancer", "20% or less", "21 to 40%", "41 to 60%", "61 to 80%", "Over 80%")


@dataclass(frozen=True, eq=False)
class Scored:
    """One predictor's answer for one core."""

    probability: float = math.nan
    refusal: str = ""
    """Why there is no probability."""
    maps: CoreScore | MapScore | None = None
    outside_gland: float = math.nan
    """The share of its map that lies outside the gland."""


@dataclass(frozen=True, eq=False)
class CoreSubject(CohortCase):
    answers: tuple[Scored, ...] = ()
    needle_outside: float = math.nan
    """What `outside_gland` would be for a map that was the same everywhere."""

    @property
    def core(self) -> Core:
        return self.entry.core or Core(self.entry.name, self.entry.patient)


def grade_name(core: Core) -> str:
    grade = core.grade
    if grade is None or not grade.cancer:
        return "Benign" if grade else ""
    return f"GG{grade.group}" if grade.group else "GG2 or 3" if grade.gleason_sum else "Ungraded"


def _site_name(core: Core) -> str:
    if core.targeted:
        return TARGET
    return core.standard_site or ("Other" if core.site else "")


def _involvement_band(core: Core) -> str:
    if core.grade and not core.grade.cancer:
        return _INVOLVEMENT[0]
    percent = core.involvement_percent
    return "" if percent is None else _INVOLVEMENT[max(math.ceil(percent / 20), 1)]


class CoreCohort(Cohort[CoreSubject]):
    @cached_property
    def _significant(self) -> Numbers:
        grades = (each.core.grade for each in self.subjects)
        return np.array([grade.significant if grade else None for grade in grades], float)

    @cached_property
    def graded(self) -> Flags:
        return ~np.isnan(self._significant)

    @cached_property
    def truth(self) -> Flags:
        """For each core, whether it holds cancer of grade group 2 or higher."""
        return self._significant == 1

    @cached_property
    def involvement(self) -> Numbers:
        return np.array([each.core.involvement_percent for each in self.subjects], float)

    @cached_property
    def slight(self) -> Flags:
        return self.truth & too_slight(self.involvement)

    @cached_property
    def scores(self) -> Numbers:
        """Cancer probabilities as [predictor, core]. NaN is a refusal."""
        return np.array([[a.probability for a in each.answers] for each in self.subjects]).T.copy()

    @cached_property
    def factors(self) -> dict[str, Column]:
        """What the cohort is broken down by. A free-text site may name someone, so it is Other."""
        cores = [each.core for each in self.subjects]
        sites = list(map(_site_name, cores))
        bands = list(map(_involvement_band, cores))
        columns = (
            Column.of_words("centre", "Centre", [core.centre for core in cores]),
            Column.of_words("pathology", "Grade", list(map(grade_name, cores)), _GRADES),
            Column.of_words("involvement", "Involvement", bands, _INVOLVEMENT),
            Column.of_words("site", "Site", sites, (*SITES, TARGET)),
        )
        return dict(zip(FACTORS, columns, strict=True))

    @cached_property
    def details(self) -> list[Column]:
        """The table's columns that no threshold changes."""
        columns, subjects = [], self.subjects
        for n, predictor in enumerate(self.predictors):
            outside = np.array([each.answers[n].outside_gland for each in subjects])
            if predictor.model and isinstance(card := predictor.model.card, CoreCard):
                name = "relevancy" if card.architecture == "trusformer" else card.map_name
                title = f"{name[0].upper()}{name[1:]} outside"
                columns.append(
                    Column(*self.per_model("outside_gland", title, n), outside, form=".0%")
                )
        if columns:
            needle = np.array([each.needle_outside for each in subjects])
            columns.append(Column("needle_outside_gland", "Needle outside", needle, form=".0%"))
        factors = self.factors
        involved = Column("involvement_percent", "Inv. %", self.involvement, form=".0f")
        return [factors["grade"], involved, factors["centre"], factors["site"], *columns]

    @cached_property
    def refusals(self) -> Column:
        causes = [
            "; ".join(self.letter(n) + a.refusal for n, a in enumerate(each.answers) if a.refusal)
            for each in self.subjects
        ]
        return Column.of_words("refusal", "Why not scored", causes)

    def pooled(self, which: int) -> tuple[Flags, NDArray[np.float32]]:
        """Which cores have a feature vector, and those vectors."""
        maps = [each.answers[which].maps for each in self.subjects]
        vectors = [each.pooled if each else None for each in maps]
        held = np.array([vector is not None for vector in vectors])
        return held, np.array([vector for vector in vectors if vector is not None], np.float32)
