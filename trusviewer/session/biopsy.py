"""One patient on one occasion: its images, its cores, and what readers have said of them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from trusviewer.domain.core import Core
from trusviewer.domain.statements import WHOLE, Log, Statement, Statements, Topic
from trusviewer.study.scans import corrected

if TYPE_CHECKING:
    from trusviewer.session.case import Case


class Biopsy:
    """An image that has no cores is a biopsy by itself. Changed on one thread only."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.cases: list[Case] = []
        """The one that shows most of it comes first."""
        self.stored: Log = ()
        self.unsaved: Log = ()
        self.said = Statements()
        self.cores: dict[str, Core] = {}
        self.frames: dict[str, Case] = {}
        """By their core's key."""
        self.place = (1, 1)
        """Its number among its patient's biopsies, and how many there are."""
        self.blind_reader: str | None = None

    @property
    def main(self) -> "Case":
        return self.cases[0]

    @property
    def patient(self) -> str:
        return self.main.entry.patient

    @property
    def label(self) -> str:
        return next((core.biopsy_label for core in self.cores.values()), "")

    @property
    def date(self) -> str:
        return next((core.date for core in self.cores.values()), "")

    def refresh(self) -> None:
        """Bring the cores, here and in each case, up to date with the statements."""
        had, self.said = self.said.log, Statements((*self.stored, *self.unsaved))
        for case in self.cases if had or self.said.log else ():
            case.scan = replace(case.scan, entry=corrected(case.entry, self.said))
        self.frames = {case.entry.core.key: case for case in self.cases if case.entry.core}
        listed = [core for case in self.cases for core in case.entry.cores]
        listed += [case.entry.core for case in self.cases if case.entry.core]
        self.cores = {core.key: core for core in (*listed, *self.said.added(self.patient))}

    def hides(self, core_key: str) -> bool:
        reader = self.blind_reader
        return reader is not None and self.said.latest(core_key, Topic.PRI_MUS, reader) is None

    @property
    def hidden(self) -> bool:
        """What sums the cores up is hidden for as long as any one of them is."""
        return self.blind_reader is not None and any(map(self.hides, self.cores or [WHOLE]))

    @property
    def fingerprint(self) -> str:
        """Of the findings that a person signs: the cores, the statements and the images' edits.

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
        topics = (Topic.PRI_MUS, Topic.NOTE, Topic.PSA, Topic.VOLUME)
        said = sorted(
            json.dumps((each.core_key, topic.value, each.slot[2], each.value))
            for topic in topics
            for each in self.said.standing(topic)
        )
        edits = sorted(case.last_edit for case in self.cases if case.last_edit[0])
        return hashlib.sha256(json.dumps((cores, said, edits)).encode()).hexdigest()[:16]

    @property
    def signature(self) -> Statement | None:
        """Its value holds the parts that were signed: see `study.signatures`."""
        return self.said.latest(WHOLE, Topic.SIGNED)


def grouped(cases: Iterable["Case"], blind_reader: str | None = None) -> list[Biopsy]:
    """Sort cases into biopsies, a patient's together. Each case is told its own."""
    members: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        members[case.scan.biopsy_key].append(case)
    patients: dict[str, list[Biopsy]] = defaultdict(list)
    for key, own in members.items():
        biopsy = _joined(key, own)
        biopsy.blind_reader = blind_reader
        patients[biopsy.patient].append(biopsy)
    for biopsies in patients.values():
        biopsies.sort(key=lambda biopsy: (not biopsy.cores, biopsy.main.scan.biopsy_id or 0))
        listed = [
            biopsy
            for biopsy in biopsies
            if biopsy.patient and any(not core.added for core in biopsy.cores.values())
        ]
        for number, biopsy in enumerate(listed, 1):
            biopsy.place = number, len(listed)
    return [biopsy for biopsies in patients.values() for biopsy in biopsies]


def _joined(key: str, cases: Sequence["Case"]) -> Biopsy:
    earlier = dict.fromkeys(case.biopsy for case in cases if case.biopsy)
    biopsy = next((each for each in earlier if each.key == key), None) or Biopsy(key)
    # A log only grows, so the longest is the latest.
    biopsy.stored = max((biopsy.stored, *(case.scan.said for case in cases)), key=len)
    listed = [core.key for case in cases for core in case.entry.cores]
    numbers = {core_key: number for number, core_key in enumerate(listed)}
    biopsy.cases = sorted(cases, key=lambda case: _rank(case, numbers))
    for case in cases:
        case.biopsy = biopsy
    biopsy.refresh()
    return biopsy


def _rank(case: "Case", numbers: dict[str, int]) -> tuple[int, ...]:
    """Frames go in the order of the core table."""
    entry = case.entry
    if entry.core:
        return 2, numbers.get(entry.core.key, len(numbers)), case.scan.id or 0
    placed = entry.outline or any(core.track_lps for core in entry.cores)
    return 0 if entry.source else 1 if placed else 3, case.scan.id or 0
