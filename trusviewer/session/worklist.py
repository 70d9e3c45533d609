"""The open study, its cases and the selected one. Use from the GUI thread only."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from psygnal import Signal

from trusviewer.domain.chronology import Chronology
from trusviewer.domain.readers import CONSENSUS
from trusviewer.domain.volume import Review
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case, Change
from trusviewer.study.study import Study


class Worklist:
    listed = Signal()
    """The cases, or their names, have changed."""
    selected = Signal()
    case_changed = Signal(Case, Change)

    def __init__(self, study: Study) -> None:
        self.study = study
        self.cases: list[Case] = []
        self.biopsies: list[Biopsy[Case]] = []
        self.current: Case | None = None
        self.order: list[Case] | None = None
        """The cases as the user has filtered and sorted them."""
        self.walk: list[Case] | None = None
        """When set, paging follows these cases. Choosing a case outside them clears it."""

    @property
    def biopsy(self) -> Biopsy[Case] | None:
        return self.current.biopsy if self.current else None

    def regroup(self, blind_reader: str | None) -> None:
        self.biopsies = grouped(self.cases, blind_reader)
        self.cases, self.order = [case for each in self.biopsies for case in each.cases], None
        self.listed.emit()

    def next_unreviewed(self) -> Case | None:
        """The next case after the current one, going round, that has an image to review.

        An adjudicator reviews only those whose readers' work gives no final reading, and first
        those of the `walk`.
        """
        walk = self.walk if self.walk and self.study.reader == CONSENSUS else []
        for case in self._after_current(walk) + self._after_current(self.order or self.cases):
            reviewable = (
                case.has_image if case.loaded else case.entry.source and not case.load_error
            )
            wanted = self.study.reader != CONSENSUS or case.scan.unsettled
            if reviewable and wanted and case.review is Review.UNREVIEWED:
                return case
        return None

    def _after_current(self, order: list[Case]) -> list[Case]:
        start = order.index(self.current) if self.current in order else -1
        return order[start + 1 :] + order[: max(start, 0)]

    def patient_cases(self, case: Case) -> list[Case]:
        patient = case.entry.patient
        return [each for each in self.cases if each.entry.patient == patient] if patient else [case]


def grouped(cases: Iterable[Case], blind_reader: str | None = None) -> list[Biopsy[Case]]:
    """Sort cases into biopsies, a patient's together. Each case is told its own."""
    members: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        members[case.scan.biopsy_key].append(case)
    patients: dict[str, list[Biopsy[Case]]] = defaultdict(list)
    for key, own in members.items():
        biopsy = _joined(key, own)
        biopsy.blind_reader = blind_reader
        patients[biopsy.patient].append(biopsy)
    for biopsies in patients.values():
        biopsies.sort(key=lambda biopsy: (not biopsy.cores, biopsy.main.scan.biopsy_id or 0))
        listed = [biopsy for biopsy in biopsies if biopsy.patient and biopsy.is_listed]
        for number, biopsy in enumerate(listed, 1):
            biopsy.place = number, len(listed)
        days: dict[str, list[Case]] = defaultdict(list)
        for biopsy in biopsies:
            day = biopsy.main.entry.date if biopsy.patient and biopsy not in listed else ""
            biopsy.visit = days[day] if day else []
            biopsy.visit += biopsy.cases
            biopsy.of_patient = biopsies if biopsy.patient else [biopsy]
        _join_examinations(biopsies)
    return [biopsy for biopsies in patients.values() for biopsy in _in_order_of_time(biopsies)]


def _join_examinations(biopsies: Sequence[Biopsy[Case]]) -> None:
    """Join one patient's images of a DICOM study, under its biopsy or else its first volume.

    Two biopsies that tables list are never joined, and no image is guessed to be of one of them.
    """
    studies: dict[str, list[Biopsy[Case]]] = defaultdict(list)
    for biopsy in biopsies:
        biopsy.examination = [biopsy]
        uids = {case.entry.study_uid for case in biopsy.cases if not case.scan.superseded} - {""}
        if biopsy.patient and len(uids) == 1:
            studies[uids.pop()].append(biopsy)
    for members in studies.values():
        if sum(each.is_listed for each in members) > 1:
            members[:] = [each for each in members if not each.is_listed]
        members.sort(
            key=lambda b: (not b.is_listed, not b.main.entry.is_volume, b.main.scan.id or 0)
        )
        for biopsy in members:
            biopsy.examination = members


def _in_order_of_time(biopsies: Sequence[Biopsy[Case]]) -> list[Biopsy[Case]]:
    """One patient's biopsies, each followed by the rest of its examination; then other images."""
    leads = [each for each in biopsies if each.lead is each]
    dated = [each for each in leads if each.patient and each.is_listed]
    if len(dated) > 1:
        order = Chronology([each.occasion for each in dated]).order
        leads = [*(dated[n] for n in order), *(each for each in leads if each not in dated)]
    return [biopsy for lead in leads for biopsy in lead.examination]


def _joined(key: str, cases: Sequence[Case]) -> Biopsy[Case]:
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


def _rank(case: Case, numbers: dict[str, int]) -> tuple[int, ...]:
    """The sort key of a biopsy's cases: whole images first, and frames in the table's order."""
    entry = case.entry
    if entry.core:
        return 2, numbers.get(entry.core.key, len(numbers)), case.scan.id or 0
    placed = entry.outline or any(core.track_lps for core in entry.cores)
    return 0 if entry.source else 1 if placed else 3, case.scan.id or 0
