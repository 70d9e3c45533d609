"""A study's links to files: each is a path relative to the study, with the full path as a spare."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from trusviewer.formats.sources import Entry, Source

NO_FILES = json.dumps({"image": None, "outline": None, "targets": []})
_CONFIRMED = "patient_confirmed"


def _both_paths(path: Path, folder: Path) -> list[str]:
    full = relative = path.resolve()
    with suppress(ValueError):  # On Windows there is no path from one drive to another.
        relative = Path(os.path.relpath(full, folder))
    return [relative.as_posix(), full.as_posix()]


def _existing_path(pair: list[str], folder: Path) -> Path:
    near = Path(os.path.normpath(folder / pair[0]))
    return near if near.exists() or not Path(pair[1]).exists() else Path(pair[1])


def place_of(path: Path, folder: Path) -> str:
    return json.dumps(_both_paths(path, folder))


def path_of(place: str, folder: Path) -> Path:
    return _existing_path(json.loads(place), folder)


def links_of(entry: Entry, folder: Path) -> str:
    def link(source: Source | None) -> dict[str, Any] | None:
        if source is None:
            return None
        return {
            "path": _both_paths(source.path, folder),
            "member": source.member,
            "slices": [_both_paths(path, folder) for path in source.slices],
        }

    targets = [link(target) for target in entry.targets]
    files = {"image": link(entry.source), "outline": link(entry.outline), "targets": targets}
    return json.dumps(files | ({_CONFIRMED: True} if entry.patient_confirmed else {}))


def linked(entry: Entry, links: str, folder: Path) -> Entry:
    def source(link: dict[str, Any]) -> Source:
        slices = tuple(_existing_path(pair, folder) for pair in link["slices"])
        return Source(_existing_path(link["path"], folder), link["member"], slices)

    stored = json.loads(links)
    image, outline, targets = (stored[key] for key in ("image", "outline", "targets"))
    return replace(
        entry,
        source=source(image) if image else None,
        outline=source(outline) if outline else None,
        targets=tuple(map(source, targets)),
        patient_confirmed=_CONFIRMED in stored,
    )


def location(entry: Entry) -> tuple[Path, str]:
    """Return an entry's first file and the member within it, which together identify the image."""
    source = entry.source or entry.outline or entry.targets[0]
    return min(source.files).resolve(), source.member


def file_name(entry: Entry) -> str:
    """Return `file name:member`, the key for looking an image up; empty if there is no image."""
    if entry.source is None:
        return ""
    path, member = location(entry)
    return f"{path.name}:{member}"
