"""The `trusviewer` command."""

import sys
from collections.abc import Sequence

import typer

from trusviewer import __version__
from trusviewer.cli import (
    classify,
    convert,
    demo,
    doctor,
    info,
    segment,
    simulate,
    study,
    train,
    view,
)
from trusviewer.cli.output import complain
from trusviewer.domain.errors import TrusError

COMMANDS = (
    view.view,
    demo.demo,
    info.info,
    convert.convert,
    segment.segment,
    classify.classify,
    simulate.simulate,
    train.train,
    doctor.doctor,
)

app = typer.Typer(
    help="Prostate ultrasound: view, segment and score. With no command, PATHs open in the window."
    "\n\nResearch software. Not a medical device.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in COMMANDS:
    app.command()(_command)
app.add_typer(study.study)


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["--version"]:
        print(f"trusviewer {__version__}")
        return
    if not words or words[0] not in {
        "-h",
        "--help",
        "study",
        *(command.__name__ for command in COMMANDS),
    }:
        words.insert(0, "view")
    try:
        app(words, prog_name="trusviewer")
    except TrusError as error:
        complain(error)
        sys.exit(1)
