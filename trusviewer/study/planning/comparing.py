"""Compares the biopsies that one table lists with those that a study holds."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from trusviewer.study.contents import Contents
from trusviewer.study.planning import evidence
from trusviewer.study.planning.evidence import Listing, loose_centre, loose_id
from trusviewer.study.rows import PatientRow


class TableComparison:
    """Each method's `new` is a listing of the table, and its `biopsy_id` is a stored biopsy's."""

    def __init__(
        self, contents: Contents, path: Path, listings: Sequence[Listing], centre_given: bool
    ) -> None:
        """`centre_given` says that the user, and not the table, named its patients' centre."""
        self._contents, self._path, self._listings = contents, path, listings
        self._centre_given = centre_given
        self.stored = {
            row.id: Listing.stored(row, cores)
            for row in contents.biopsies
            if (cores := contents.listed_cores(row.id) or contents.cores.of(row.id))
        }
        self._index: dict[object, list[int]] = defaultdict(list)
        self._codes_by_table: dict[int | None, set[str]] = defaultdict(set)
        for biopsy_id, old in self.stored.items():
            self._codes_by_table[self._table_of(biopsy_id)].add(loose_id(old.code))
            codes = {loose_id(old.code), loose_id(contents.patient_of(biopsy_id).code)}
            for key in (*(("patient", code) for code in codes), ("series", old.series_uid)):
                self._index[key].append(biopsy_id)
            self._index["rows", old.content].append(biopsy_id)
        self._codes = {loose_id(each.code) for each in listings}

    def is_live(self, biopsy_id: int) -> bool:
        """Whether the biopsy has any core that has not been withdrawn."""
        return any(not core.withdrawn for core in self._contents.cores.of(biopsy_id))

    def of_same_id(self, new: Listing) -> list[int]:
        """Return the stored biopsies with the listing's series, or a compatible id and centre."""
        found = [
            n
            for n in self._index.get(("patient", loose_id(new.code)), ())
            if len({loose_centre(new.centre), loose_centre(self.stored[n].centre)} - {""}) < 2
        ]
        of_series = self._index.get(("series", new.series_uid), []) if new.series_uid else []
        return list(dict.fromkeys(of_series + found))

    def with_same_rows(self, new: Listing) -> list[int]:
        return [n for n in self._index.get(("rows", new.content), ()) if self.is_live(n)]

    @cached_property
    def repeated(self) -> dict[int | None, list[Listing]]:
        """By stored table id: the biopsies of that table that the new one repeats unchanged."""
        found = defaultdict(list)
        for new in self._listings:
            for n in self.of_same_id(new):
                old = self.stored[n]
                if old.content == new.content and not old.is_other_occasion(new):
                    found[self._contents.biopsies[n].listed_in].append(old)
        return found

    def is_copy_of(self, table_id: int | None) -> bool:
        """Whether the new table repeats more of a stored table's biopsies than chance would."""
        repeated = self.repeated.get(table_id, [])
        return len(repeated) > 1 and any(
            each.has_cancer or each.is_distinctive for each in repeated
        )

    def _table_of(self, biopsy_id: int) -> int | None:
        return self._contents.biopsies[biopsy_id].listed_in

    def _path_of(self, biopsy_id: int) -> Path | None:
        return self._contents.table_path(self._table_of(biopsy_id))

    def _is_dated_apart(self, biopsy_id: int) -> bool:
        path = self._path_of(biopsy_id)
        return bool(path and evidence.differ_by_date(path, self._path))

    def _is_beside(self, biopsy_id: int) -> bool:
        path = self._path_of(biopsy_id)
        if not path or evidence.named_for_other_centres(path, self._path):
            return False
        return path.parent == self._path.parent

    def _has_moved(self, biopsy_id: int) -> bool:
        """Whether a biopsy's table is gone, and the new one lists most of its patients."""
        path, table_id = self._path_of(biopsy_id), self._table_of(biopsy_id)
        if (path and path.exists()) or self._is_dated_apart(biopsy_id):
            return False
        codes = self._codes_by_table[table_id]
        return len(codes & self._codes) > len(codes) / 2

    def has_same_centre(self, new: Listing, biopsy_id: int) -> bool:
        same_series = new.series_uid and new.series_uid == self.stored[biopsy_id].series_uid
        centre = self._contents.patient_of(biopsy_id).centre
        return bool(same_series) or loose_centre(centre) == loose_centre(new.centre)

    def has_same_id(self, new: Listing, biopsy_id: int) -> bool:
        return self._contents.patient_of(biopsy_id).code.casefold() == new.code.casefold()

    def patient_among(self, new: Listing, biopsy_ids: Sequence[int]) -> PatientRow | None:
        """Of these biopsies' patients, return the one whose id is most like the listing's."""
        patients = [
            self._contents.patient_of(n)
            for n in biopsy_ids
            if self.has_same_centre(new, n)
            and loose_id(new.code)
            in (loose_id(self.stored[n].code), loose_id(self._contents.patient_of(n).code))
        ]
        return min(patients, key=lambda patient: patient.code != new.code, default=None)

    def is_same_patient(self, new: Listing, biopsy_id: int) -> bool:
        """Whether a listing is of a stored biopsy's patient. A short id needs a common source."""
        one_source = (
            self._is_beside(biopsy_id)
            or self._is_dated_apart(biopsy_id)
            or self.is_copy_of(self._table_of(biopsy_id))
        )
        unique = new.centre or evidence.is_record_number(new.code)
        return self.has_same_id(new, biopsy_id) and bool(one_source or unique)

    def is_repeat(self, new: Listing, biopsy_id: int) -> bool:
        """Whether a listing only repeats what the study already holds of a biopsy."""
        old = self.stored[biopsy_id]
        if new.is_other_occasion(old) or loose_id(new.code) != loose_id(old.code):
            return False
        if self._centre_given and loose_centre(new.centre) != loose_centre(old.centre):
            return False
        if new.has_other_specimens(old):
            return False
        dated = new.is_same_occasion(old) and bool(new.series_uid or new.date or new.specimens)
        beside = self._is_beside(biopsy_id) and not self._is_dated_apart(biopsy_id)
        if new.content != old.content:
            certain = beside or (dated and self.is_same_patient(new, biopsy_id))
            return certain and len(new.rows) == len(old.rows) and old.completes(new)
        if dated or beside or self.is_copy_of(self._table_of(biopsy_id)):
            return True
        path = self._path_of(biopsy_id)
        if not (path and path.exists()):
            return new.is_distinctive or self._has_moved(biopsy_id)
        # One small cancer can recur by chance, in another patient or in the next year's biopsy.
        enough_rows = len(new.rows) >= 3 and not self._is_dated_apart(biopsy_id)
        return new.has_psa_or_track or (new.is_distinctive and enough_rows)

    def is_final_report(self, new: Listing, biopsy_id: int) -> bool:
        """Whether a listing brings the results that a stored biopsy was waiting for."""
        old = self.stored[biopsy_id]
        waiting = any(each.grade is None for each in old.rows) and len(new.rows) == len(old.rows)
        beside = waiting and self._is_beside(biopsy_id) and not self._is_dated_apart(biopsy_id)
        from_file_names = self._table_of(biopsy_id) is None
        linked = new.is_same_occasion(old) or beside or from_file_names
        same_series = bool(new.series_uid) and new.series_uid == old.series_uid
        same_patient = self.is_same_patient(new, biopsy_id) or (
            same_series and self.has_same_id(new, biopsy_id)
        )
        return linked and same_patient and new.completes(old) and not new.has_other_specimens(old)

    def is_later_biopsy(self, new: Listing, biopsy_id: int) -> bool:
        """Whether an undated listing is another biopsy, by its cores' ids or its table's name."""
        old = self.stored[biopsy_id]
        if new.is_same_occasion(old) or new.content == old.content:
            return False
        is_waiting = any(each.grade is None for each in old.rows) and new.completes(old)
        table_id = self._table_of(biopsy_id)
        is_cumulative = any(each.is_distinctive for each in self.repeated.get(table_id, ()))
        if is_cumulative or not self._is_dated_apart(biopsy_id):
            return False
        return new.has_other_specimens(old) or not (is_waiting or new.resembles(old))

    def relabelled_in_other_tables(self, new: Listing) -> list[int]:
        """Return the biopsies that a listing may repeat with a corrected date, id or centre."""

        def may_be(biopsy_id: int) -> bool:
            old = self.stored[biopsy_id]
            telling = new.has_cancer or new.is_distinctive
            if new.specimens and new.specimens == old.specimens:
                return not self._centre_given
            if loose_id(new.code) == loose_id(old.code):
                if self.has_same_centre(new, biopsy_id):
                    return new.is_distinctive or (
                        telling and self.is_copy_of(self._table_of(biopsy_id))
                    )
                return telling and evidence.is_record_number(new.code) and not self._centre_given
            if loose_id(old.code) in self._codes or new.is_other_occasion(old) or not telling:
                return False
            alike = evidence.look_alike(old.code, new.code) and new.is_same_occasion(old)
            return self.is_copy_of(self._table_of(biopsy_id)) or (alike and new.is_distinctive)

        return list(filter(may_be, self.with_same_rows(new)))
