"""Decides, for each biopsy that a table lists, whether the study already has it."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.formats.discovery.matching import biopsies_in
from trusviewer.formats.discovery.pairing import lies_in
from trusviewer.study import links, wording
from trusviewer.study.contents import Contents
from trusviewer.study.plan import CORRECTION, NEW, SKIP, Answers, Ask, Plan, Question, TableReading
from trusviewer.study.planning import evidence, tables
from trusviewer.study.planning.evidence import Listing, loose_id
from trusviewer.study.planning.writing import BiopsyWriter
from trusviewer.study.rows import CoreValues, PatientRow, TableRow

_SKIPPED = 0
"""The biopsy id recorded for rows that the user chose to leave out."""


@dataclass(eq=False)
class Listed:
    """One biopsy's rows in the table that is being added."""

    cores: Sequence[Core]
    biopsy_id: int | None = None

    @cached_property
    def listing(self) -> Listing:
        return Listing.of(self.cores)

    @cached_property
    def digest(self) -> str:
        rows = self.listing, [core.core_id for core in self.cores]
        return hashlib.sha256(repr(rows).encode()).hexdigest()[:20]


class TablePlanner:
    """Matches a table's biopsies to stored ones, and adds, corrects or asks about each.

    A table added again from the same path corrects its own biopsies. Any other table needs evidence
    to correct one.
    """

    def __init__(
        self,
        contents: Contents,
        plan: Plan,
        answers: Answers,
        writer: BiopsyWriter,
        reading: TableReading,
        cores: Sequence[Core],
    ) -> None:
        self._contents, self._plan, self._answers, self._writer = contents, plan, answers, writer
        self._reading, self._path = reading, reading.path.resolve()
        self._listed = [Listed(each) for each in biopsies_in(cores)]
        self._stored = {
            row.id: self._listing_of(row.id)
            for row in contents.biopsies
            if contents.cores.of(row.id)
        }
        self._by_patient: dict[str, list[int]] = defaultdict(list)
        self._by_series: dict[str, list[int]] = defaultdict(list)
        for biopsy_id, listing in self._stored.items():
            for code in {loose_id(listing.code), loose_id(contents.patient_of(biopsy_id).code)}:
                self._by_patient[code].append(biopsy_id)
            self._by_series[listing.series_uid].append(biopsy_id)
        self._table = self._own_table()
        self._free = {n for n in self._stored if contents.biopsies[n].listed_in == self._table.id}
        self._taken: set[int] = set()

    def run(self) -> None:
        self._skip_unchanged()
        corrected = self._match_own_biopsies()
        new_rows = {
            row for each in self._listed if each.biopsy_id is None for row in each.listing.rows
        }
        gained = {
            each: set(each.listing.rows) - set(self._stored[each.biopsy_id or 0].rows)
            for each in corrected
        }
        for each in corrected:
            moved = [
                *new_rows,
                *(row for other, rows in gained.items() if other is not each for row in rows),
            ]
            self._writer.correct(each.biopsy_id or 0, each.cores, self._table.id, moved)
        for each in self._listed:
            if each.biopsy_id is None:
                self._place(each)
        for biopsy_id in sorted(self._free):
            self._missing(biopsy_id, list(gained.values()))
        placed = {
            each.digest: each.biopsy_id for each in self._listed if each.biopsy_id is not None
        }
        self._contents.tables.update(self._table.id, listed=json.dumps(placed, sort_keys=True))
        for each in self._listed:
            if each.biopsy_id:
                first = each.cores[0]
                key = self._reading.path, first.patient, first.series_uid or first.biopsy_label
                self._plan.biopsy_ids[key] = each.biopsy_id

    def _listing_of(self, biopsy_id: int) -> Listing:
        row, contents = self._contents.biopsies[biopsy_id], self._contents
        cores = contents.listed_cores(biopsy_id) or contents.cores.of(biopsy_id)
        rows = [core.values for core in cores]
        return Listing(
            row.listed_centre, row.listed_code, row.label, row.date, row.series_uid, rows
        )

    def _is_live(self, biopsy_id: int) -> bool:
        return bool(self._contents.listed_cores(biopsy_id))

    def _take(self, listed: Listed, biopsy_id: int) -> None:
        listed.biopsy_id = biopsy_id
        self._free.discard(biopsy_id)
        self._taken.add(biopsy_id)

    def _of_same_id(self, listing: Listing) -> list[int]:
        """Return the stored biopsies with the listing's series, or a compatible id and centre."""
        found = [
            n
            for n in self._by_patient.get(loose_id(listing.code), ())
            if len({listing.centre.casefold(), self._stored[n].centre.casefold()} - {""}) < 2
        ]
        of_series = self._by_series.get(listing.series_uid, []) if listing.series_uid else []
        return list(dict.fromkeys(of_series + found))

    @cached_property
    def _repeated(self) -> dict[int | None, list[Listing]]:
        """By stored table id: the biopsies of that table that the new one repeats unchanged."""
        found = defaultdict(list)
        for each in self._listed:
            for n in self._of_same_id(each.listing):
                stored = self._stored[n]
                if stored.content == each.listing.content and not stored.is_other_occasion(
                    each.listing
                ):
                    found[self._contents.biopsies[n].listed_in].append(stored)
        return found

    def _is_copy_of(self, table_id: int | None) -> bool:
        """Whether the new table repeats more of a stored table's biopsies than chance would."""
        repeated = self._repeated.get(table_id, [])
        telling = sum(each.has_cancer or each.is_distinctive for each in repeated)
        return len(repeated) > 1 and telling > 0

    def _own_table(self) -> TableRow:
        contents, reading = self._contents, self._reading
        table = tables.table_at(contents, reading) or next(
            filter(self._has_moved_here, contents.tables), None
        )
        place = links.place_of(self._path, contents.folder)
        if table and contents.table_path(table.id) == self._path:
            place = table.place
        table = table or TableRow(contents.tables.next_id, "")
        settings = tables.settings_text(reading.settings)
        name = tables.short_name(self._path)
        return contents.tables.put(
            table._replace(name=name, place=place, sheet=reading.sheet, choices=settings)
        )

    def _has_moved_here(self, table: TableRow) -> bool:
        contents, path = self._contents, self._contents.table_path(table.id)
        if path and (path.exists() or evidence.differ_by_date(path, self._path)):
            return False
        own = [
            n
            for n in self._stored
            if contents.biopsies[n].listed_in == table.id and self._is_live(n)
        ]
        if not path and table.name == tables.short_name(self._path):
            images = (contents.entry_of(image) for n in own for image in contents.images_of(n))
            if any(lies_in(image, self._path.parent) for image in images):
                return True
        return self._is_copy_of(table.id) and len(self._repeated[table.id]) > len(own) / 2

    def _skip_unchanged(self) -> None:
        """Match rows that are unchanged since the table's last import, so they change nothing."""
        remembered = json.loads(self._table.listed)
        for each in self._listed:
            biopsy_id = remembered.get(each.digest)
            if biopsy_id == _SKIPPED or (biopsy_id in self._stored and self._is_live(biopsy_id)):
                self._take(each, biopsy_id)

    def _match_own_biopsies(self) -> list[Listed]:
        """Match rows one-to-one with this table's stored biopsies, strongest evidence first."""
        waiting = [each for each in self._listed if each.biopsy_id is None]
        by_content = defaultdict(list)
        for n in self._free:
            by_content[self._stored[n].content].append(n)

        def of_patient(
            test: Callable[[Listing, Listing, int], bool],
        ) -> Callable[[Listing], list[int]]:
            return lambda new: [
                n
                for n in self._of_same_id(new)
                if not new.is_other_occasion(self._stored[n]) and test(new, self._stored[n], n)
            ]

        def relabelled(new: Listing) -> list[int]:
            return [
                n
                for n in by_content[new.content]
                if self._is_live(n) and _is_relabelled(self._stored[n], new)
            ]

        for find in (
            of_patient(lambda new, old, n: new.content == old.content and new.code == old.code),
            of_patient(lambda new, old, n: new.is_same_occasion(old) and new.code == old.code),
            of_patient(lambda new, old, n: new.content == old.content or new.is_same_occasion(old)),
            of_patient(lambda new, old, n: self._is_live(n) and new.code == old.code),
            of_patient(
                lambda new, old, n: self._is_live(n) and loose_id(new.code) == loose_id(old.code)
            ),
            relabelled,
        ):
            offers = {
                each: [n for n in find(each.listing) if n in self._free]
                for each in waiting
                if each.biopsy_id is None
            }
            wanted = Counter(n for found in offers.values() for n in found)
            for each, found in offers.items():
                if len(found) == 1 and wanted[found[0]] == 1:
                    self._take(each, found[0])
        return [each for each in waiting if each.biopsy_id is not None]

    def _place(self, listed: Listed) -> None:
        """Add, correct or ask about a biopsy that matched none of this table's stored ones."""
        new = listed.listing
        known = [n for n in self._of_same_id(new) if self._is_live(n)]
        own = [n for n in known if n in self._free]
        twins = [
            n for n in self._free if self._stored[n].content == new.content and self._is_live(n)
        ]
        if own or len(twins) == 1:
            self._ask(listed, own or twins, self._patient_among(new, own), "used to list")
            return
        known = [n for n in known if self._same_centre(new, n) or self._is_repeat(new, n)]
        others = [n for n in known if n not in self._taken]
        possible = [n for n in others if not new.is_other_occasion(self._stored[n])]
        repeats = [n for n in possible if self._is_repeat(new, n)]
        finals = [n for n in possible if self._is_final_report(new, n)]
        established = any(n in self._taken and self._has_same_id(new, n) for n in known)
        same_patient = established or any(self._is_same_patient(new, n) for n in others)
        copied = [
            n for n in others if new.content == self._stored[n].content and new.is_distinctive
        ]
        if len(repeats) == 1 and self._stored[repeats[0]].content != new.content:
            self._take(listed, repeats[0])  # It says less than the study knows.
        elif len(sure := repeats or finals) == 1:
            self._take(listed, sure[0])
            self._writer.correct(sure[0], listed.cores, self._table.id)
        elif not others or (
            same_patient and not copied and all(self._is_later_period(new, n) for n in possible)
        ):
            patient = self._patient_among(new, [n for n in known if self._has_same_id(new, n)])
            self._take(listed, self._writer.add(listed.cores, self._table.id, patient))
        else:
            self._ask(listed, possible or copied or others, self._patient_among(new, others), "")

    def _other_path(self, biopsy_id: int) -> Path | None:
        return self._contents.table_path(self._contents.biopsies[biopsy_id].listed_in)

    def _is_dated_apart(self, biopsy_id: int) -> bool:
        path = self._other_path(biopsy_id)
        return bool(path and evidence.differ_by_date(path, self._path))

    def _is_beside(self, biopsy_id: int) -> bool:
        path = self._other_path(biopsy_id)
        return bool(path and path.parent == self._path.parent)

    def _same_centre(self, new: Listing, biopsy_id: int) -> bool:
        same_series = new.series_uid and new.series_uid == self._stored[biopsy_id].series_uid
        centre = self._contents.patient_of(biopsy_id).centre
        return bool(same_series) or centre.casefold() == new.centre.casefold()

    def _has_same_id(self, new: Listing, biopsy_id: int) -> bool:
        return self._contents.patient_of(biopsy_id).code.casefold() == new.code.casefold()

    def _is_same_patient(self, new: Listing, biopsy_id: int) -> bool:
        """Whether a listing is of a stored biopsy's patient. A short id needs a common source."""
        row = self._contents.biopsies[biopsy_id]
        one_source = (
            self._is_beside(biopsy_id)
            or self._is_dated_apart(biopsy_id)
            or self._is_copy_of(row.listed_in)
        )
        unique = new.centre or evidence.is_record_number(new.code)
        return self._has_same_id(new, biopsy_id) and bool(one_source or unique)

    def _is_repeat(self, new: Listing, biopsy_id: int) -> bool:
        """Whether a listing only repeats what the study already holds of a biopsy."""
        old, row = self._stored[biopsy_id], self._contents.biopsies[biopsy_id]
        if new.is_other_occasion(old) or loose_id(new.code) != loose_id(old.code):
            return False
        if self._reading.settings.centre and new.centre.casefold() != old.centre.casefold():
            return False  # The user has said that it is another centre's.
        dated = new.is_same_occasion(old) and bool(new.series_uid or new.date)
        beside = self._is_beside(biopsy_id) and not self._is_dated_apart(biopsy_id)
        if new.content != old.content:
            certain = beside or (dated and self._is_same_patient(new, biopsy_id))
            return certain and len(new.rows) == len(old.rows) and old.completes(new)
        path = self._other_path(biopsy_id)
        moved = not (path and path.exists()) and not self._is_dated_apart(biopsy_id)
        return dated or beside or moved or new.is_distinctive or self._is_copy_of(row.listed_in)

    def _is_final_report(self, new: Listing, biopsy_id: int) -> bool:
        """Whether a listing brings the pathology that a stored biopsy was waiting for."""
        old, row = self._stored[biopsy_id], self._contents.biopsies[biopsy_id]
        same_series = bool(new.series_uid) and new.series_uid == old.series_uid
        waiting = any(each.grade is None for each in old.rows) and len(new.rows) == len(old.rows)
        beside = waiting and self._is_beside(biopsy_id) and not self._is_dated_apart(biopsy_id)
        from_file_names = row.listed_in is None
        linked = new.is_same_occasion(old) or beside or from_file_names
        same_patient = self._is_same_patient(new, biopsy_id) or (
            same_series and self._has_same_id(new, biopsy_id)
        )
        return linked and same_patient and new.completes(old)

    def _is_later_period(self, new: Listing, biopsy_id: int) -> bool:
        """Whether the two tables' paths name different periods, so that these are two biopsies."""
        old, row = self._stored[biopsy_id], self._contents.biopsies[biopsy_id]
        may_be_one = new.is_same_occasion(old) or new.content == old.content
        return self._is_dated_apart(biopsy_id) and not (
            may_be_one or self._is_copy_of(row.listed_in)
        )

    def _patient_among(self, new: Listing, biopsy_ids: Sequence[int]) -> PatientRow | None:
        patients = [self._contents.patient_of(n) for n in biopsy_ids if self._same_centre(new, n)]
        alike = [each for each in patients if loose_id(each.code) == loose_id(new.code)]
        return min(alike, key=lambda patient: patient.code != new.code, default=None)

    def _ask(
        self, listed: Listed, candidates: Sequence[int], patient: PatientRow | None, own: str
    ) -> None:
        contents, first = self._contents, listed.cores[0]
        described = {
            n: f"{wording.biopsy(contents, n)} of patient {contents.patient_of(n).name}"
            for n in candidates
        }
        names = (
            {CORRECTION: candidates[0]}
            if len(candidates) == 1
            else {f"{CORRECTION}-{place}": n for place, n in enumerate(candidates, 1)}
        )
        several = sum(each.cores[0].patient == first.patient for each in self._listed) > 1
        source = "That table used to list" if own else "The study has"
        question = Question(
            Ask.BIOPSY,
            f"{first.patient}/{first.biopsy_label or first.series_uid}"
            if several
            else first.patient,
            f"Is patient {first.patient} of {self._reading.path} "
            f"({wording.summary(listed.cores)}) new, or a correction? "
            f"{source} {'; '.join(described.values())}.",
            {NEW: "a new biopsy of the same patient" if patient else "a new patient"}
            | {
                name: f"a correction of {described[n] if len(names) > 1 else 'it'}"
                for name, n in names.items()
            }
            | {SKIP: "leave these rows out"},
            hint=""
            if own
            else "If it is another hospital's patient, name that with --centre NAME.",
        )
        answer = self._plan.ask(question, self._answers)
        if answer in names:
            self._take(listed, names[answer or ""])
            self._writer.correct(names[answer or ""], listed.cores, self._table.id)
            return
        for n in set(candidates) & self._free if answer is None or len(candidates) == 1 else ():
            self._keep(n)  # It is not asked about twice.
        if answer == NEW:
            self._take(listed, self._writer.add(listed.cores, self._table.id, patient))
        elif answer == SKIP:
            listed.biopsy_id = _SKIPPED

    def _keep(self, biopsy_id: int) -> None:
        """Keep a biopsy that its table no longer lists, filed under "<table>, as it was"."""
        contents = self._contents
        self._free.discard(biopsy_id)
        self._taken.add(biopsy_id)
        earlier = TableRow(contents.tables.next_id, f"{self._table.name}, as it was")
        contents.biopsies.update(biopsy_id, listed_in=contents.tables.put(earlier).id)

    def _missing(self, biopsy_id: int, gained: Sequence[set[CoreValues]]) -> None:
        contents, old = self._contents, self._stored[biopsy_id]
        if not self._is_live(biopsy_id):
            return
        was_slip = (old.has_cancer or old.is_distinctive) and any(
            rows >= set(old.rows) for rows in gained
        )
        is_bare = not self._writer.keys_with_entries(biopsy_id)
        what = wording.biopsy(contents, biopsy_id)
        if (was_slip and is_bare) or self._writer.may_withdraw(biopsy_id, what):
            for core in contents.listed_cores(biopsy_id):
                self._writer.withdraw_core(core)
        else:
            self._keep(biopsy_id)


def _is_relabelled(old: Listing, new: Listing) -> bool:
    """Whether the same rows under another patient's id or another date must be the same biopsy."""
    if old.series_uid and new.series_uid and old.series_uid != new.series_uid:
        return new.is_distinctive and new.code == old.code
    if loose_id(new.code) == loose_id(old.code):
        return new.is_distinctive
    if new.is_other_occasion(old):
        return False
    telling = new.has_cancer or (new.is_same_occasion(old) and bool(new.date))
    return new.is_distinctive or (telling and evidence.look_alike(old.code, new.code))
