"""How a study points at files: by a path from its own folder, and by the full path as a spare."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from trusviewer.formats.sources import Entry, Source


def links_of(entry: Entry, folder: Path) -> str:
    def place(path: Path) -> list[str]:
        full = relative = path.resolve()
        with suppress(ValueError):  # On Windows there is no path from one drive to another.
            relative = Path(os.path.relpath(full, folder))
        return [relative.as_posix(), full.as_posix()]

    def link(source: Source | None) -> dict[str, Any] | None:
        if source is None:
            return None
        return {
            "path": place(source.path),
            "member": source.member,
            "slices": [*map(place, source.slices)],
        }

    targets = [link(target) for target in entry.targets]
    return json.dumps(
        {"image": link(entry.source), "outline": link(entry.outline), "targets": targets}
    )


def linked(entry: Entry, links: str, folder: Path) -> Entry:
    def place(pair: list[str]) -> Path:
        near = Path(os.path.normpath(folder / pair[0]))
        return near if near.exists() or not Path(pair[1]).exists() else Path(pair[1])

    def source(link: dict[str, Any]) -> Source:
        return Source(place(link["path"]), link["member"], tuple(map(place, link["slices"])))

    image, outline, targets = (json.loads(links)[key] for key in ("image", "outline", "targets"))
    return replace(
        entry,
        source=source(image) if image else None,
        outline=source(outline) if outline else None,
        targets=tuple(map(source, targets)),
    )


def identity(entry: Entry) -> tuple[str, object]:
    """What to look an entry up by, and what then makes it the same entry."""
    if source := entry.source or entry.outline:
        first = min(source.files).resolve()
        return f"{entry.name}:{first.name}", (entry.source is None, first, source.member)
    series, biopsy = (
        (entry.cores[0].series_uid, entry.cores[0].biopsy_label) if entry.cores else ("", "")
    )
    return series or f"{entry.name}:{entry.patient}" + f":{biopsy}" * bool(biopsy), None
