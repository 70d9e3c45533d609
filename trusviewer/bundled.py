"""Where this installation is: its bundled files, and how a child process finds it."""

import os
from pathlib import Path
from typing import Literal


def bundled(folder: Literal["resources", "trainers"]) -> Path:
    """Return the folder: under `_bundled/` in a wheel, beside the package in a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder


def child_environment() -> dict[str, str]:
    """Lets a child process import this package, even from a checkout that was never installed."""
    root = Path(__file__).resolve().parent.parent
    if not (root / "main.py").is_file():
        return dict(os.environ)
    paths = filter(None, [str(root), os.environ.get("PYTHONPATH")])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
