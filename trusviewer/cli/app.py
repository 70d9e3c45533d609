"""The `trusviewer` command."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

import typer

from trusviewer import __version__
from trusviewer.cli import commands
from trusviewer.cli.output import complain
from trusviewer.domain.errors import TrusError

COMMANDS = [module.name for module in iter_modules(commands.__path__)]


def _app(names: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        help="Prostate ultrasound: view, segment and score. With no command, PATHs open in the "
        "window.\n\nResearch software. Not a medical device.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        callback=lambda: None,  # So that a lone command is still named on the command line.
    )
    for name in names:
        command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command()(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["--version"]:
        print(f"trusviewer {__version__}")
        return
    if not words or words[0] not in {"-h", "--help", *COMMANDS}:
        words.insert(0, "view")
    try:
        _app(words[:1] if words[0] in COMMANDS else COMMANDS)(words, prog_name="trusviewer")
    except TrusError as error:
        complain(error)
        sys.exit(1)
