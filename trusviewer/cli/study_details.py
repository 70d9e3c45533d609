"""The `study details` command: what a report's heading says, and which pictures it shows."""

from typing import Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import Result, as_lines, show
from trusviewer.cli.study_add import StudyFile
from trusviewer.domain.errors import TrusError

Text = Annotated[str | None, typer.Option(help="An empty text withdraws it.")]


def details(
    path: StudyFile,
    patient: Annotated[str, typer.Option(help="As the table spells it, or an image's name.")],
    biopsy: Annotated[int | None, typer.Option(help="One of the patient's, from 1.")] = None,
    date: Text = None,
    institution: Text = None,
    operator: Text = None,
    map_kind: Annotated[
        str | None, typer.Option("--map", help="12-core, transperineal or automatic.")
    ] = None,
    key_image: Annotated[
        list[str] | None,
        typer.Option(help="Such as axial:40 or frame:12, for each; or none. Replaces the image's."),
    ] = None,
    image: Annotated[
        str | None, typer.Option(help="The name of the key images' image. Default: the main one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Set or list a report's date, institution, operator, map and key images."""
    from trusviewer.domain.core import MapKind
    from trusviewer.domain.statements import WHOLE, Topic
    from trusviewer.session.review import details as entries
    from trusviewer.session.review import examination, key_images, summary, typed
    from trusviewer.session.review.reporting import Report
    from trusviewer.study.study import Study

    job = Report(Study(path))
    lead, *others = dict.fromkeys(each.lead for each in job.of_patient(patient, biopsy))
    if others:
        raise TrusError(f"that patient has {len(others) + 1} biopsies; choose with --biopsy")
    texts = {Topic.DATE: date, Topic.INSTITUTION: institution, Topic.OPERATOR: operator}
    values = {
        t: typed.parsed(lead, WHOLE, t, text) for t, text in texts.items() if text is not None
    }
    if map_kind not in (None, "automatic", *MapKind):
        raise TrusError("--map is 12-core, transperineal or automatic")
    if map_kind:
        values[Topic.MAP] = None if map_kind == "automatic" else map_kind
    if key_image:
        named = [case for case in lead.examination_cases if image in (None, case.entry.name)]
        if not (named and (owner := named[0].biopsy)):
            raise TrusError(f"that examination has no image called {image!r}")
        if not job.read(case := named[0]):
            raise TrusError(case.load_error)
        kept = [each for each in key_images.of_biopsy(owner) if not key_images.is_of(case, each)]
        new = [key_images.parsed(case, text) for text in key_image if text != "none"]
        entries.store(job.study, owner, {Topic.KEY_IMAGES: key_images.stored([*kept, *new])})
    for member in lead.examination:
        entries.store(job.study, member, values if member is lead else dict.fromkeys(values))

    job = Report(job.study)
    lead = next(each for each in job.biopsies if each.key == lead.key)
    chosen = [(each, one) for each in lead.examination for one in key_images.of_biopsy(each)]
    for case in dict.fromkeys(case for each, _ in chosen for case in each.cases):
        job.read(case)
    found = examination.details_of(lead)
    result: Result = {
        "date": lead.date or None,
        "institution": found.institution or None,
        "operator": found.operator or None,
        "map": summary.map_kind(lead),
        "key_images": [key_images.in_words(*each) for each in chosen],
    }
    show(result, as_json, as_lines)
