from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Device, Json, Segments
from trusviewer.cli.output import Result, as_lines, progress_bar, show
from trusviewer.cli.training_options import Changes, PresetName
from trusviewer.domain.errors import TrusError, about
from trusviewer.jobs.recipes import Preset, find_recipe, recipes

if TYPE_CHECKING:
    from trusviewer.jobs.run import RunFolder


def train(
    recipe: Annotated[
        str | None,
        typer.Argument(help="A name from --list.", autocompletion=lambda: list(recipes())),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="The training folder.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The run folder.")] = None,
    preset: PresetName = None,
    changes: Changes = None,
    segment: Segments = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue from RUN's checkpoint.")
    ] = False,
    devices: Annotated[int | None, typer.Option(min=1, help="GPUs, or CPU processes.")] = None,
    nodes: Annotated[int | None, typer.Option(min=1, help="With --prepare: machines.")] = None,
    prepare: Annotated[
        bool, typer.Option("--prepare", help="Only write RUN, for a cluster's scheduler to start.")
    ] = False,
    device: Device = None,
    list_recipes: Annotated[
        bool, typer.Option("--list", help="Show the recipes, or what RECIPE's settings mean.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Train a model in a child process, and leave it in RUN/model."""
    from trusviewer.jobs.request import (
        ADAPT,
        ADAPT_FRAMES,
        new_request,
        recipe_for,
        resumed_request,
    )
    from trusviewer.jobs.run import RunFolder
    from trusviewer.session.settings import Settings

    if list_recipes:
        _list(recipe, as_json)
        return
    if out is None or not (resume or (recipe and data)):
        raise TrusError("train needs a RECIPE, --data and --out; --list shows the recipes")
    run = RunFolder(out)
    if recipe and data and not resume:
        recipe = recipe_for(recipe, data, changes or [])
        request = new_request(recipe, data, preset or Preset.DEFAULT, changes or [])
        request = request.model_copy(update={"segments": tuple(segment or ())})
    else:
        request = run.request()
        if (recipe, request.recipe) == (ADAPT, ADAPT_FRAMES):
            recipe = ADAPT_FRAMES
        with about(out):
            kept = (
                (recipe, request.recipe),
                (preset, request.preset),
                (segment, list(request.segments)),
            )
            if any(given and given != old for given, old in kept):
                raise TrusError("a resumed run keeps its recipe and settings, but for epochs")
            request = resumed_request(request, data, changes or [])
    where = {
        "device": device or Settings.load().device,
        "devices": devices or request.devices,
        "nodes": nodes or request.nodes,
    }
    run.ask_for(request.model_copy(update=where), resume)
    with suppress(TrusError):  # A compute node's home may be read-only.
        run.remember()
    if prepare:
        show({"run": str(out)}, as_json, lambda _: f"Start: python -m trusviewer.training {out}")
        return
    _follow(run)
    _show_results(run, as_json)


def _list(name: str | None, as_json: bool) -> None:
    from dataclasses import asdict

    from trusviewer.jobs.settings import RULES, as_text

    def words(recipe: Result) -> str:
        lines = [f"{recipe['name']:<20}{recipe['description']}"]
        for key, value in recipe["settings"].items() if name else ():
            compact = recipe["compact"].get(key, value)
            other = "" if compact == value else f" (compact: {as_text(compact)})"
            lines.append(f"  {f'{key}={as_text(value)}{other}':<48}{RULES[key].meaning}")
        return "\n".join(lines)

    show(
        [asdict(each) for each in ([find_recipe(name)] if name else recipes().values())],
        as_json,
        words,
    )


def _follow(run: "RunFolder") -> None:
    from trusviewer.jobs import process
    from trusviewer.jobs.history import epoch_line

    notes = set()
    with progress_bar("Training") as progress:
        for event in process.train(run):
            if event["event"] == "progress":
                progress(event["fraction"])
            elif event["event"] == "note" and event["text"] not in notes:
                notes.add(event["text"])
                typer.echo(event["text"], err=True)
            elif event["event"] == "epoch":
                typer.echo(epoch_line(event), err=True)


def _show_results(run: "RunFolder", as_json: bool) -> None:
    from trusviewer.jobs.results import in_words, summary, trials_of, warning_of

    trials = trials_of(run)
    card, spreads = trials[0].card, summary(trials)
    result: Result = {
        "model": str(run.model),
        "trained_on": card.training_summary,
        "validation": card.validation,
        "trials": len(trials),
        "test": {name: spread.mean for name, spread in spreads.items()},
        "test_sd": {name: spread.sd for name, spread in spreads.items()},
        "test_interval": {name: each.interval for name, each in spreads.items() if each.interval},
        "warning": warning_of(trials),
        "notes": card.notes,
    }
    lines = as_lines(
        {key: result[key] for key in ("model", "trained_on", "validation") if result[key]}
    )
    show(
        result, as_json, lambda _: "\n".join([lines, *in_words(trials), result["warning"]]).strip()
    )
