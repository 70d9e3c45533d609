"""Decides, for each biopsy that a table lists, whether the study already has it."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from trusviewer.domain.core import Core
from trusviewer.formats.discovery.matching import biopsies_in
from trusviewer.formats.discovery.pairing import lies_in
from trusviewer.study import links, wording
from trusviewer.study.contents import Contents
from trusviewer.study.plan import (
    CORRECTION,
    NEW,
    OTHER,
    SKIP,
    Answers,
    Ask,
    Plan,
    Question,
    TableReading,
)
from trusviewer.study.planning import evidence, tables
from trusviewer.study.planning.comparing import TableComparison
from trusviewer.study.planning.evidence import Listing, loose_id
from trusviewer.study.planning.sites import reword_sites
from trusviewer.study.planning.writing import BiopsyWriter
from trusviewer.study.rows import CoreValues, PatientRow, TableRow

_SKIPPED = 0
"""The biopsy id recorded for rows that the user chose to leave out."""
_FEW_LOST = 50
"""A table that has lost more biopsies than this is not searched for ones whose id was mistyped."""


@dataclass(eq=False)
class Listed:
    """One biopsy's rows in the table that is being added."""

    cores: Sequence[Core]
    listing: Listing
    biopsy_id: int | None = None
    owner: PatientRow | None = None
    """Whose the user said it is, if its id is several people's."""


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
        self._listed = [Listed(each, Listing.of(each)) for each in biopsies_in(cores)]
        self._counts = Counter(each.cores[0].patient for each in self._listed)
        runs = groupby(cores, key=lambda core: (core.patient, core.series_uid, core.biopsy_label))
        self._is_by_biopsy = sum(1 for _ in runs) <= len(self._listed)
        """False once the table has been sorted by something else, such as the grade."""
        listings = [each.listing for each in self._listed]
        self._study = TableComparison(contents, self._path, listings, bool(reading.settings.centre))
        self._stored, self._table = self._study.stored, self._own_table()
        self._free = self._own_biopsies()
        self._taken: set[int] = set()

    def run(self) -> None:
        self._skip_unchanged()
        if not self._ask_owners():
            return  # What the rows correct depends on those answers.
        corrected = self._match_own_biopsies()
        gained = [
            set(each.listing.rows) - set(self._stored[each.biopsy_id or 0].rows)
            for each in corrected
        ]
        unplaced = [each for each in self._listed if each.biopsy_id is None]
        moved = set().union(*gained, *(each.listing.rows for each in unplaced))
        for each in corrected:
            self._correct(each, each.biopsy_id or 0, moved)
        for each in unplaced:
            self._place(each)
        for biopsy_id in sorted(self._free):
            self._missing(biopsy_id, gained)
        for each in (*corrected, *unplaced):
            self._note_two_psa_values(each)
        placed = {
            each.listing.digest: each.biopsy_id
            for each in self._listed
            if each.biopsy_id is not None
        }
        self._contents.tables.update(self._table.id, listed=json.dumps(placed, sort_keys=True))
        for each in self._listed:
            if each.biopsy_id:
                first = each.cores[0]
                key = self._reading.path, first.patient, first.series_uid or first.biopsy_label
                self._plan.biopsy_ids[key] = each.biopsy_id

    def _note_two_psa_values(self, listed: Listed) -> None:
        values = sorted({core.psa_ng_ml for core in listed.cores if core.psa_ng_ml is not None})
        if len(values) > 1:
            self._plan.notes.append(
                f"{self._reading.path}: one biopsy of patient {listed.cores[0].patient} has a PSA "
                f"of {' and '.join(f'{value:g}' for value in values)}, so none is used"
            )

    def _take(self, listed: Listed, biopsy_id: int) -> None:
        listed.biopsy_id = biopsy_id
        self._free.discard(biopsy_id)
        self._taken.add(biopsy_id)

    def _correct(self, listed: Listed, biopsy_id: int, moved: Collection[CoreValues] = ()) -> None:
        self._take(listed, biopsy_id)
        self._writer.correct(biopsy_id, listed.cores, self._table.id, moved, self._is_by_biopsy)

    def _own_table(self) -> TableRow:
        contents, reading = self._contents, self._reading
        table = tables.table_at(contents, reading) or next(
            filter(self._has_moved_here, contents.tables), None
        )
        place = links.place_of(self._path, contents.folder)
        if table and contents.table_path(table.id) == self._path:
            place = table.place
        settings, name = tables.settings_text(reading.settings), tables.short_name(self._path)
        table = table or TableRow(contents.tables.next_id, name)
        return contents.tables.put(
            table._replace(name=name, place=place, sheet=reading.sheet, choices=settings)
        )

    def _own_biopsies(self) -> set[int]:
        """Those that this table listed last, and those that a copy of it has only repeated."""
        own = {n for n in self._stored if self._contents.biopsies[n].listed_in == self._table.id}
        return own | {
            n
            for digest, n in json.loads(self._table.listed).items()
            if n in self._stored and n not in own and self._stored[n].digest == digest
        }

    def _has_moved_here(self, table: TableRow) -> bool:
        contents, study, path = self._contents, self._study, self._contents.table_path(table.id)
        if path and (path.exists() or evidence.differ_by_date(path, self._path)):
            return False
        own = [
            n
            for n in study.stored
            if contents.biopsies[n].listed_in == table.id and study.is_live(n)
        ]
        if not path and table.name == tables.short_name(self._path):
            images = (contents.entry_of(image) for n in own for image in contents.images_of(n))
            if any(lies_in(image, self._path.parent) for image in images):
                return True
        return study.is_copy_of(table.id) and len(study.repeated[table.id]) > len(own) / 2

    def _skip_unchanged(self) -> None:
        """Match rows that are unchanged since the table's last import, so they change nothing."""
        remembered = json.loads(self._table.listed)
        for each in self._listed:
            biopsy_id = remembered.get(each.listing.digest)
            if biopsy_id == _SKIPPED or (biopsy_id and self._study.is_live(biopsy_id)):
                if biopsy_id in self._free:
                    reword_sites(self._contents, self._plan, biopsy_id, each.cores)
                self._take(each, biopsy_id)

    def _ask_owners(self) -> bool:
        """Ask whose new or changed rows are, under a shared id. False until all is answered."""
        shared, settled = self._writer.shared_ids, True
        for each in self._listed:
            new = each.listing
            if each.biopsy_id is None and (holders := shared.holders(new.centre, new.code)):
                # Combining studies brings a table's biopsies without the record of its last import.
                own = self._free.intersection(self._study.with_same_rows(new))
                if len(same := [n for n in own if self._stored[n].digest == new.digest]) == 1:
                    self._correct(each, same[0])
                    continue
                each.owner = shared.ask_owner(
                    self._plan, self._answers, holders, each.cores, self._reading.path
                )
                settled &= each.owner is not None
        return settled

    def _of_owner(self, listed: Listed, biopsy_ids: Iterable[int]) -> list[int]:
        """Leave out other people's biopsies, if the user has said whose the rows are."""
        owner, biopsies = listed.owner, self._contents.biopsies
        return [n for n in biopsy_ids if not owner or biopsies[n].patient == owner.id]

    def _match_own_biopsies(self) -> list[Listed]:
        """Match rows one-to-one with this table's stored biopsies, strongest evidence first."""
        waiting, study = [each for each in self._listed if each.biopsy_id is None], self._study

        def among(
            find: Callable[[Listing], list[int]], test: Callable[[Listing, Listing], bool]
        ) -> None:
            offers = {
                each: [
                    n
                    for n in self._of_owner(each, find(each.listing))
                    if n in self._free and test(each.listing, self._stored[n])
                ]
                for each in waiting
                if each.biopsy_id is None
            }
            wanted = Counter(n for found in offers.values() for n in found)
            for each, found in offers.items():
                if len(found) == 1 and wanted[found[0]] == 1:
                    self._take(each, found[0])

        def compatible(new: Listing) -> list[int]:
            return [n for n in study.of_same_id(new) if new.may_correct(self._stored[n])]

        def live(new: Listing) -> list[int]:
            return list(filter(study.is_live, compatible(new)))

        among(
            study.with_same_rows,
            lambda new, old: bool(new.specimens) and new.specimens == old.specimens,
        )
        among(compatible, lambda new, old: new.content == old.content and new.code == old.code)
        among(compatible, lambda new, old: new.is_same_occasion(old) and new.code == old.code)
        among(compatible, lambda new, old: new.content == old.content or new.is_same_occasion(old))
        among(live, lambda new, old: new.code == old.code)
        among(live, lambda new, old: loose_id(new.code) == loose_id(old.code))
        among(study.with_same_rows, Listing.is_relabelling_of)
        return [each for each in waiting if each.biopsy_id is not None]

    def _place(self, listed: Listed) -> None:
        """Add, correct or ask about a biopsy that matched none of this table's stored ones."""
        new, study = listed.listing, self._study
        same_id = self._of_owner(listed, study.of_same_id(new))
        own = [n for n in same_id if n in self._free and study.is_live(n)]
        twins = [n for n in study.with_same_rows(new) if n in self._free]
        if not (own or twins) and len(self._free) <= _FEW_LOST:
            twins = [n for n in self._free if study.is_live(n) and new.resembles(self._stored[n])]
        twins = self._of_owner(listed, twins)
        if own or len(twins) == 1:
            self._ask(listed, own or twins, own, is_own=True)
            return
        repeats = [n for n in same_id if n not in self._taken and study.is_repeat(new, n)]
        repeats = list(filter(study.is_live, repeats)) or [
            n for n in repeats if self._stored[n].content == new.content
        ]
        known = [
            n
            for n in same_id
            if study.is_live(n) and (listed.owner or study.has_same_centre(new, n))
        ]
        others = [n for n in known if n not in self._taken]
        possible = [n for n in others if not new.is_other_occasion(self._stored[n])]
        finals = [n for n in possible if study.is_final_report(new, n)]
        if len(repeats) == 1 and self._stored[repeats[0]].content != new.content:
            self._take(listed, repeats[0])  # It says less than the study knows.
            return
        if len(sure := repeats or finals) == 1:
            self._correct(listed, sure[0])
            return
        relabelled = self._of_owner(listed, study.relabelled_in_other_tables(new))
        copied = [n for n in relabelled if n not in self._taken]
        namesakes = [n for n in known if study.has_same_id(new, n)]
        same_patient = any(n in self._taken or study.is_same_patient(new, n) for n in namesakes)
        # The user may have given all of this id's biopsies to another patient.
        was_merged = bool(known) and not namesakes and self._stored[known[0]].code == new.code
        is_new = listed.owner or same_patient or not (others or was_merged)
        if is_new and not copied and all(study.is_later_biopsy(new, n) for n in possible):
            patient = listed.owner or study.patient_among(new, namesakes)
            self._take(listed, self._writer.add(listed.cores, self._table.id, patient))
        else:
            self._ask(listed, possible or copied or others, known, is_own=False)

    def _ask(
        self, listed: Listed, candidates: Sequence[int], known: Sequence[int], is_own: bool
    ) -> None:
        """Ask whether rows correct one of `candidates`. `known` are their patient's biopsies."""
        contents, first = self._contents, listed.cores[0]
        patient = listed.owner or self._study.patient_among(listed.listing, known)
        described = {
            n: f"{wording.biopsy(contents, n)} of patient {contents.patient_of(n).name}"
            for n in candidates or known
        }
        answers = {NEW: f"a new biopsy of patient {patient.name}" if patient else "a new patient"}
        if patient and not (listed.owner or contents.patient_named(first.patient)):
            answers[OTHER] = f"a new patient, {first.patient}"
        if len(candidates) == 1:
            names, answers[CORRECTION] = {CORRECTION: candidates[0]}, "a correction of it"
        else:
            names = {f"{CORRECTION}-{place}": n for place, n in enumerate(candidates, 1)}
            answers |= {name: f"a correction of {described[n]}" for name, n in names.items()}
        occasion = first.biopsy_label or first.series_uid
        question = Question(
            Ask.BIOPSY,
            f"{first.patient}/{occasion}" if self._counts[first.patient] > 1 else first.patient,
            f"Is patient {first.patient} of {self._reading.path} "
            f"({wording.summary(listed.cores)}) new, or a correction? "
            f"{'That table used to list' if is_own else 'The study has'} "
            f"{'; '.join(described.values())}.",
            answers | {SKIP: "leave these rows out"},
            hint="" if is_own else "If it is another hospital's, name that with --centre NAME.",
        )
        answer = self._plan.ask(question, self._answers)
        if answer in names:
            self._correct(listed, names[answer or ""])
            return
        if answer is None or len(candidates) == 1:
            for n in sorted(self._free.intersection(candidates)):
                self._keep(n)  # It is not asked about twice.
        if answer in (NEW, OTHER):
            old = self._stored[candidates[0]].rows if is_own else []
            appended = (
                listed.listing.rows[: len(old)] == old
            )  # The rows after the old ones are new.
            cores = (listed.cores[len(old) :] if appended else ()) or listed.cores
            self._take(
                listed, self._writer.add(cores, self._table.id, patient if answer == NEW else None)
            )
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
        """Withdraw or keep a biopsy of this table's that none of its rows is any more."""
        contents, old = self._contents, self._stored[biopsy_id]
        if not self._study.is_live(biopsy_id):
            return
        telling = old.has_cancer or old.is_distinctive
        was_slip = telling and any(rows.issuperset(old.rows) for rows in gained)
        is_bare = not self._writer.keys_with_entries(biopsy_id)
        what = wording.biopsy(contents, biopsy_id)
        if (was_slip and is_bare) or self._writer.may_withdraw(biopsy_id, what):
            for core in contents.listed_cores(biopsy_id):
                self._writer.withdraw_core(core)
        else:
            self._keep(biopsy_id)
