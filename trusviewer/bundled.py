"""Where this installation is: its bundled files, and how another process starts or finds it."""

import os
import sys
from pathlib import Path
from typing import Literal

ICON = "trusviewer.svg"
_PACKAGE = Path(__file__).resolve().parent
_IN_CHECKOUT = not (_PACKAGE / "_bundled").is_dir()


def bundled(folder: Literal["resources", "trainers"]) -> Path:
    """Return the folder: beside the package in a checkout, under `_bundled/` in a wheel."""
    return _PACKAGE.parent / folder if _IN_CHECKOUT else _PACKAGE / "_bundled" / folder


def own_command() -> list[str]:
    """Return the command that starts this installation from any folder, whatever the PATH."""
    program = [str(_PACKAGE.parent / "main.py")] if _IN_CHECKOUT else ["-P", "-m", "trusviewer"]
    return [sys.executable, *program]


def child_environment() -> dict[str, str]:
    """Return an environment in which a child can import this package, even from a checkout."""
    if not _IN_CHECKOUT:
        return dict(os.environ)
    paths = filter(None, [str(_PACKAGE.parent), os.environ.get("PYTHONPATH")])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
