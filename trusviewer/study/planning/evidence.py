"""Evidence that two listings are of the same patient or biopsy, rather than alike by chance."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from trusviewer.domain.core import SITES, TARGET, Core, site_codes, site_key
from trusviewer.domain.dates import dates_differ, may_be_same_day
from trusviewer.domain.errors import TrusError
from trusviewer.study.rows import BiopsyRow, CoreRow, CoreValues, grade_of

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?|q[1-4]"
)
_DATE_IN_NAME = re.compile(
    rf"(?<!\d)(\d\d?[-_./]){{0,2}}(19|20)\d\d([-_./]?\d\d){{0,2}}(?!\d)|(?<![a-z])({_MONTH})(?![a-z\d])"
)
_CENTRE_IN_NAME = re.compile("hospital|clinic|cent(re|er)|site", re.IGNORECASE)
_RECORD_NUMBER_DIGITS, _SPECIMEN_DIGITS = 5, 3


@dataclass(frozen=True)
class Listing:
    """One biopsy as a table lists it, or as the study holds it."""

    centre: str
    code: str
    label: str
    date: str
    series_uid: str
    rows: Sequence[CoreValues]
    """With the sites as `site_codes` gives them."""
    core_ids: Sequence[str]
    """The ids that the table gives its cores. Empty if they are numbered by their rows."""

    @classmethod
    def of(cls, cores: Sequence[Core]) -> "Listing":
        first, rows = cores[0], _coded([CoreValues.of(core) for core in cores])
        heading = first.centre, first.patient_id, first.biopsy, first.date, first.series_uid
        return cls(*heading, rows, [core.core_id for core in cores if not core.numbered])

    @classmethod
    def stored(cls, row: BiopsyRow, cores: Sequence[CoreRow]) -> "Listing":
        heading = row.listed_centre, row.listed_code, row.label, row.date, row.series_uid
        rows = _coded([core.values for core in cores])
        return cls(*heading, rows, [c.name for c in cores if not c.numbered])

    @cached_property
    def digest(self) -> str:
        """A hash of all that it says, in order. Studies store it."""
        heading = self.centre, self.code, self.label, self.date, self.series_uid
        # Format 3 had no age, and its digests must still match.
        rows = [row if row.age_years else row[:-1] for row in self.rows]
        return hashlib.sha256(json.dumps([heading, rows, self.core_ids]).encode()).hexdigest()[:20]

    @cached_property
    def specimens(self) -> frozenset[str]:
        """Its cores' ids if they are a laboratory's numbers, such as S24-118, and not row numbers.

        An id made of the patient's and a site comes again at their next biopsy, so it is not one.
        """
        own = [
            name.casefold().replace(self.code.casefold(), "", len(self.code) > 2)
            for name in self.core_ids
        ]
        is_serial = all(name.isdigit() and len(name) < _RECORD_NUMBER_DIGITS for name in own)
        if is_serial or any(sum(map(str.isdigit, name)) < _SPECIMEN_DIGITS for name in own):
            return frozenset()
        return frozenset(name.casefold() for name in self.core_ids)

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
        measured = any(row.cancer_length_mm or row.involvement_percent for row in self.rows)
        return self.has_psa_or_track or measured or (self.has_cancer and len(self.rows) >= 3)

    @property
    def has_psa_or_track(self) -> bool:
        return any(row.track_lps or row.psa_ng_ml for row in self.rows)

    def resembles(self, old: "Listing") -> bool:
        """Whether it keeps most of the old rows, and those are too distinctive to be chance."""
        kept = list((Counter(self.rows) & Counter(old.rows)).elements())
        return len(kept) > len(old.rows) / 2 and replace(old, rows=kept).is_distinctive

    def is_other_occasion(self, other: "Listing") -> bool:
        """Whether the series, date or biopsy id shows two listings to be different biopsies."""
        if self.series_uid and other.series_uid:
            return self.series_uid != other.series_uid
        labels = {self.label.casefold(), other.label.casefold()} - {""}
        return len(labels) > 1 or dates_differ(self.date, other.date)

    def is_same_occasion(self, other: "Listing") -> bool:
        """Whether a series, a date, a biopsy id or a specimen says that they are one biopsy."""
        named = (self.series_uid and other.series_uid) or (self.label and other.label)
        agree = named or may_be_same_day(self.date, other.date) or self.specimens & other.specimens
        return bool(agree) and not self.is_other_occasion(other)

    def has_other_specimens(self, other: "Listing") -> bool:
        return bool(self.specimens and other.specimens) and not self.specimens & other.specimens

    def may_correct(self, old: "Listing") -> bool:
        """Whether it could be an edit of the old rows, with no sign of being another biopsy."""
        if self.is_other_occasion(old):
            return False
        if self.content == old.content:
            return True
        ids, old_ids = ({name.casefold() for name in each.core_ids} for each in (self, old))
        if ids and old_ids and not ids & old_ids:
            return False
        if self.is_same_occasion(old):
            return True
        psa, old_psa = ({row.psa_ng_ml for row in each.rows} - {None} for each in (self, old))
        cured = old.has_cancer and not self.has_cancer and psa and old_psa and not psa & old_psa
        sites, old_sites = (
            Counter(row.site for row in each.rows if row.site in SITES) for each in (self, old)
        )
        doubled = len(old_sites) > 1 and all(sites[site] >= 2 * n for site, n in old_sites.items())
        return not (cured or doubled)

    def is_relabelling_of(self, old: "Listing") -> bool:
        """Whether the same rows under another patient's id or date must be the same biopsy."""
        if old.series_uid and self.series_uid and old.series_uid != self.series_uid:
            return self.is_distinctive and self.code == old.code
        if loose_id(self.code) == loose_id(old.code):
            return self.is_distinctive and not self.has_other_specimens(old)
        if self.is_other_occasion(old) or self.has_other_specimens(old):
            return False
        telling = self.has_cancer or may_be_same_day(self.date, old.date)
        return self.is_distinctive or (telling and look_alike(old.code, self.code))

    def completes(self, other: "Listing") -> bool:
        """Whether this listing has all the other's rows, and differs only by filling in gaps."""
        free = list(self.rows)
        for old in sorted(other.rows, key=lambda row: row.grade is None):
            fuller = [new for new in free if fills_in(new, old)]
            if not fuller:
                return False
            free.remove(old if old in fuller else fuller[0])
        return True


def _coded(rows: Sequence[CoreValues]) -> list[CoreValues]:
    codes = site_codes([row.site for row in rows])
    return [row._replace(site=code) for row, code in zip(rows, codes, strict=True)]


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
    same = site_key(old) == site_key(new)
    return same or (old == TARGET and Core("", "", site=new).targeted)


def loose_id(code: str) -> str:
    """Return an id without what a spreadsheet or a typist loses: letter case and leading zeros."""
    return code.lstrip("0") if code.isdigit() else code.casefold()


def loose_centre(centre: str) -> str:
    """Return a centre's name without letter case, spaces or punctuation."""
    return "".join(filter(str.isalnum, centre.casefold()))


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


def named_for_other_centres(first: Path, second: Path) -> bool:
    """Whether two files are named as two centres' are, like `hospitalA` and `hospitalB`."""
    names = sorted(
        (_DATE_IN_NAME.sub("", path.stem.casefold()) for path in (first, second)), key=len
    )
    return all(map(_CENTRE_IN_NAME.search, names)) and names[0] not in names[1]


def lies_near(image: Path, tables: Iterable[Path]) -> bool:
    """Whether an image is under a table's folder, or under a folder beside that."""
    return any(image.resolve().is_relative_to(table.parent.parent) for table in tables)
