"""Turns a path from a command or a script into one image."""

from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats import choices
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import Content, read_as_stored
from trusviewer.formats.sources import Source


def one_source(path: Path, core: str | None) -> Source:
    found = discover([path])
    members = [e.source for e in found.entries if e.source and e.source.member]
    sources = (
        [each for each in members if core in (None, each.member)] if members else found.sources
    )
    if found.problems or not sources:
        raise TrusError(next(iter(found.problems), f"{path}: it has no core {core!r}"))
    if len(sources) > 1:
        hint = "choose one with --core" if members else "name one of them"
        raise TrusError(f"{path}: it holds {len(sources)} images or tables; {hint}")
    return sources[0]


def read_with_spacing(source: Source, spacing: str | None, remember: bool) -> Content:
    """Read with this spacing in place of a remembered one. None is the file's own."""
    spacing_mm = None if spacing is None else choices.parse_spacing(spacing)
    stored = read_as_stored(source)
    if not isinstance(stored, Frame | Volume | Mask):
        return stored
    chosen = (choices.recall(source, stored) or choices.UserCalibration()).model_copy(
        update={"spacing_mm": spacing_mm}
    )
    image = choices.applied(stored, chosen)
    if remember:
        choices.remember(source, stored, chosen)
    return image


def checked_time(frame: Frame, index: int | None) -> int:
    if (index or 0) not in range(len(frame.pixels)):
        raise TrusError(f"it has {len(frame.pixels)} frame(s), counted from 0")
    return index or 0
