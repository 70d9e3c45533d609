from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, RememberedSpacing
from trusviewer.cli.output import Result, as_lines
from trusviewer.domain.progress import Progress


def calibrate(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    spacing: RememberedSpacing,
    as_json: Json = False,
) -> None:
    """Remember a pixel size for some images, or forget it. Their files are not changed."""
    from trusviewer.cli.inputs import for_each, image_entries, read_input
    from trusviewer.formats.description import describe
    from trusviewer.formats.sources import Entry, Source

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        return describe(read_input(source, spacing, remember=True))

    for_each(*image_entries(paths), work, as_json, as_lines)
