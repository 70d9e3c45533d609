from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Overwrite
from trusviewer.cli.output import Result, finish, mention, progress_bar, show
from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of


def report(
    study: Annotated[Path, typer.Argument(help="The study's file.")],
    patient: Annotated[
        str | None, typer.Option(help="As the table spells it. A spreadsheet may be of everyone.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A .pdf, .xlsx or .csv file.")
    ] = None,
    biopsy: Annotated[
        int | None, typer.Option(help="One of the patient's biopsies, from 1. Default: each.")
    ] = None,
    keep_identity: Annotated[
        bool,
        typer.Option(
            "--keep-identity",
            help="Keep ids, dates, notes and readers' names in a spreadsheet and JSON.",
        ),
    ] = False,
    reader: Annotated[
        str | None,
        typer.Option(help="Report this reader's work. Default: the adjudicated, else the gravest."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a patient's case report, or its figures as a spreadsheet. It needs no display."""
    from trusviewer.cli.inputs import check_free
    from trusviewer.domain.readers import reader_titled
    from trusviewer.formats.sources import Source
    from trusviewer.report import words
    from trusviewer.report.lesion_records import findings_records
    from trusviewer.report.tables import records
    from trusviewer.session.review.reporting import Report
    from trusviewer.session.settings import Settings
    from trusviewer.study.study import Study

    if output is None and not as_json:
        raise TrusError("name the file to write with -o, or print the figures with --json")
    if patient is None and (biopsy is not None or (output and output.suffix.lower() == ".pdf")):
        raise TrusError("a PDF, or a --biopsy, is of one patient; name them with --patient")
    if output:
        check_free(output, overwrite, [Source(study)])
    whose = None if reader is None else reader_titled(reader, Study(study).readers())
    job = Report(Study(study, whose), Settings.load().probe_at_top)
    chosen = job.biopsies if patient is None else job.of_patient(patient, biopsy)
    with progress_bar("Reporting") as progress:
        sheets = job.write(output, chosen, keep_identity, progress)
    result: Result = {"output": output and str(output)}
    if as_json:
        result["biopsies"] = [
            whole | {"core_table": cores} | findings_records(sheet, keep_identity)
            for sheet, (whole, cores) in zip(sheets, records(sheets, keep_identity), strict=True)
        ]
    show(
        result, as_json, lambda _: f"Wrote {output}: {count_of(len(sheets), 'biopsy', 'biopsies')}"
    )
    waiting = dict.fromkeys(each.examination for each in sheets if each.authorship.waiting)
    mention([f"{case}: {words.NOT_ADJUDICATED}. One reading is reported" for case in waiting])
    finish(job.problems)
