from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import Result, finish, show
from trusviewer.domain.errors import TrusError


def history(
    study: Annotated[Path, typer.Argument(help="The study's file.")],
    patient: Annotated[str, typer.Option(help="As the table spells it.")],
    order: Annotated[
        str | None,
        typer.Option(
            metavar="1,2",
            help="For biopsies with no dates: store their order in time, by number, earliest first."
            " `none` withdraws it.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare a patient's biopsies in the order of time, and mark an upgrade."""
    from trusviewer.domain.statements import Topic
    from trusviewer.report import history as side_by_side
    from trusviewer.report import words
    from trusviewer.report.tables import records
    from trusviewer.session.review import details
    from trusviewer.session.review.history import in_order, marks_for
    from trusviewer.session.review.reporting import Report
    from trusviewer.study.study import Study

    job = Report(Study(study))
    if not (biopsies := in_order(job.of_patient(patient)[0])):
        raise TrusError(f"{study}: that patient has no biopsy")
    if order is not None:
        by_number = {str(each.place[0]): each for each in biopsies if each.is_listed}
        numbers = order.replace(",", " ").split()
        if order != "none" and sorted(numbers) != sorted(by_number):
            raise TrusError(f"--order takes each of {','.join(sorted(by_number))} once, or none")
        marks = {} if order == "none" else marks_for([by_number[each] for each in numbers])
        for biopsy in biopsies:
            details.store(job.study, biopsy, {Topic.ORDER: marks.get(biopsy)})
        job = Report(job.study)
        biopsies = in_order(job.of_patient(patient)[0])
    sheets = job.over_time(biopsies)

    def in_words(_: Result) -> str:
        lines = [side_by_side.ordering(sheets)] if len(sheets) > 1 else []
        for sheet in sheets:
            lines += [
                "",
                ". ".join(filter(None, (side_by_side.title(sheet), words.upgrade(sheet)))),
            ]
            lines += [f"  {name}: {value}" for name, value in side_by_side.figures(sheet).items()]
            lines += [
                f"  {each}" for each in (words.reading(sheet), words.other_readings(sheet)) if each
            ]
        return "\n".join(lines).strip()

    result: Result = {
        "order_known": sheets[0].course.rank is not None,
        "ordered_by": sheets[0].course.evidence,
        "biopsies": [whole for whole, _ in records(sheets, keep_identity=True)],
    }
    show(result, as_json, in_words)
    finish(job.problems)
