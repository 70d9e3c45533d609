"""The `study` commands that change what a study holds."""

from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, RememberedSpacing
from trusviewer.cli.output import as_lines, finish, progress_bar, show
from trusviewer.domain.errors import TrusError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's file.")]


def add(
    path: StudyFile,
    paths: Annotated[list[Path], typer.Argument(help="Images, tables or folders.")],
    mask: Annotated[
        Path | None, typer.Option(help="One volume's outline, taken as accepted.")
    ] = None,
    spacing: RememberedSpacing = None,
    as_json: Json = False,
) -> None:
    """Add images by reference, creating the study if need be. A moved image is found again."""
    from trusviewer.cli.inputs import calibrate_all
    from trusviewer.formats.discovery import discover
    from trusviewer.formats.sources import Source
    from trusviewer.session.importing import add_checked, add_with_outline
    from trusviewer.session.settings import Settings
    from trusviewer.study.study import Study

    target, found = Study(path), discover(paths)
    if spacing:
        calibrate_all(found.entries, spacing)
    if mask is None:
        with progress_bar("Adding") as progress:
            scans = add_checked(target, found.entries, found.problems, progress)
    elif found.problems or len(found.entries) != 1:
        raise TrusError(next(iter(found.problems), "--mask goes with exactly one volume"))
    else:
        scans = [
            add_with_outline(target, found.entries[0], Source(mask), Settings.load().author_name)
        ]
    if scans:
        show({"study": str(path), "added": len(scans), **target.summary()}, as_json, as_lines)
    finish(found.problems)


COMMANDS = (add,)
