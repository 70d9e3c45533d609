"""The rows of a study's tables of patients, biopsies, cores and images. Each field is a column."""

import json
from dataclasses import astuple
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from trusviewer.domain.core import Core
from trusviewer.domain.geometry import vector3
from trusviewer.domain.pathology import Grade
from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.statements import Statement, Topic


class PatientRow(NamedTuple):
    id: int
    centre: str
    code: str
    """The patient's id at that centre, as it is spelled there."""

    @property
    def name(self) -> str:
        return Core("", self.code, self.centre).patient


class TableRow(NamedTuple):
    id: int
    name: str
    place: str = ""
    """The table's path as a JSON link (see `links`). Empty if format 1 or 2 kept only a name."""
    sheet: str = ""
    choices: str = "{}"
    """The user's choices for reading the table, as JSON."""
    listed: str = "{}"
    """JSON that maps the digest of each biopsy's rows, as last read, to that biopsy's id."""


class BiopsyRow(NamedTuple):
    """One biopsy of one patient. An image that no table lists has a biopsy row to itself."""

    id: int
    patient: int | None
    listed_in: int | None = None
    listed_centre: str = ""
    listed_code: str = ""
    """The patient id that the table gives. The user may have moved the biopsy to another."""
    label: str = ""
    date: str = ""
    series_uid: str = ""


class CoreValues(NamedTuple):
    """All that a table says of a core, apart from whose it is."""

    site: str
    grade: str | None
    """The grade as JSON [cancer, patterns, Gleason sum, group]. None while pending."""
    involvement_percent: float | None
    cancer_length_mm: float | None
    track_lps: str | None
    psa_ng_ml: float | None
    gland_ml: float | None
    age_years: float | None = None

    @classmethod
    def of(cls, core: Core) -> "CoreValues":
        return cls(
            core.site,
            _grade_text(core.grade) if core.grade else None,
            core.involvement_percent,
            core.cancer_length_mm,
            json.dumps(core.track_lps) if core.track_lps else None,
            core.psa_ng_ml,
            core.gland_ml,
            core.age_years,
        )


class CoreRow(NamedTuple):
    id: int
    biopsy: int
    key: str
    """The identifier by which statements and drawn tracks refer to the core. It never changes."""
    name: str
    numbered: bool
    position: int
    withdrawn: bool
    """Whether the table no longer lists the core, which is kept for its readers' entries."""
    site: str
    grade: str | None
    involvement_percent: float | None
    cancer_length_mm: float | None
    track_lps: str | None
    psa_ng_ml: float | None
    gland_ml: float | None
    age_years: float | None = None

    @classmethod
    def of(cls, row_id: int, biopsy_id: int, core: Core, position: int) -> "CoreRow":
        names = core.key, core.core_id, core.numbered, position, False
        return cls._make((row_id, biopsy_id, *names, *CoreValues.of(core)))

    @property
    def values(self) -> CoreValues:
        return CoreValues._make(self[-len(CoreValues._fields) :])

    def as_core(self, patient: PatientRow, biopsy: BiopsyRow, table: str = "") -> Core:
        track = None
        if self.track_lps:
            base, tip = json.loads(self.track_lps)
            track = vector3(base), vector3(tip)
        return Core(
            self.name,
            patient.code,
            patient.centre,
            self.site,
            grade_of(self.grade),
            self.involvement_percent,
            track,
            self.cancer_length_mm,
            self.psa_ng_ml,
            biopsy.series_uid,
            biopsy.label,
            self.gland_ml,
            biopsy.date,
            table=table,
            numbered=bool(self.numbered),
            key=self.key,
            age_years=self.age_years,
        )


class PairingRule(StrEnum):
    """Who decides which biopsy an image belongs to."""

    AUTOMATIC = ""
    USER = "user"
    WITH_TABLE = "with table"
    """The file overwrote another image's, so it joins a biopsy only if added with its table."""


class ImageRow(NamedTuple):
    """One image. A row with no files is a placeholder for cores that no image shows."""

    id: int
    biopsy: int
    core: str | None
    """The key of the core that a frame shows."""
    name: str
    file_name: str
    links: str
    """JSON links to the files of the image, its outline and its targets."""
    stated_patient: str = ""
    """The patient id that the image's header or a `cases.csv` gives."""
    series_uid: str = ""
    date: str = ""
    pairing: str = PairingRule.AUTOMATIC
    superseded: bool = False
    """Whether the image's file has since been overwritten with another image."""
    study_uid: str = ""
    is_volume: bool = False
    """With `study_uid`, what its DICOM headers say of its part in an examination."""


class StatementRow(NamedTuple):
    id: int
    biopsy: int
    core: str
    topic: str
    value: str
    author: str
    time: str
    blind: bool
    listed: str
    came_with: int | None = None
    """The image that it was said of while that stood alone. It goes wherever that image goes."""
    reader: str = EVERYONE

    @classmethod
    def of(cls, row_id: int, biopsy: int, said: Statement) -> "StatementRow":
        what = said.core_key, said.topic.value, json.dumps(said.value)
        made = said.author, said.time, said.blind
        return cls(row_id, biopsy, *what, *made, json.dumps(said.listed), reader=said.reader)

    @property
    def statement(self) -> Statement:
        what = self.core, Topic(self.topic), json.loads(self.value)
        made = self.author, self.time, bool(self.blind)
        return Statement(*what, *made, json.loads(self.listed), self.reader)


@cache
def _grade_text(grade: Grade) -> str:
    return json.dumps(astuple(grade))


@cache
def grade_of(text: str | None) -> Grade | None:
    if text is None:
        return None
    cancer, patterns, total, group = json.loads(text)
    return Grade(cancer, patterns and tuple(patterns), total, group)
