"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _model_names() -> list[str]:
    from trusviewer.inference.library import kept_folders

    return [folder.name for folder in kept_folders()]


Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="A name from `models list`, or a model or run folder.",
        autocompletion=_model_names,
    ),
]
Device = Annotated[
    str | None, typer.Option(help="auto, cpu, cuda, cuda:N or mps. Default: the window's setting.")
]
_SPACING = (
    "Millimetres a pixel in file order, such as 0.5 or 0.2,0.2,0.5 (three make a cine a volume)"
)
Spacing = Annotated[
    str | None,
    typer.Option(help=f"{_SPACING}, for this command only. `file` ignores a remembered one."),
]
RememberedSpacing = Annotated[
    str | None,
    typer.Option(help=f"{_SPACING}. It is remembered for each image; `file` forgets it."),
]
Segments = Annotated[
    list[str] | None,
    typer.Option(
        "--segment",
        metavar="NAME",
        help="Which segment of a mask is the gland. Repeat it to join several.",
    ),
]
Screenshot = Annotated[
    Path | None, typer.Option(help="Wait for pending work, save the window as this PNG, and exit.")
]
TimeIndex = Annotated[
    int | None, typer.Option("--frame", min=0, help="Which frame of several, counted from 0.")
]
