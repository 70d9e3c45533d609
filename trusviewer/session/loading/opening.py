"""Reads the paths that the user opens, and adds them to the study. Runs on the loading thread."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from trusviewer.domain.errors import TrusError
from trusviewer.domain.sweep import Sweep
from trusviewer.formats.discovery.search import Files, joined, search
from trusviewer.formats.reading import COHORT, imported, reader_of
from trusviewer.formats.sources import Entry, Source
from trusviewer.session.loading.images import Loaded, load, with_outline_from
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Answers, Plan
from trusviewer.study.planning.addition import plan_files
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.scans import Scan
from trusviewer.study.schema import is_study
from trusviewer.study.study import Outcome, Study


@dataclass
class Read:
    """The result of reading the opened paths, which writes nothing and needs no study."""

    files: Files
    loaded: dict[Source, Loaded] = field(default_factory=dict)
    identities: ImageIdentities = field(default_factory=ImageIdentities)

    def plan(self, contents: Contents, answers: Answers) -> Plan:
        return plan_files(contents, self.files, answers, self.identities)

    def loaded_as(self, entry: Entry) -> Loaded | None:
        """Return an entry's image if it is already in memory with the same mask, or else None."""
        for own in self.files.entries if self.loaded else ():
            if own.source and _resolved(own) == _resolved(entry):
                return self.loaded.get(own.source)
        return None


def _resolved(entry: Entry) -> list[object]:
    sources = (entry.source, entry.outline, *entry.targets)
    return [each and (each.path.resolve(), each.member) for each in sources]


@dataclass
class Opened:
    study: Study
    read: Read
    problems: list[str] = field(default_factory=list)
    outcome: Outcome | None = None
    """The outcome of adding the files. Unless it was applied, its plan waits for the user."""
    scans: list[Scan] = field(default_factory=list)
    """Every scan of a study that was opened; or unsaved ones, if the study refused the files."""
    lone_outline: Source | None = None
    """A mask or a surface that is meant for the image on show."""


def read_paths(paths: Sequence[Path], only: Collection[Source] | None = None) -> Read:
    """Find and read the files under some paths. `only` limits the images, but not the tables."""
    paths = [path for path in paths if not is_study(path)]
    read = Read(files := search(paths))
    files.apply_cases()
    if only is not None:
        files.entries = [entry for entry in files.entries if entry.source in only]
    if len(files.entries) <= 2 and not any(path.is_dir() for path in paths):
        files.entries = _read_and_pair(files.entries, read)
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
    study: Study, paths: Sequence[Path], read: Read, image_on_show: bool, author: str, preview: bool
) -> Opened:
    """Open the study among the paths, if there is one, and add the other paths to the study.

    An addition is made at once only if it is certain, alters no pathology, and is no `preview`.
    """
    studies = [path for path in paths if is_study(path)]
    if len(studies) > 1:
        raise TrusError("a window shows one study at a time")
    study = Study(studies[0], study.reader) if studies else study
    if studies:
        study.check()
    opened, files = Opened(study, read), read.files
    lone = files.entries[0].source if len(files.entries) == 1 and not files.tables else None
    if image_on_show and not studies and lone in read.loaded and not read.loaded[lone].has_image:
        return replace(opened, problems=files.problems, lone_outline=lone)
    try:
        if files.entries or files.tables:
            opened.outcome = study.change(
                lambda contents: read.plan(contents, Answers()),
                author,
                agreed=lambda plan: not (preview or plan.alters_pathology),
            )
        else:
            opened.problems = files.problems + files.passed_over
    except TrusError as error:
        found = joined(files)
        opened.scans = [Scan(None, entry) for entry in found.entries]
        opened.problems = found.problems + found.passed_over
        opened.problems.append(f"{error}. Edits are kept only after File > Save the study as")
    if studies:
        opened.scans += study.scans()
    return opened


class _IsSweepError(Exception):
    """A sweep is rebuilt once it is listed, so that its first frame can be shown meanwhile."""


def _leave_for_later(_: Sweep) -> NoReturn:
    raise _IsSweepError


def _read_and_pair(entries: list[Entry], read: Read) -> list[Entry]:
    """Read one or two entries now, and join an image and its mask into one entry."""
    images: list[Source] = []
    shapes: list[Source] = []
    for entry in entries:
        try:
            if entry.source:
                read.loaded[entry.source] = loaded = load(entry, _leave_for_later)
                (images if loaded.has_image else shapes).append(entry.source)
                if loaded.has_image and loaded.stamp:
                    read.identities.in_memory[entry.source] = loaded.stored, loaded.stamp
        except _IsSweepError:
            images += filter(None, [entry.source])
        except TrusError as error:
            read.files.problems.append(str(error))
    entries = [entry for entry in entries if entry.source in (None, *images, *shapes)]
    if len(images) != 1 or len(shapes) != 1:
        return entries
    (entry,) = [entry for entry in entries if entry.source == images[0]]
    try:
        if images[0] in read.loaded:
            read.loaded[images[0]] = with_outline_from(read.loaded[images[0]], shapes[0])
    except TrusError as error:
        read.files.problems.append(str(error))
        return [entry]
    return [replace(entry, outline=shapes[0])]
