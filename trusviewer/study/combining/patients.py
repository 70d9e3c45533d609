"""Decides whether two studies' patients of one id are one man, and asks where nothing shows it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from trusviewer.domain.plurals import count_of
from trusviewer.study import wording
from trusviewer.study.combining.combination import BOTH, SAME, Combination
from trusviewer.study.contents import Contents
from trusviewer.study.headers import people_of
from trusviewer.study.planning.evidence import Listing, is_record_number
from trusviewer.study.rows import BiopsyRow, PatientRow

_SET_APART = re.compile(r" \(\d+\)$")
"""The ending that an earlier combination gave to the second of two men with one id."""
_TablePair = tuple[int | None, int | None]


class PatientMatcher:
    """It must be made before this study's contents change."""

    def __init__(self, ours: Contents, theirs: Contents, same_images: Mapping[int, int]) -> None:
        """`same_images` has our image ids by theirs, for those whose pixels are the same."""
        self._ours, self._theirs, self._same_images = ours, theirs, same_images
        self._namesakes: dict[str, list[PatientRow]] = defaultdict(list)
        for patient in ours.patients:
            self._namesakes[_id_of(patient)].append(patient)
        self._our_rows, self._their_rows = _listings(ours), _listings(theirs)
        self._copies = self._copied_tables()
        self.confirmed: list[int] = []
        """Our patients who, by the user's word, are theirs too although the headers differ."""

    def match(self, plan: Combination) -> dict[int, PatientRow]:
        """The centre and id that each of their patients has here, by his row's id there."""
        ours, theirs = self._ours, self._theirs
        taken = {each.name.casefold() for each in (*ours.patients, *theirs.patients)}
        found = {}
        for patient in theirs.patients:
            namesake = ours.patient_named(patient.name)
            others = [each for each in self._namesakes[_id_of(patient)] if each != namesake]
            differing = self._difference(namesake, patient) if namesake else ""
            fitting = others if differing else (namesake, *others)
            known = (own for own in fitting if own and self._is_one(own, patient))
            is_unique = patient.centre or (is_record_number(_id_of(patient)) and not others)
            is_unique = is_unique and not differing
            found[patient.id] = (own := None if is_unique else next(known, None)) or patient
            if own or is_unique or not namesake:
                continue
            ending = plan.free_name(_id_of(patient), taken).removeprefix(_id_of(patient))
            apart = patient._replace(code=_SET_APART.sub("", patient.code) + ending)
            taken.add(apart.name.casefold())
            doubt = differing or "nothing shows that he is one man"
            text = (
                f"Both studies have a patient {patient.name}, and {doubt}. This one has "
                f"{_held(ours, namesake)}; the other has {_held(theirs, patient)}."
            )
            ways = {SAME: "one man", BOTH: f"two men, and the other's becomes patient {apart.name}"}
            if plan.ask(f"patient {patient.name}", text, ways, shows_pathology=True) != SAME:
                found[patient.id] = apart
            elif differing:
                self.confirmed.append(namesake.id)
        return found

    def _difference(self, own: PatientRow, other: PatientRow) -> str:
        """How the headers that only one study holds differ from the other's, as a clause."""
        here, there = people_of(self._ours, own.id), people_of(self._theirs, other.id)
        found = max((a.differences(b) for a in here - there for b in there - here), default="")
        return found and f"his images' headers differ in {found}"

    def _pairs(self, own: PatientRow, other: PatientRow) -> list[tuple[BiopsyRow, BiopsyRow]]:
        return [
            (here, there)
            for here in self._ours.biopsies.of(own.id)
            for there in self._theirs.biopsies.of(other.id)
            if here.id in self._our_rows and there.id in self._their_rows
        ]

    def _repeats(self, here: BiopsyRow, there: BiopsyRow) -> bool:
        first, second = self._our_rows[here.id], self._their_rows[there.id]
        apart = first.is_other_occasion(second) or first.has_other_specimens(second)
        return first.content == second.content and not apart

    def _copied_tables(self) -> set[_TablePair]:
        """The pairs of tables that agree on most of the ids that they share, beyond chance."""
        shared, repeated, telling = Counter[_TablePair](), Counter[_TablePair](), set()
        for patient in self._theirs.patients:
            own = self._ours.patient_named(patient.name)
            pairs = self._pairs(own, patient) if own else []
            same = [pair for pair in pairs if self._repeats(*pair)]
            shared.update({(here.listed_in, there.listed_in) for here, there in pairs})
            repeated.update({(here.listed_in, there.listed_in) for here, there in same})
            for here, there in same:
                if (rows := self._our_rows[here.id]).has_cancer or rows.is_distinctive:
                    telling.add((here.listed_in, there.listed_in))
        return {tables for tables in telling if repeated[tables] > max(shared[tables] / 2, 1)}

    def _is_one(self, own: PatientRow, other: PatientRow) -> bool:
        """Whether they share an image, an examination or a biopsy. Paths are no evidence."""
        ours, theirs = self._ours, self._theirs
        here = [i for biopsy in ours.biopsies.of(own.id) for i in ours.images.of(biopsy.id)]
        ids, studies = {i.id for i in here}, {i.study_uid for i in here} - {""}
        for biopsy in theirs.biopsies.of(other.id):
            for image in theirs.images.of(biopsy.id):
                if self._same_images.get(image.id) in ids or image.study_uid in studies:
                    return True
        is_namesake = own.name.casefold() == other.name.casefold()
        return any(
            self._is_one_biopsy(a, b)
            or (is_namesake and (a.listed_in, b.listed_in) in self._copies)
            for a, b in self._pairs(own, other)
        )

    def _is_one_biopsy(self, here: BiopsyRow, there: BiopsyRow) -> bool:
        first, second = self._our_rows[here.id], self._their_rows[there.id]
        if first.series_uid and first.series_uid == second.series_uid:
            return True
        tables = self._ours.tables.get(here.listed_in), self._theirs.tables.get(there.listed_in)
        same_name = len({table.name if table else "" for table in tables}) == 1
        telling = first.is_distinctive or bool(first.date and second.date) or same_name
        return telling and self._repeats(here, there)


def _id_of(patient: PatientRow) -> str:
    return _SET_APART.sub("", patient.name).casefold()


def _listings(contents: Contents) -> dict[int, Listing]:
    return {
        row.id: Listing.stored(row, cores)
        for row in contents.biopsies
        if (cores := contents.listed_cores(row.id) or contents.cores.of(row.id))
    }


def _held(contents: Contents, patient: PatientRow) -> str:
    biopsies = [wording.biopsy(contents, row.id) for row in contents.numbered_biopsies(patient.id)]
    images = sum(len(contents.images_of(row.id)) for row in contents.biopsies.of(patient.id))
    return " and ".join((*biopsies, count_of(images, "image")))
