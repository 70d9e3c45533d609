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

app = typer.Typer(
    help="Prostate ultrasound: view, segment and score. With no command, PATHs open in the window."
    "\n\nResearch software. Not a medical device.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    _command = getattr(import_module(f"{commands.__name__}.{_name}"), _name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command)
    else:
        app.command()(_command)


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["--version"]:
        print(f"trusviewer {__version__}")
        return
    if not words or words[0] not in {"-h", "--help", *COMMANDS}:
        words.insert(0, "view")
    try:
        app(words, prog_name="trusviewer")
    except TrusError as error:
        complain(error)
        sys.exit(1)
