"""Works out what a drop means. Runs on the loading thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.discovery import discover
from trusviewer.formats.reading import read_shape
from trusviewer.formats.sources import Entry
from trusviewer.session.loading import Loaded, load, placed_outline


@dataclass
class Opened:
    entries: list[Entry]
    problems: list[str]
    loaded: dict[Entry, Loaded] = field(default_factory=dict)

    @property
    def lone_outline(self) -> Entry | None:
        """The one entry, if it is a mask or a surface with no image."""
        if (
            len(self.entries) == len(self.loaded) == 1
            and not self.loaded[self.entries[0]].has_image
        ):
            return self.entries[0]
        return None


def open_paths(paths: Sequence[Path]) -> Opened:
    """One or two files are read at once, so that an image and its mask open as one case."""
    found = discover(paths)
    opened = Opened(found.entries, found.problems)
    if len(found.entries) > 2 or any(path.is_dir() for path in paths):
        return opened
    for entry in [entry for entry in found.entries if entry.source]:
        try:
            opened.loaded[entry] = load(entry)
        except TrusError as error:
            opened.problems.append(str(error))
            opened.entries.remove(entry)
    images = [entry for entry, loaded in opened.loaded.items() if loaded.has_image]
    shapes = [entry.source for entry in opened.loaded if entry not in images]
    if len(images) == len(shapes) == 1 and shapes[0]:
        entry, loaded = images[0], opened.loaded[images[0]]
        assert loaded.image is not None
        try:
            loaded = replace(
                loaded, outline=placed_outline(loaded.image, read_shape(shapes[0]), shapes[0])
            )
            entry = replace(entry, outline=shapes[0])
        except TrusError as error:
            opened.problems.append(str(error))
        return Opened([entry], opened.problems, {entry: loaded})
    return opened
