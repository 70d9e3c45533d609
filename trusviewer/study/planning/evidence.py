"""Evidence that two listings are of the same patient or biopsy, rather than alike by chance."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from trusviewer.domain.core import TARGET, Core
from trusviewer.domain.errors import TrusError
from trusviewer.formats.discovery.pairing import dates_differ
from trusviewer.study.rows import CoreValues, grade_of

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?|q[1-4]"
)
_DATE_IN_NAME = re.compile(
    rf"(?<!\d)(\d\d?[-_./]){{0,2}}(19|20)\d\d([-_./]?\d\d){{0,2}}(?!\d)|(?<![a-z])({_MONTH})(?![a-z\d])"
)
_RECORD_NUMBER_DIGITS = 5


@dataclass(frozen=True)
class Listing:
    """One biopsy as a table lists it, or as the study holds it."""

    centre: str
    code: str
    label: str
    date: str
    series_uid: str
    rows: Sequence[CoreValues]

    @classmethod
    def of(cls, cores: Sequence[Core]) -> "Listing":
        first, rows = cores[0], [CoreValues.of(core) for core in cores]
        return cls(first.centre, first.patient_id, first.biopsy, first.date, first.series_uid, rows)

    @cached_property
    def content(self) -> frozenset[tuple[CoreValues, int]]:
        """The rows as a multiset, which is equal for the same rows in any order."""
        return frozenset(Counter(self.rows).items())

    @property
    def has_cancer(self) -> bool:
        return any((grade := grade_of(row.grade)) and grade.cancer for row in self.rows)

    @property
    def is_distinctive(self) -> bool:
        """Whether another biopsy is unlikely to have the same rows. Benign ones often do."""
        measured = any(
            row.track_lps or row.psa_ng_ml or row.cancer_length_mm or row.involvement_percent
            for row in self.rows
        )
        return measured or (self.has_cancer and len(self.rows) >= 3)

    def is_other_occasion(self, other: "Listing") -> bool:
        """Whether the series, date or biopsy id shows two listings to be different biopsies."""
        if self.series_uid and other.series_uid:
            return self.series_uid != other.series_uid
        labels = {self.label.casefold(), other.label.casefold()} - {""}
        return len(labels) > 1 or dates_differ(self.date, other.date)

    def is_same_occasion(self, other: "Listing") -> bool:
        """Whether the series, date or biopsy id shows two listings to be the same biopsy."""
        pairs = zip(
            (self.series_uid, self.date, self.label),
            (other.series_uid, other.date, other.label),
            strict=True,
        )
        return any(map(all, pairs)) and not self.is_other_occasion(other)

    def completes(self, other: "Listing") -> bool:
        """Whether this listing has all the other's rows, and differs only by filling in gaps."""
        free = list(self.rows)
        for old in sorted(other.rows, key=lambda row: row.grade is None):
            fuller = [new for new in free if fills_in(new, old)]
            if not fuller:
                return False
            free.remove(old if old in fuller else fuller[0])
        return True


def fills_in(new: CoreValues, old: CoreValues) -> bool:
    before, after = grade_of(old.grade), grade_of(new.grade)
    try:
        if before and not (after and before.refined_by(after) == after):
            return False
    except TrusError:
        return False
    others = zip(old[2:], new[2:], strict=True)
    return same_site(old.site, new.site) and all(was in (None, now) for was, now in others)


def same_site(old: str, new: str) -> bool:
    """Whether two site labels agree. An old bare `Target` matches any new target."""
    return old.casefold() == new.casefold() or (old == TARGET and Core("", "", site=new).targeted)


def loose_id(code: str) -> str:
    """Return an id without what a spreadsheet or a typist loses: letter case and leading zeros."""
    return code.lstrip("0") if code.isdigit() else code.casefold()


def is_record_number(code: str) -> bool:
    """Whether an id is too long for two hospitals to share by chance, as they do 1 or P7."""
    digits = "".join(filter(str.isdigit, code)).lstrip("0")
    return len(digits) >= _RECORD_NUMBER_DIGITS


def look_alike(first: str, second: str) -> bool:
    """Whether one id could be a mistyping of the other."""
    first, second = first.casefold(), second.casefold()
    return sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() > 0.6


def differ_by_date(first: Path, second: Path) -> bool:
    """Whether two paths differ only in a date, as one clinic's exports of two periods do."""
    texts = [path.with_suffix("").as_posix().casefold() for path in (first, second)]
    undated = {_DATE_IN_NAME.sub("*", text) for text in texts}
    return texts[0] != texts[1] and len(undated) == 1


def lies_near(image: Path, tables: Iterable[Path]) -> bool:
    """Whether an image is under a table's folder, or under a folder beside that."""
    return any(image.resolve().is_relative_to(table.parent.parent) for table in tables)
