"""What a model may be told about a patient besides the image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError

Covariate = Literal["psa", "age"]
COVARIATES: dict[Covariate, str] = {"psa": "PSA", "age": "age"}
MAX_PSA_NG_ML, MAX_AGE_YEARS = 100_000, 120


@dataclass(frozen=True)
class Clinical:
    """None is unknown."""

    psa_ng_ml: float | None = None
    age_years: float | None = None

    def __post_init__(self) -> None:
        if self.psa_ng_ml is not None and not 0 <= self.psa_ng_ml <= MAX_PSA_NG_ML:
            raise TrusError(f"a PSA is from 0 to {MAX_PSA_NG_ML:,} ng/mL, not {self.psa_ng_ml:g}")
        if self.age_years is not None and not 1 <= self.age_years <= MAX_AGE_YEARS:
            raise TrusError(f"an age is from 1 to {MAX_AGE_YEARS} years, not {self.age_years:g}")

    @classmethod
    def of(cls, cores: Sequence[Core]) -> "Clinical":
        """What a biopsy's rows give, on one row or on all. A value that they dispute is unknown."""
        columns = {core.psa_ng_ml for core in cores}, {core.age_years for core in cores}
        given = (values - {None} for values in columns)
        return cls(*(values.pop() if len(values) == 1 else None for values in given))

    def value(self, covariate: Covariate) -> float | None:
        return self.psa_ng_ml if covariate == "psa" else self.age_years

    def completed_by(self, other: "Clinical") -> "Clinical":
        """These values, with the other's in place of any that is unknown."""
        pairs = ((self.value(name), other.value(name)) for name in COVARIATES)
        return Clinical(*(theirs if ours is None else ours for ours, theirs in pairs))

    def only(self, covariates: Sequence[Covariate]) -> "Clinical":
        """These values, with the others unknown."""
        return Clinical(*(self.value(name) if name in covariates else None for name in COVARIATES))

    def lacking(self, covariates: Sequence[Covariate]) -> str:
        """Those of the covariates that are unknown, in words: "PSA and age". Empty if none is."""
        return " and ".join(COVARIATES[name] for name in covariates if self.value(name) is None)


def conflicts_in(cores: Sequence[Core]) -> str:
    """Say which of PSA and age one biopsy's rows give differently. Empty if they agree."""
    columns = {"PSAs": {core.psa_ng_ml for core in cores}, "ages": {c.age_years for c in cores}}
    said = [
        f"the {name} {' and '.join(f'{value:g}' for value in values)}"
        for name, column in columns.items()
        if len(values := sorted(value for value in column if value is not None)) > 1
    ]
    return f"its biopsy's cores conflict, giving {', and '.join(said)}" if said else ""
