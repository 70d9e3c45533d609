"""The user's choices for reading a biopsy table, and the error that asks for one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from trusviewer.domain.errors import TrusError

TRACK = tuple(f"{end}_{axis}" for end in ("base", "tip") for axis in "xyz")
FIELDS: Mapping[str, str] = {
    "patient_id": "Patient",
    "centre": "Centre",
    "biopsy_id": "Biopsy id",
    "biopsy_date": "Date of biopsy",
    "core_id": "Core id",
    "site": "Site",
    "side": "Side",
    "targeted": "Targeted or systematic",
    "grade": "Grade or Gleason score",
    "primary_grade": "Primary Gleason pattern",
    "secondary_grade": "Secondary Gleason pattern",
    "grade_group": "ISUP grade group",
    "diagnosis": "Diagnosis in words",
    "involvement_percent": "Involvement",
    "cancer_length_mm": "Cancer length (mm)",
    "psa": "PSA (ng/mL)",
    "age": "Age (years)",
    "gland_ml": "Prostate volume (mL)",
    "series_uid": "Ultrasound series UID",
    **{name: f"Needle {name.replace('_', ' ')} (mm)" for name in TRACK},
}
"""Each field that a column can be read as, and its name in plain words."""


@dataclass(frozen=True)
class TableChoices:
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """For a heading as it is written, one of FIELDS, or "" to ignore its column."""
    involvement: Literal["percent", "fraction"] | None = None
    """The unit of an involvement that is a bare number, where the heading gives none."""


NO_CHOICES = TableChoices()


class TableQuestion(TrusError):
    """The table can be read once the user has made a choice."""

    def __init__(
        self,
        message: str,
        option: Literal["sheet", "involvement", "column"] = "column",
        answers: Iterable[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.option = option
        self.answers = tuple(answers)
        """The possible answers: sheet names, `percent` and `fraction`, or headings."""
        self.columns = dict(columns or {})
        """Each heading and the field that it was read as, as far as that is known."""
