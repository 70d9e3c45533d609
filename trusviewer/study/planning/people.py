"""Asks about a patient whose images' headers name different people under one id."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from trusviewer.domain.person import Person, first_difference
from trusviewer.domain.plurals import count_of
from trusviewer.study import moving
from trusviewer.study.contents import Contents
from trusviewer.study.headers import confirm_as_one, images_of_patient, people_in, people_of
from trusviewer.study.plan import (
    ALONE,
    ALTERING,
    OTHER,
    SAME,
    Answers,
    Ask,
    ChangeKind,
    Plan,
    Question,
)
from trusviewer.study.planning.images import place_of
from trusviewer.study.planning.owners import Owners
from trusviewer.study.rows import PatientRow


def ask_about_people(contents: Contents, plan: Plan, answers: Answers) -> None:
    """Check each patient whom the plan gives or shows an image, against all of their images."""
    named = {contents.images[n].biopsy for n in plan.image_ids.values() if n in contents.images}
    biopsies = (n for n in named | contents.touched_biopsies if n in contents.biopsies)
    owners = Owners(contents, plan, answers)
    for patient_id in sorted({contents.patient_of(n).id for n in biopsies} - {0}):
        patient = contents.patients[patient_id]
        if answer := _settle(contents, plan, answers, patient):
            owners.ask(patient, just_split=answer != SAME)


def _settle(contents: Contents, plan: Plan, answers: Answers, patient: PatientRow) -> str | None:
    """The person of the patient's first image keeps the id.

    Returns the user's answer; `SAME` if the headers agree; or None while the question is open.
    """
    images = images_of_patient(contents, patient.id)
    people = people_in(contents, images) if len(images) > 1 else {}
    if len(set(people.values())) < 2:
        return SAME
    entries = {n: contents.entry_of(contents.images[n]) for n in people}
    confirmed = {people[n] for n, entry in entries.items() if entry.patient_confirmed}
    groups: list[dict[int, Person]] = []
    for n, person in people.items():
        agreeing = (g for g in groups if not first_difference({person, *g.values()}, confirmed))
        if (group := next(agreeing, None)) is None:
            groups.append(group := {})
        group[n] = person
    own, *strangers = groups
    if not strangers:
        return SAME
    first, *more = (n for group in strangers for n in group)
    differing = first_difference(dict.fromkeys([people[first], *own.values()]), confirmed)
    others = f" (and {count_of(len(more), 'more image')})" if more else ""
    new_id = _id_for(contents, patient, strangers[0])
    text = (
        f"Is patient {patient.name} two people? The header of {place_of(entries[first])}{others} "
        f"gives another {differing} than that of {place_of(entries[min(own)])}."
    )
    ways = {
        SAME: "one person, and a header is mistaken",
        OTHER: f"another person: the image, with its biopsy, goes to patient {new_id}",
        ALONE: f"another person: the image goes to patient {new_id}, without any core",
    }
    biopsies = [n for group in groups for n in {contents.images[m].biopsy for m in group}]
    is_new = any(contents.images.earlier.get(n, True) is None for n in (first, *more))
    if is_new and _is_corrected(plan, patient):
        ways = {SAME: ways[SAME]}
        text += (
            " A table here also changes a biopsy that the study has under this id. If they are two "
            "people, add the images without the table first, and then the table."
        )
    elif len(set(biopsies)) < len(biopsies):
        del ways[OTHER]
        text += (
            " One biopsy has images of both. If its cores are two people's, tell their rows apart "
            "by a date or biopsy_id in the table, and add it again."
        )
    answer = plan.ask(Question(Ask.PATIENT, patient.name, text, ways), answers)
    if answer == SAME:
        confirm_as_one(contents, patient.id)
        plan.tell(ChangeKind.JOIN, patient.name, "one person, although the headers differ")
    elif answer:
        for group in strangers:
            _give_own_id(contents, plan, _id_for(contents, patient, group), group, answer == OTHER)
    return answer


def _is_corrected(plan: Plan, patient: PatientRow) -> bool:
    return any(each.action in ALTERING and each.patient == patient.name for each in plan.changes)


def _give_own_id(
    contents: Contents, plan: Plan, to: str, group: dict[int, Person], with_biopsies: bool
) -> None:
    moving.patient_for(contents, to)
    for biopsy_id in sorted({contents.images[n].biopsy for n in group}):
        shown = people_in(contents, contents.images_of(biopsy_id)).keys()
        if with_biopsies:
            plan.changes += moving.plan_biopsy_move(contents, [biopsy_id], to).changes
        else:
            for n in sorted(shown & group.keys()):
                plan.changes += moving.plan_image_move(contents, n, to, None).changes
    moved = {Path(place_of(contents.entry_of(contents.images[n]))).resolve() for n in group}
    plan.pairings = [
        replace(each, goes_to=f"patient {to}", reason="you said that it is another person's")
        if Path(each.subject).resolve() in moved
        else each
        for each in plan.pairings
    ]


def _id_for(contents: Contents, patient: PatientRow, group: dict[int, Person]) -> str:
    """Return the first of `ID-2`, `ID-3` and so on that is free, or is this person's already."""

    def suits(name: str) -> bool:
        if (holder := moving.find_patient(contents, name)) is None:
            return True
        return not people_of(contents, holder.id).isdisjoint(group.values())

    return next(filter(suits, (f"{patient.name}-{number}" for number in count(2))))
