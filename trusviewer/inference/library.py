"""Where models are kept: bundled, imported by the user, or in the run folders that made them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from trusviewer.bundled import bundled
from trusviewer.domain.errors import TrusError, about


def user_folder(name: str) -> Path:
    return platformdirs.user_data_path("trusviewer", appauthor=False) / name


def remember_run(folder: Path) -> None:
    _note_run(str(folder.resolve()))


def forget_run(folder: Path) -> None:
    """Take a run off the list until it is remembered again. Its folder is not touched."""
    _note_run({"forget": str(folder.resolve())})


def _note_run(note: object) -> None:
    """Append to the list of runs. The leading newline ends any half line from a full disk."""
    listing = user_folder("runs.jsonl")
    with about(listing):
        listing.parent.mkdir(parents=True, exist_ok=True)
        with listing.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(note)}\n")


def known_runs() -> list[Path]:
    """The run folders that this user has started and that are still there, oldest first."""
    listing = user_folder("runs.jsonl")
    with about(listing):
        lines = listing.read_bytes().splitlines() if listing.exists() else []
    runs: dict[str, None] = {}
    for line in filter(None, lines):
        with suppress(ValueError, RecursionError):  # A damaged line must not hide the others.
            match json.loads(line):
                case str(folder):
                    runs[folder] = runs.pop(folder, None)
                case {"forget": str(folder)}:
                    runs.pop(folder, None)
    # `Path.is_file` raises for a folder that may not be entered.
    return [Path(each) for each in runs if os.path.isfile(Path(each, "run.json"))]  # noqa: PTH113


def kept_folders() -> list[Path]:
    """The bundled models, then the imported ones."""
    homes = bundled("resources") / "models", user_folder("models")
    return [folder.resolve() for home in homes for folder in sorted(home.glob("[!.]*"))]


def checked_name(name: str) -> str:
    """A name that the user gave to a model or a run, which is also its folder's."""
    windows_device = re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name)
    if windows_device or not re.fullmatch(r"\w([\w .+=-]{0,78}\w)?", name):
        raise TrusError(f"{name!r} cannot name a folder; use letters, digits, spaces, - and _")
    return name


def model_folders() -> list[Path]:
    return [*kept_folders(), *(run / "model" for run in known_runs())]


def folders_named(name: str) -> Iterator[Path]:
    """The models of a name: bundled and imported ones, then a run's. Two runs are refused."""
    yield from (folder for folder in kept_folders() if folder.name == name)
    runs = [run for run in known_runs() if run.name == name and (run / "model").is_dir()]
    if len(runs) > 1:
        raise TrusError(f"{len(runs)} runs are named {name}; give the folder of one")
    yield from (run / "model" for run in runs)
