"""The worklist's rows: what each says, and which come first. Nothing hidden is sorted or sought."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from trusviewer.domain.findings import Findings, severity
from trusviewer.domain.volume import Review
from trusviewer.session import wording
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review import history, summary

COLUMNS = ("Case", "Grade", "Result", "Review")
SIGNED, CHANGED, STARTED = "signed", "changed", "started"


@dataclass
class WorklistLine:
    """One examination, under the biopsy that leads it."""

    biopsy: Biopsy[Case]

    @cached_property
    def cases(self) -> list[Case]:
        return self.biopsy.examination_cases

    @cached_property
    def hidden(self) -> bool:
        return any(each.hidden for each in self.biopsy.examination)

    @cached_property
    def is_upgrade(self) -> bool:
        return bool(self.findings.positive and history.course_of(self.biopsy).upgrade)

    @cached_property
    def findings(self) -> Findings:
        return Findings([] if self.hidden else self.biopsy.examination_cores)

    @cached_property
    def state(self) -> str:
        biopsy = self.biopsy
        reviews = {case.review for case in self.cases if case.entry.source}
        if biopsy.signature:
            return CHANGED if summary.changed_since_signed(biopsy) else SIGNED
        if Review.FLAGGED in reviews:
            return Review.FLAGGED
        if reviews and Review.UNREVIEWED not in reviews:
            return min(reviews)
        return STARTED if biopsy.said.log or reviews - {Review.UNREVIEWED} else ""

    @cached_property
    def name(self) -> str:
        biopsy, (place, count) = self.biopsy, self.biopsy.place
        if not biopsy.is_listed:
            # A scanner's numbered folder says less than the day does.
            numbered = (
                biopsy.patient and biopsy.main.entry.is_volume and biopsy.main.title.isdigit()
            )
            what = biopsy.date if numbered or len(biopsy.examination) > 1 else ""
            return " ".join(
                dict.fromkeys(filter(None, (biopsy.patient, what or biopsy.main.title)))
            )
        return biopsy.patient + (f" ({place}/{count})" if count > 1 else "")

    @cached_property
    def cells(self) -> list[str]:
        count = self.findings.overall
        if not self.biopsy.examination_cores:
            result = wording.worklist_row(self.biopsy.main)[1]
        elif self.hidden or count.pending == count.total:
            result = "hidden" if self.hidden else "pending"
        else:
            result = f"{count.positive} of {count.total}" + ("?" if count.pending else "")
        group = group_cell(self.findings) + (" \N{UPWARDS ARROW}" if self.is_upgrade else "")
        return [self.name, group, result, self.state]

    def _sought_in(self) -> Iterator[tuple[str, str]]:
        """The texts that a search looks in, each with what it is."""
        yield "", self.name
        yield "Biopsy", self.biopsy.label
        yield from (("Image", case.title) for case in self.cases)
        yield from (("Exported as", case.scan.export_name) for case in self.cases)

    @cached_property
    def sought(self) -> str:
        return "\n".join(text for _, text in self._sought_in()).casefold()

    def why_found(self, words: Iterable[str]) -> str:
        """Where the sought words are that its name does not hold, such as `Image f12`."""
        texts = list(self._sought_in())
        first = (next((t for t in texts if word in t[1].casefold()), ("", "")) for word in words)
        return ", ".join(f"{what} {text}" for what, text in dict.fromkeys(first) if what)


def group_cell(findings: Findings) -> str:
    if findings.highest_group:
        return findings.highest_group.replace(" or ", "/")
    count = findings.overall
    return "+" if count.positive else ("B" if count.total and not count.pending else "")


def case_detail(case: Case, result: str) -> str:
    """What is under a row's name: its volume if `result` is not that, else the kind of image."""
    if (volume := wording.short_volume(case)) and volume != result:
        return volume
    return case.view.preview.kind if case.view.preview else ""


def case_cells(case: Case) -> list[str]:
    """An image's row, under its biopsy's."""
    name, result, review = wording.worklist_row(case)
    cores = [case.entry.core] if case.entry.core and not case.hidden else []
    return [name, group_cell(Findings(cores)), result, review]


FILTERS: dict[str, Callable[[WorklistLine], object]] = {
    "All": lambda line: True,
    "Not signed off": lambda line: line.state != SIGNED,
    "Signed off": lambda line: line.state == SIGNED,
    "Flagged": lambda line: any(case.review is Review.FLAGGED for case in line.cases),
    "To adjudicate": lambda line: any(case.scan.unsettled for case in line.cases),
    "Cancer": lambda line: line.findings.positive,
    "GG2 or higher": lambda line: any(c.grade and c.grade.significant for c in line.findings.cores),
    "Upgraded": lambda line: line.is_upgrade,
    "All benign": lambda line: line.cells[1] == "B",
    "Pathology pending": lambda line: line.findings.overall.pending,
}
_SORT_KEYS: list[Callable[[WorklistLine], list[str] | tuple[float, ...]]] = [
    lambda line: [re.sub(r"\d+", lambda digits: digits[0].zfill(12), line.name.casefold())],
    lambda line: (max(map(severity, line.findings.cores), default=-2),),
    lambda line: (line.findings.overall.positive, line.findings.overall.total),
    lambda line: [line.state],
]


def arranged(
    lines: Iterable[WorklistLine], search: str, kind: str, column: int, descending: bool
) -> list[WorklistLine]:
    """Filter and sort the lines. Every word must match; a column below 0 leaves them unsorted."""
    words, wanted = search.casefold().split(), FILTERS[kind]
    kept = [line for line in lines if all(w in line.sought for w in words) and wanted(line)]
    return sorted(kept, key=_SORT_KEYS[column], reverse=descending) if column >= 0 else kept
