"""Works out what a drop means, and enters it in the study. Runs on the loading thread."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.discovery import discover
from trusviewer.formats.reading import COHORT, imported, reader_of
from trusviewer.formats.sources import Entry, Source
from trusviewer.session.loading import Loaded, load, with_outline_from
from trusviewer.session.records import CHANGED
from trusviewer.study.scans import Scan
from trusviewer.study.schema import is_study
from trusviewer.study.study import Study


@dataclass
class Opened:
    study: Study
    problems: list[str]
    scans: list[Scan] = field(default_factory=list)
    loaded: dict[Source, Loaded] = field(default_factory=dict)
    companions: list[Scan] = field(default_factory=list)
    """What else the study holds of the same patients' biopsies."""
    lone_outline: Source | None = None
    """A mask or a surface that is meant for the image on show."""


@dataclass
class Read:
    """What the files hold. Finding that out writes nothing, and needs no study."""

    entries: list[Entry]
    problems: list[str]
    loaded: dict[Source, Loaded] = field(default_factory=dict)


def read_paths(paths: Sequence[Path]) -> Read:
    paths = [path for path in paths if not is_study(path)]
    found = discover(paths)
    read = Read(found.entries, found.problems)
    if len(read.entries) <= 2 and not any(path.is_dir() for path in paths):
        read.entries = _read_and_pair(read.entries, read)
    return read


def read_ahead(paths: Sequence[Path]) -> Future[Read]:
    """Start reading while the window is still being imported and built."""
    for path in filter(Path.is_file, paths[:2]):
        # Two threads cannot import at once, but one can decompress while the other imports.
        with suppress(OSError):
            if (reader := reader_of(path)) and reader != COHORT:
                imported(reader)
    worker = ThreadPoolExecutor(1, "trusviewer-ahead")
    future = worker.submit(read_paths, paths)
    worker.shutdown(wait=False)
    return future


def open_paths(
    study: Study, paths: Sequence[Path], image_on_show: bool, ahead: Future[Read] | None = None
) -> Opened:
    """A study among the paths is opened, and the other paths are added to it."""
    studies = [path for path in paths if is_study(path)]
    if len(studies) > 1:
        raise TrusError("a window shows one study at a time")
    study = Study(studies[0]) if studies else study
    if studies:
        study.check()
    read = ahead.result() if ahead else read_paths(paths)
    opened, entries = Opened(study, read.problems, loaded=dict(read.loaded)), read.entries
    read.loaded.clear()  # Whoever holds the future must not keep the pixels for ever.
    lone = entries[0].source if len(entries) == 1 else None
    if (
        image_on_show
        and not studies
        and lone in opened.loaded
        and not opened.loaded[lone].has_image
    ):
        return replace(opened, lone_outline=lone)
    try:
        opened.scans = study.add(entries) if entries else []
        opened.companions = study.companions(opened.scans) if entries else []
    except TrusError as error:
        opened.problems.append(f"{error}. Edits are kept only after File > Save the study as")
        opened.scans = [Scan(None, entry) for entry in entries]
    # What the study knows of an image may add a mask or a table that was not opened with it.
    for scan, entry in zip(opened.scans, entries, strict=True):
        if entry.source and (scan.entry.outline, scan.entry.targets) != (
            entry.outline,
            entry.targets,
        ):
            opened.loaded.pop(entry.source, None)
    for scan in opened.scans:
        if scan.displaced and scan.entry.source:
            opened.problems.append(f"{scan.entry.source.path}: {CHANGED}")
    added = {scan.id for scan in opened.scans}
    opened.scans += [scan for scan in (study.scans() if studies else ()) if scan.id not in added]
    return opened


def _read_and_pair(entries: list[Entry], opened: Read) -> list[Entry]:
    """One or two files are read at once, so that an image and its mask open as one case."""
    images: list[Source] = []
    shapes: list[Source] = []
    for entry in entries:
        try:
            if entry.source:
                opened.loaded[entry.source] = loaded = load(entry)
                (images if loaded.has_image else shapes).append(entry.source)
        except TrusError as error:
            opened.problems.append(str(error))
    entries = [entry for entry in entries if entry.source is None or entry.source in opened.loaded]
    if len(images) != 1 or len(shapes) != 1:
        return entries
    (entry,) = [entry for entry in entries if entry.source == images[0]]
    try:
        opened.loaded[images[0]] = with_outline_from(opened.loaded[images[0]], shapes[0])
    except TrusError as error:
        opened.problems.append(str(error))
        return [entry]
    return [replace(entry, outline=shapes[0])]
