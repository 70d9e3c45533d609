import re
import sys
from pathlib import Path

import platformdirs
import typer

from trusviewer.bundled import ICON, bundled, own_command
from trusviewer.domain.errors import TrusError, about

desktop = typer.Typer(name="desktop", help="Put TRUS Viewer in a Linux desktop's application menu.")


@desktop.command()
def add() -> None:
    """Write this user's menu entry. It starts this installation."""
    from trusviewer.formats.atomic import replacing

    resources = bundled("resources")
    entry = (resources / "trusviewer.desktop").read_text(encoding="utf-8")
    entry = entry.format(
        command=_escaped(" ".join(map(_quoted, own_command()))),
        python=_escaped(sys.executable),
        icon=_escaped(str(resources / ICON)),
    )
    with replacing(path := _entry_path()) as scratch:
        scratch.write_text(entry, encoding="utf-8")
    print(f"Wrote {path}")


@desktop.command()
def remove() -> None:
    """Delete this user's menu entry."""
    with about(path := _entry_path()):
        path.unlink()
    print(f"Deleted {path}")


def _entry_path() -> Path:
    if sys.platform in ("win32", "darwin"):
        raise TrusError(
            "menu entries are for Linux; here, make a shortcut to the trusviewer command"
        )
    return platformdirs.user_data_path("applications") / "trusviewer.desktop"


def _quoted(argument: str) -> str:
    """Quote one word of a desktop entry's `Exec` line, whose rules are not a shell's."""
    return '"' + re.sub(r'["`$\\]', r"\\\g<0>", argument).replace("%", "%%") + '"'


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace("\n", "\\n")
