"""Whom the DICOM headers of a study's images name. They are read from the files, never stored."""

from collections.abc import Iterable
from dataclasses import replace

from trusviewer.domain.person import Person
from trusviewer.formats.people import person_in
from trusviewer.study import links
from trusviewer.study.contents import Contents
from trusviewer.study.rows import ImageRow


def images_of_patient(contents: Contents, patient_id: int) -> list[ImageRow]:
    return sorted(row for b in contents.biopsies.of(patient_id) for row in contents.images_of(b.id))


def people_in(contents: Contents, images: Iterable[ImageRow]) -> dict[int, Person]:
    """By image id, for the images that have a header that can be read."""
    return {row.id: person for row in images if (person := person_in(contents.entry_of(row)))}


def people_of(contents: Contents, patient_id: int) -> set[Person]:
    return set(people_in(contents, images_of_patient(contents, patient_id)).values())


def confirm_as_one(contents: Contents, patient_id: int) -> None:
    """Record a user's word that all the headers of a patient's images name one person."""
    for n in people_in(contents, images_of_patient(contents, patient_id)):
        entry = replace(contents.entry_of(contents.images[n]), patient_confirmed=True)
        contents.images.update(n, links=links.links_of(entry, contents.folder))
