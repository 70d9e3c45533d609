"""The options of `train` and `compare`. They are apart, since recipes are slow to import."""

from typing import Annotated

import typer

from trusviewer.jobs.recipes import Preset

Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
]
PresetName = Annotated[
    Preset | None, typer.Option("--preset", help="The paper's sizes, or ones for a laptop's CPU.")
]
