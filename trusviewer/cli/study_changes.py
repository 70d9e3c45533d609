"""The `study` commands that move cases between patients, and that list and undo imports."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import show
from trusviewer.cli.study_add import StudyFile as StudyFile
from trusviewer.cli.study_add import add
from trusviewer.domain.errors import TrusError

if TYPE_CHECKING:
    from trusviewer.study.contents import Contents
    from trusviewer.study.plan import Plan
    from trusviewer.study.rows import PatientRow

To = Annotated[
    str, typer.Option("--to", metavar="PATIENT", help="A patient of the study, or a new id.")
]
Patient = Annotated[str, typer.Argument(help="As the study spells the id.")]


def move(
    path: StudyFile,
    image: Annotated[str, typer.Argument(help="An image's path, name or case number.")],
    to: To,
    biopsy: Annotated[
        int | None, typer.Option(help="Which of that patient's biopsies, from 1; or 0 for none.")
    ] = None,
    core: Annotated[
        str | None, typer.Option(help="For a frame: the id of the core it shows.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Move an image, with its annotations, to another patient, biopsy or core."""
    from trusviewer.domain.dates import dates_differ
    from trusviewer.study import moving

    def make(contents: "Contents") -> "Plan":
        patient = moving.find_patient(contents, to)
        biopsy_id = _biopsy(contents, patient, biopsy) if patient and biopsy != 0 else None
        listed = contents.listed_cores(biopsy_id) if biopsy_id else []
        keys = [each.key for each in listed if core and each.name.casefold() == core.casefold()]
        if (core and not keys) or (biopsy and not biopsy_id):
            raise TrusError(f"patient {to} has no such {'core' if core else 'biopsy'}")
        row = contents.images[image_named(contents, image)]
        day = contents.biopsies[biopsy_id].date if biopsy_id and not (biopsy or core) else ""
        if dates_differ(row.date, day):
            raise TrusError(
                f"its header is dated {row.date}, and patient {to}'s biopsy {day}; give "
                "--biopsy 1 to join them, or --biopsy 0 for a case by itself"
            )
        return moving.plan_image_move(contents, row.id, to, biopsy_id, next(iter(keys), None))

    _change(path, make, as_json)


def split(
    path: StudyFile,
    patient: Patient,
    to: To,
    biopsy: Annotated[
        int | None, typer.Option(help="Which of the patient's biopsies, from 1.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Move one biopsy, with its cores, images and entries, to another patient or a new one."""
    from trusviewer.study import moving

    def make(contents: "Contents") -> "Plan":
        if (biopsy_id := _biopsy(contents, _patient(contents, patient), biopsy)) is None:
            raise TrusError(f"patient {patient} has no biopsy; `study move` moves an image")
        return moving.plan_biopsy_move(contents, [biopsy_id], to)

    _change(path, make, as_json)


def merge(path: StudyFile, patient: Patient, to: To, as_json: Json = False) -> None:
    """Give all of a patient's biopsies and images to another patient, or correct their id."""
    from trusviewer.study import moving

    def make(contents: "Contents") -> "Plan":
        biopsies = contents.biopsies.of(_patient(contents, patient).id)
        return moving.plan_biopsy_move(contents, [each.id for each in biopsies], to)

    _change(path, make, as_json)


def imports(path: StudyFile, as_json: Json = False) -> None:
    """List the study's imports and moves. With --json, also what each one did."""
    from dataclasses import asdict

    from trusviewer.report.words import when
    from trusviewer.study.study import Study

    def line(each: dict[str, object]) -> str:
        state = " (undone)" if each["undone"] else ""
        return f"{each['id']}  {when(str(each['time']))}  {each['author']}  {each['title']}{state}"

    show([asdict(each) for each in Study(path).imports()], as_json, line)


def undo(
    path: StudyFile,
    number: Annotated[
        int | None, typer.Argument(help="From `study imports`. Default: the last.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Undo an import or a move. It is refused if a person's work would be lost."""
    from trusviewer.study.study import Study

    study = Study(path)
    if number is None and not (
        number := max((i.id for i in study.imports() if not i.undone), default=0)
    ):
        raise TrusError(f"{path}: it has no import to undo")
    title = study.undo(number).plan.title
    show(
        {"undone": number, "title": title, **study.summary()}, as_json, lambda _: f"Undone: {title}"
    )


def _change(path: Path, make: Callable[["Contents"], "Plan"], as_json: bool) -> None:
    from trusviewer.session.settings import Settings
    from trusviewer.study.study import Study

    (study := Study(path)).check()
    changes = study.change(make, Settings.load().author_name).plan.changes
    result = {"changes": list(map(vars, changes)), **study.summary()}
    show(result, as_json, lambda _: "\n".join(map(str, changes)))


def _patient(contents: "Contents", name: str) -> "PatientRow":
    from trusviewer.study.moving import find_patient

    if (patient := find_patient(contents, name)) is None:
        raise TrusError(f"it has no patient {name!r}")
    return patient


def _biopsy(contents: "Contents", patient: "PatientRow", number: int | None) -> int | None:
    """Return the id of a patient's biopsy by its number, or None if they have only images."""
    biopsies = contents.numbered_biopsies(patient.id)
    if biopsies and (len(biopsies) > 1 if number is None else not 0 < number <= len(biopsies)):
        raise TrusError(
            f"patient {patient.name} has biopsies 1 to {len(biopsies)}; choose with --biopsy"
        )
    return biopsies[(number or 1) - 1].id if biopsies else None


def image_named(contents: "Contents", name: str) -> int:
    from trusviewer.study.links import NO_FILES
    from trusviewer.study.planning.images import place_of
    from trusviewer.study.scans import export_name

    found = []
    for image in contents.images:
        if image.links != NO_FILES and not image.superseded:
            path = Path(place_of(contents.entry_of(image)))
            if (
                name in (image.name, path.name, export_name(image.id))
                or Path(name).resolve() == path
            ):
                found.append(image.id)
    if len(found) != 1:
        raise TrusError(f"{len(found) or 'no'} images are called {name!r}; give the file's path")
    return found[0]


COMMANDS = (add, move, split, merge, imports, undo)
