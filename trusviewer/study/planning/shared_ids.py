"""Decides whose a biopsy or an image is, once its id is known to be several people's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.dates import may_be_same_day
from trusviewer.domain.person import shared_id
from trusviewer.formats.people import person_in
from trusviewer.formats.sources import Entry
from trusviewer.study import wording
from trusviewer.study.contents import Contents
from trusviewer.study.headers import images_of_patient, people_in, people_of
from trusviewer.study.plan import Answers, Ask, Plan, Question
from trusviewer.study.planning.evidence import loose_centre, loose_id
from trusviewer.study.planning.images import place_of
from trusviewer.study.rows import ImageRow, PatientRow


class SharedIds:
    """Knows the patients, such as `007-2`, who were set apart from another man with their id."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._others: dict[str, list[PatientRow]] = defaultdict(list)
        for patient in contents.patients:
            if (shared := shared_id(patient.code)) != patient.code:
                given = [row.stated_patient for row in images_of_patient(contents, patient.id)]
                given += [row.listed_code for row in contents.biopsies.of(patient.id)]
                for code in set(filter(None, given)):
                    if shared == code or shared.casefold().endswith(f"-{code}".casefold()):
                        self._others[loose_id(code)].append(patient)

    def holders(self, centre: str, code: str) -> list[PatientRow]:
        """The people to whom tables give this id, its first holder first. Empty unless several."""
        if not (others := self._others.get(loose_id(code))):
            return []
        for first in self._contents.patients:
            if (loose_centre(first.centre), loose_id(first.code)) == (
                loose_centre(centre),
                loose_id(code),
            ):
                rest = [o for o in others if loose_id(shared_id(o.name)) == loose_id(first.name)]
                if rest:
                    return [first, *rest]
        return []

    def _telling_scans(self, patient: PatientRow, holders: Sequence[PatientRow]) -> list[ImageRow]:
        """A holder's images whose headers rule out every other holder of his id."""
        contents = self._contents
        others = [people_of(contents, each.id) for each in holders if each != patient]
        return [
            contents.images[n]
            for n, person in people_in(contents, images_of_patient(contents, patient.id)).items()
            if all(any(map(person.differences, other)) for other in others)
        ]

    def doubtful_scans(self, patient: PatientRow, holders: Sequence[PatientRow]) -> list[ImageRow]:
        """A holder's images that have no header, or one that may be another holder's."""
        sure = {row.id for row in self._telling_scans(patient, holders)}
        return [row for row in images_of_patient(self._contents, patient.id) if row.id not in sure]

    def scanned_on(self, holders: Sequence[PatientRow], date: str) -> list[PatientRow]:
        """The holders who have an image of that day. The first's may be his by the id alone."""
        first, *rest = holders
        scans = {first: self._telling_scans(first, holders)}
        scans |= {each: images_of_patient(self._contents, each.id) for each in rest}
        return [each for each in holders if any(may_be_same_day(r.date, date) for r in scans[each])]

    def ask_owner(
        self,
        plan: Plan,
        answers: Answers,
        holders: Sequence[PatientRow],
        cores: Sequence[Core],
        table: Path | None,
        caution: str = "",
    ) -> PatientRow | None:
        """Ask which of an id's `holders` a biopsy belongs to. None until that is answered."""
        occasion = cores[0].biopsy_label
        if len(cores) > 1 and not (occasion or cores[0].series_uid):
            caution += (
                " If its rows are not all one person's, tell them apart by a date or biopsy_id in "
                "the table, and add it again."
            )
        text = (
            f"Whose is the biopsy {occasion or 'with no date'}{f' in {table}' if table else ''} "
            f"({wording.summary(cores)})?{caution}"
        )
        name = occasion or cores[0].series_uid or "undated"
        return self.ask_whose(plan, answers, holders, name, cores[0].date, text)

    def ask_whose(
        self,
        plan: Plan,
        answers: Answers,
        holders: Sequence[PatientRow],
        name: str,
        date: str,
        text: str,
    ) -> PatientRow | None:
        """Ask `text` about the biopsy or image `name`. Each holder is told by one of his scans."""
        patients, first = {each.name: each for each in holders}, holders[0]
        subject = f"{first.name}/{name}"
        taken = {each.subject for each in plan.questions if each.kind is Ask.PATIENT}
        subjects = chain([subject], (f"{subject}/{number}" for number in count(2)))
        who = "".join(
            f" Patient {each.name} is the person in {place_of(self._contents.entry_of(row))}."
            for each in holders
            for row in self._telling_scans(each, holders)[:1]
        )
        same_day = dict.fromkeys(self.scanned_on(holders, date), ", who has a scan of that day")
        question = Question(
            Ask.PATIENT,
            next(each for each in subjects if each not in taken),
            f"{len(holders)} people share the id {first.name}.{who} {text}",
            {each.name: f"patient {each.name}{same_day.get(each, '')}" for each in holders},
        )
        return patients.get(plan.ask(question, answers) or "")

    def as_known(self, entry: Entry) -> Entry:
        """The image under the id that the study gave the person in its header, if that is sure."""
        others = self._others.get(loose_id(entry.patient), ())
        person = person_in(entry) if others else None
        holders = [each for each in others if person in people_of(self._contents, each.id)]
        if not person or len(holders) != 1:
            return entry
        first = self._contents.patient_named(shared_id(holders[0].name))
        is_either = first and not any(map(person.differences, people_of(self._contents, first.id)))
        return entry if is_either else replace(entry, patient=holders[0].name)
