"""One patient on one occasion: its images, its cores, and what readers have said of them."""

import hashlib
import json
from dataclasses import replace
from typing import Generic, Protocol, TypeVar

from trusviewer.domain.chronology import Occasion
from trusviewer.domain.clinical import Clinical
from trusviewer.domain.core import Core
from trusviewer.domain.dates import may_be_same_day, possible_dates
from trusviewer.domain.statements import DETAILS, WHOLE, Log, Statement, Statements, Topic
from trusviewer.study.scans import Scan, corrected


class Member(Protocol):
    """What a biopsy needs of each of its cases."""

    scan: Scan

    @property
    def last_edit(self) -> tuple[int, str]: ...


C = TypeVar("C", bound=Member)


class Biopsy(Generic[C]):
    """An image that has no cores is a biopsy by itself. Changed on one thread only."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.cases: list[C] = []
        """The case that shows most of the biopsy comes first."""
        self.visit: list[C] = []
        """Its cases or, if no table lists it, all such images of its patient from the same day."""
        self.examination: list[Biopsy[C]] = [self]
        """All of its patient's that are of its DICOM study. They share the first one's report."""
        self.of_patient: list[Biopsy[C]] = [self]
        """All of its patient's, in the order that they were added."""
        self.stored: Log = ()
        self.unsaved: Log = ()
        self.said = Statements()
        self.cores: dict[str, Core] = {}
        self.frames: dict[str, C] = {}
        """The cases that are a core's frame, by that core's key."""
        self.place = (1, 1)
        """Its number among its patient's biopsies as they were added, and how many there are."""
        self.blind_reader: str | None = None

    @property
    def main(self) -> C:
        return self.cases[0]

    @property
    def lead(self) -> "Biopsy[C]":
        """The one that holds its examination's details and sign-off."""
        return self.examination[0]

    @property
    def examination_cases(self) -> list[C]:
        return [case for each in self.examination for case in each.cases]

    @property
    def examination_cores(self) -> list[Core]:
        return [core for each in self.examination for core in each.cores.values()]

    def detail(self, topic: Topic) -> str:
        """What a reader entered of its examination, perhaps before the present lead was added."""
        given = (each.said.value(WHOLE, topic) for each in self.examination)
        return str(next(filter(None, given), ""))

    @property
    def is_listed(self) -> bool:
        """Whether a table or a file's name lists its cores, and not only a reader."""
        return any(not core.added for core in self.cores.values())

    @property
    def patient(self) -> str:
        return self.main.scan.entry.patient

    @property
    def label(self) -> str:
        return next((core.biopsy_label for core in self.cores.values()), "")

    @property
    def date(self) -> str:
        """The date that a reader entered, or else its table's, or else its images' study date."""
        if entered := self.detail(Topic.DATE):
            return str(entered)
        listed = next((core.date for core in self.cores.values()), "")
        scanned = {case.scan.entry.date for case in self.cases} - {""}
        if len(scanned) == 1 and (
            not possible_dates(listed) or may_be_same_day(listed, min(scanned))
        ):
            return min(scanned)
        return listed

    @property
    def age_years(self) -> float | None:
        """The age that a reader entered, or else its table's."""
        entered = self.said.value(WHOLE, Topic.AGE)
        return float(entered) if entered else Clinical.of(list(self.cores.values())).age_years

    @property
    def occasion(self) -> Occasion:
        return Occasion(self.date, self.age_years, str(self.said.value(WHOLE, Topic.ORDER) or ""))

    def refresh(self) -> None:
        """Bring the cores, here and in each case, up to date with the statements."""
        had, self.said = self.said.log, Statements((*self.stored, *self.unsaved))
        for case in self.cases if had or self.said.log else ():
            case.scan = replace(case.scan, entry=corrected(case.scan.entry, self.said))
        self.frames = {core.key: case for case in self.cases if (core := case.scan.entry.core)}
        listed = [core for case in self.cases for core in case.scan.entry.cores]
        listed += [core for case in self.cases if (core := case.scan.entry.core)]
        self.cores = {core.key: core for core in (*listed, *self.said.added(self.patient))}

    def hides(self, core_key: str) -> bool:
        reader = self.blind_reader
        return reader is not None and self.said.latest(core_key, Topic.PRI_MUS, reader) is None

    @property
    def hidden(self) -> bool:
        """Whether blinded reading hides its summary, because a core is hidden."""
        return self.blind_reader is not None and any(map(self.hides, self.cores or [WHOLE]))

    @property
    def fingerprint(self) -> str:
        """A digest of what a person signs: the cores, the statements and the images' edits.

        Signatures store it, so it is part of the study's format.
        """
        cores = sorted(
            json.dumps(
                (
                    (core.key, core.site, str(core.grade), core.track_lps),
                    (core.cancer_length_mm, core.involvement_percent, core.psa_ng_ml),
                )
            )
            for core in self.cores.values()
        )
        topics = (Topic.PRI_MUS, Topic.NOTE, Topic.PSA, Topic.AGE, Topic.VOLUME, *DETAILS)
        topics_signed = (each for each in topics if each is not Topic.ORDER)
        said = sorted(
            json.dumps((each.core_key, topic.value, each.slot[2], each.value))
            for topic in topics_signed
            for each in self.said.standing(topic)
        )
        edits = sorted(case.last_edit for case in self.cases if case.last_edit[0])
        return hashlib.sha256(json.dumps((cores, said, edits)).encode()).hexdigest()[:16]

    @property
    def signature(self) -> Statement | None:
        """The examination's latest sign-off. Its value holds what was signed: see `signatures`."""
        return self.lead.said.latest(WHOLE, Topic.SIGNED)
