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
from trusviewer.study.headers import images_of_patient, people_of
from trusviewer.study.plan import Answers, Ask, Plan, Question
from trusviewer.study.planning.evidence import loose_centre, loose_id
from trusviewer.study.rows import PatientRow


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

    def scanned_on(self, patient: PatientRow, date: str) -> bool:
        scans = images_of_patient(self._contents, patient.id)
        return any(may_be_same_day(row.date, date) for row in scans)

    def ask_owner(
        self,
        plan: Plan,
        answers: Answers,
        holders: Sequence[PatientRow],
        cores: Sequence[Core],
        table: Path | None,
    ) -> PatientRow | None:
        """Ask which of an id's `holders` a biopsy belongs to. None until that is answered."""
        patients, first = {each.name: each for each in holders}, holders[0]
        occasion = cores[0].biopsy_label
        subject = f"{first.name}/{occasion or cores[0].series_uid or 'undated'}"
        taken = {each.subject for each in plan.questions if each.kind is Ask.PATIENT}
        subjects = chain([subject], (f"{subject}/{number}" for number in count(2)))

        def described(patient: PatientRow) -> str:
            same_day = self.scanned_on(patient, cores[0].date)
            return f"patient {patient.name}{', who has a scan of that day' if same_day else ''}"

        question = Question(
            Ask.PATIENT,
            next(each for each in subjects if each not in taken),
            f"The id {first.name} is {len(patients)} people's. Whose is the biopsy "
            f"{occasion or 'with no date'}{f' in {table}' if table else ''} "
            f"({wording.summary(cores)})?",
            {name: described(patient) for name, patient in patients.items()},
        )
        return patients.get(plan.ask(question, answers) or "")

    def as_known(self, entry: Entry) -> Entry:
        """The image under the id that the study gave the person in its header, if that is sure."""
        others = self._others.get(loose_id(entry.patient), ())
        person = person_in(entry) if others else None
        holders = [each for each in others if person in people_of(self._contents, each.id)]
        if len(holders) != 1:
            return entry
        first = self._contents.patient_named(shared_id(holders[0].name))
        is_either = first and person in people_of(self._contents, first.id)
        return entry if is_either else replace(entry, patient=holders[0].name)
