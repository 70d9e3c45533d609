"""A patient's biopsies over time: their order, and where the grade group rose."""

from trusviewer.domain.chronology import Chronology, chronology_of, order_marks, upgrade_at
from trusviewer.domain.errors import TrusError
from trusviewer.domain.person import first_difference
from trusviewer.formats.people import person_in
from trusviewer.report.biopsy_summary import Course
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case


def _compared(biopsy: Biopsy[Case]) -> tuple[list[Biopsy[Case]], Chronology]:
    """The patient's examinations that have cores, in the order that they were added."""
    leads = [each for each in biopsy.of_patient if each.lead is each and each.examination_cores]
    return leads, chronology_of(tuple(each.occasion for each in leads))


def identity_doubt(biopsy: Biopsy[Case]) -> str:
    """Why the biopsy's patient may be two people, as a sentence with no name or id; or empty."""
    cases = [case for each in biopsy.of_patient for case in each.cases if not case.scan.superseded]
    read = [(person_in(case.entry), case.entry) for case in cases] if len(cases) > 1 else []
    people = dict.fromkeys(person for person, _ in read if person)
    confirmed = {person for person, entry in read if person and entry.patient_confirmed}
    differing = first_difference(people, confirmed)
    return differing and (
        f"This patient may be two people: the images' headers differ in {differing}. "
        "Add the images to the study again, and say whose they are"
    )


def in_order(biopsy: Biopsy[Case]) -> list[Biopsy[Case]]:
    """The biopsies of this one's patient, earliest first as far as that is known."""
    leads, chronology = _compared(biopsy)
    return [leads[index] for index in chronology.order]


def up_to(biopsy: Biopsy[Case]) -> list[Biopsy[Case]]:
    """`in_order`, without those that are known to be later. Empty if this one has no cores."""
    leads, chronology = _compared(biopsy)
    if biopsy.lead not in leads:
        return []
    own = leads.index(biopsy.lead)
    return [leads[index] for index in chronology.order if not chronology.precedes(own, index)]


def course_of(biopsy: Biopsy[Case]) -> Course:
    """While blinded reading hides any of the patient's biopsies, no upgrade is given.

    Nor is one if the patient may be two people.
    """
    if not biopsy.examination_cores:
        return Course()
    leads, chronology = _compared(biopsy)
    own, order = leads.index(biopsy.lead), chronology.order
    upgrade = as_listed = None
    if len(leads) > 1 and not any(each.hidden for lead in leads for each in lead.examination):
        cores = [each.examination_cores for each in leads]
        day = biopsy.lead.occasion
        same_day = [n for n, each in enumerate(leads) if day.is_same_day(each.occasion)]
        upgrade = upgrade_at(own, cores, chronology.precedes, same_day)
        if not (upgrade or chronology.is_complete):
            as_listed = upgrade_at(own, cores, lambda a, b: order.index(a) < order.index(b))
    if (upgrade or as_listed) and identity_doubt(biopsy):
        upgrade = as_listed = None
    rank = order.index(own) + 1 if chronology.is_complete else None
    return Course(len(leads), rank, tuple(chronology.evidence), upgrade, as_listed)


def marks_for(earliest_first: list[Biopsy[Case]]) -> dict[Biopsy[Case], str]:
    """What to store of each biopsy to confirm their order. It may not contradict dates or ages."""
    known = Chronology([each.occasion.without_reader for each in earliest_first])
    if known.order != list(range(len(earliest_first))):
        raise TrusError("that order contradicts the biopsies' dates, or the patient's ages")
    return dict(zip(earliest_first, order_marks(len(earliest_first)), strict=True))
