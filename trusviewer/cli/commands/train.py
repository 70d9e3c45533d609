from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json
from trusviewer.cli.output import as_lines, progress_bar, show
from trusviewer.domain.errors import TrusError


def train(
    recipe: Annotated[str | None, typer.Argument(help="A name from --list.")] = None,
    data: Annotated[Path | None, typer.Option(help="The training folder.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The run folder.")] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue from RUN's checkpoint.")
    ] = False,
    devices: Annotated[int | None, typer.Option(min=1, help="GPUs, or CPU processes.")] = None,
    device: Device = None,
    list_recipes: Annotated[bool, typer.Option("--list", help="Show the recipes.")] = False,
    as_json: Json = False,
) -> None:
    """Train a model in a child process, and leave it in RUN/model."""
    from dataclasses import asdict

    from trusviewer.inference.card import Model
    from trusviewer.jobs import process, recipes
    from trusviewer.jobs.run import RunFolder, request_for
    from trusviewer.session.settings import Settings

    if list_recipes:
        listing = [asdict(each) for each in recipes.recipes().values()]
        show(
            listing,
            as_json,
            lambda r: f"{r['name']}: {r['description']}\n  " + _settings(r["settings"]),
        )
        return
    if out is None:
        raise TrusError("train needs a RECIPE, --data and --out; --list shows the recipes")
    run = RunFolder(out)
    request = request_for(run if resume else None, recipe, data, changes or [])
    where = {"device": device or Settings.load().device, "devices": devices or request.devices}
    run.ask_for(request.model_copy(update=where), resume)

    with progress_bar("Training") as progress:
        for event in process.train(run):
            if event["event"] == "progress":
                progress(event["fraction"])
            elif event["event"] == "epoch":
                scores = as_lines({"validation": event["validation"]})
                line = f"epoch {event['epoch']}/{event['epochs']}  loss {event['loss']:.4f}"
                typer.echo(f"{line}  {scores}", err=True)
    card = Model.find(run.model).card
    summary = {"model": str(run.model), "trained_on": card.training_summary}
    show({**summary, "validation": card.validation}, as_json, as_lines)


def _settings(settings: dict[str, object]) -> str:
    return " ".join(f"{key}={str(value).lower()}" for key, value in settings.items())
