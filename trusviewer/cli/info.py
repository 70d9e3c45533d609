from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Spacing
from trusviewer.cli.output import Result, as_lines
from trusviewer.domain.progress import Progress


def info(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.")],
    spacing: Spacing = None,
    as_json: Json = False,
) -> None:
    """Say what a file is, and where its millimetres come from."""
    from trusviewer.cli.inputs import for_each, read_input
    from trusviewer.formats.description import describe, describe_cohort
    from trusviewer.formats.discovery import discover
    from trusviewer.formats.sources import Entry, Source, stem

    entries, problems, cohorts = [], [], {}
    for path in paths:
        found = discover([path])
        problems += found.problems
        for source in found.sources:
            members = (
                [
                    e
                    for e in found.entries
                    if e.source and e.source.member and e.source.path == source.path
                ]
                if source.path.suffix.lower() in (".h5", ".hdf5")
                else []
            )
            if len(members) > 1:
                cohorts[source] = describe_cohort(members)
            entries.append(members[0] if len(members) == 1 else Entry(stem(source.path), source))

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        return cohorts.get(source) or describe(read_input(source, spacing))

    for_each(
        entries,
        problems,
        work,
        as_json,
        lambda result: as_lines(result) + "\n" * (len(entries) > 1),
    )
