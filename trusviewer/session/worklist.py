"""The open study, its cases and the selected one. Use from the GUI thread only."""

from psygnal import Signal

from trusviewer.domain.volume import Review
from trusviewer.session.biopsy import Biopsy, grouped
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
        self.biopsies: list[Biopsy] = []
        self.current: Case | None = None
        self.order: list[Case] | None = None
        """The cases as the user has filtered and sorted them."""
        self.walk: list[Case] | None = None
        """When set, paging follows these cases. Choosing a case outside them clears it."""

    @property
    def biopsy(self) -> Biopsy | None:
        return self.current.biopsy if self.current else None

    def regroup(self, blind_reader: str | None) -> None:
        self.biopsies = grouped(self.cases, blind_reader)
        self.cases, self.order = [case for each in self.biopsies for case in each.cases], None
        self.listed.emit()

    def next_unreviewed(self) -> Case | None:
        """The next case after the current one, going round, that has an image to review."""
        order = self.order or self.cases
        start = order.index(self.current) if self.current in order else -1
        for case in order[start + 1 :] + order[: max(start, 0)]:
            reviewable = (
                case.has_image if case.loaded else case.entry.source and not case.load_error
            )
            if reviewable and case.review is Review.UNREVIEWED:
                return case
        return None

    def patient_cases(self, case: Case) -> list[Case]:
        patient = case.entry.patient
        return [each for each in self.cases if each.entry.patient == patient] if patient else [case]
