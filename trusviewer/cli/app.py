"""The `trusviewer` command."""

import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from trusviewer import __version__
from trusviewer.cli import commands
from trusviewer.cli.output import report_error
from trusviewer.cli.startup import share_cores

COMMANDS = [module.name for module in iter_modules(commands.__path__)]


class _Commands(TyperGroup):
    """Imports a command when it is asked for, and gives any other first word to `view`."""

    def list_commands(self, ctx: Any) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        holder = typer.Typer()
        if isinstance(command, typer.Typer):
            holder.add_typer(command)
        else:
            holder.command()(command)
        return get_group(holder).commands[cmd_name]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = [name for option in self.get_params(ctx) for name in option.opts]
        # With no word yet, the shell's completion must still be offered the commands.
        to_view = args[0] not in (*COMMANDS, *own) if args else not ctx.resilient_parsing
        return super().parse_args(ctx, ["view", *args] if to_view else args)


app = typer.Typer(
    cls=_Commands,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Prostate ultrasound: view, segment and score. With no command, PATHs open in the window.

    Research software. Not a medical device.
    """
    if version:
        print(f"trusviewer {__version__}")
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # On Windows, a pipe cannot spell every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    share_cores()
    try:
        app(arguments, prog_name="trusviewer")  # Given None, it expands wildcards on Windows.
    except Exception as error:
        from trusviewer.faults import explain

        report_error(explain(error))
        sys.exit(1)
