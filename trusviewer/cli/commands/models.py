import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import Result, progress_bar, report_error, show
from trusviewer.domain.errors import TrusError

if TYPE_CHECKING:
    from trusviewer.inference.model import Model

models = typer.Typer(name="models", help="List, import and download models.", no_args_is_help=True)


@models.command("list")
def list_models(as_json: Json = False) -> None:
    """Show the bundled models, the imported ones, and those of your finished runs."""
    from trusviewer.inference.model import Model

    problems: list[str] = []
    show([_described(model) for model in Model.listed(problems)], as_json, _words)
    for problem in problems:
        report_error(problem)


@models.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(help="A checkpoint of the CoordDR-UNet authors' code.")],
    name: Annotated[str | None, typer.Option(help="The model's name here.")] = None,
    clahe: Annotated[bool, typer.Option(help="Equalise each slice, as in their training.")] = True,
    as_json: Json = False,
) -> None:
    """Convert the authors' CoordDR-UNet, dilated-residual UNet or Attention-UNet."""
    from trusviewer.inference.importing import import_checkpoint

    show(_described(import_checkpoint(file, name, clahe)), as_json, _words)


@models.command()
def download(
    name: Annotated[str, typer.Argument(help="coorddr-authors")],
    accept_terms: Annotated[bool, typer.Option("--accept-terms", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Fetch the authors' published weights, and import them. Only this uses the network."""
    from trusviewer.inference.published import published

    terms = published(name).terms
    if not (accept_terms or sys.stdin.isatty()):
        raise TrusError(f"{terms} To agree, add --accept-terms")
    typer.echo(terms, err=True)
    if not (accept_terms or typer.confirm("Download on those terms?", err=True)):
        raise TrusError("nothing was downloaded")
    from trusviewer.inference.importing import download_model

    with progress_bar("Downloading") as progress:
        model = download_model(name, progress)
    show(_described(model), as_json, _words)


def _described(model: "Model") -> Result:
    from trusviewer.inference.card import ClassifierCard, FrameOutlineCard

    card = model.card
    outlines = "frames" if isinstance(card, FrameOutlineCard) else "glands"
    return {
        "name": card.name,
        "model": model.handle,
        "folder": str(model.folder),
        "kind": "cores" if isinstance(card, ClassifierCard) else outlines,
        "architecture": card.architecture,
        "trained_on": card.training_summary,
        "validation": card.validation,
        "test": card.test,
        "warning": card.warning,
    }


def _words(model: Result) -> str:
    place = f" ({model['model']})" if model["model"] != model["name"] else ""
    kind = f"{model['architecture']}, for {model['kind']}"
    warning = f". {model['warning']}" if model["warning"] else ""
    return f"{model['name']}: {kind}, trained on {model['trained_on']}{place}{warning}"
