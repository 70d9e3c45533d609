"""Turns dropped files and folders into things to look at, without reading any pixels."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError, about
from trusviewer.formats import arrays
from trusviewer.formats.case_table import CASES_FILE, Cases, read_cases, with_cases
from trusviewer.formats.core_table import METADATA_FILE, read_cores
from trusviewer.formats.matching import matched
from trusviewer.formats.reading import COHORT, DICOM, TABLE, reader_of
from trusviewer.formats.sheets import NoTableError
from trusviewer.formats.sources import Entry, Source, sibling, stem
from trusviewer.formats.trial import trial_core

MAX_FILES = 500_000
_TCIA_SURFACE = re.compile(
    r"(?P<patient>.+)-(?P<what>ProstateSurface|Target\d+)-seriesUID-(?P<uid>[\d.]+)", re.IGNORECASE
)


@dataclass
class Found:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One line for each file that could not be used."""
    sources: list[Source] = field(default_factory=list)
    """Every file or series, whether or not it became part of another's entry."""


def discover(paths: Sequence[Path]) -> Found:
    """One bad file does not stop the others. In a folder, files of other kinds are passed over."""
    search = _Search()
    for path in dict.fromkeys(paths):
        files = list(_files_under(path, search.found.problems)) if path.is_dir() else [path]
        before = search.count
        for file in files:
            try:
                with about(file):
                    search.add(file, asked_for=file == path)
            except TrusError as error:
                search.found.problems.append(str(error))
        if search.count == before:
            search.found.problems.append(f"{path}: nothing in this folder opens here")
    return search.finish()


def _files_under(folder: Path, problems: list[str]) -> Iterator[Path]:
    seen, count = set(), 0

    def unreadable(error: OSError) -> None:
        problems.append(f"{error.filename}: {error.strerror}")

    for root, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        real = os.path.realpath(root)
        folders[:] = [] if real in seen else sorted(name for name in folders if name[0] != ".")
        if real not in seen:
            seen.add(real)
            if (count := count + len(names)) > MAX_FILES:
                raise TrusError(f"{folder}: over {MAX_FILES:,} files; open a folder within it")
            files = (Path(root, name) for name in sorted(names) if not name.startswith((".", "~$")))
            yield from (file for file in files if file.is_file())


class _Search:
    def __init__(self) -> None:
        self.found = Found()
        self._images: list[Entry] = []
        self._dicom: list[Path] = []
        self._tables: dict[Path, tuple[Core, ...]] = {}
        self._cases: dict[Path, Cases] = {}
        self._surfaces: dict[str, Entry] = {}
        self._other_metadata: list[str] = []
        self._seen: set[Source] = set()

    @property
    def count(self) -> int:
        return len(self._seen) + len(self.found.problems)

    def add(self, path: Path, asked_for: bool) -> None:
        if asked_for and not (path.stat() and path.is_file()):
            raise TrusError("not a file or a folder")
        reader, name = reader_of(path), path.name.lower()
        if not asked_for and (reader is None or _serves_another(path)):
            return
        if name.endswith(".iq.xml"):
            path = sibling(path, f"{stem(path)}.iq.bmode") or path
        if (source := Source(path)) in self._seen:
            return
        self._seen.add(source)
        if reader == DICOM:
            self._dicom.append(path)
            return
        if reader == TABLE:
            self._add_table(path, asked_for)
            return
        if reader == COHORT:
            self._add_cohort(path)
        elif name.endswith(".stl") and (match := _TCIA_SURFACE.fullmatch(path.stem)):
            self._add_surface(
                source, match["uid"], match["patient"], match["what"].lower() != "prostatesurface"
            )
        elif name == arrays.CACHE_IMAGE:
            gland = sibling(path, arrays.CACHE_GLAND)
            self._images.append(
                Entry(path.absolute().parent.name, source, outline=Source(gland) if gland else None)
            )
        else:
            self._images.append(Entry(stem(path), source, core=trial_core(path)))
        self.found.sources.append(source)

    def _add_table(self, path: Path, asked_for: bool) -> None:
        try:
            if path.name.lower() == CASES_FILE and not asked_for:
                with suppress(NoTableError):  # A biopsy table may have that name too.
                    self._cases[path.absolute().parent] = read_cases(path)
            self._tables[path.absolute()] = read_cores(path).cores
            self.found.sources.append(Source(path))
        except NoTableError as error:
            if asked_for:
                raise
            if path.name.lower() == METADATA_FILE:
                self._other_metadata.append(f"{path}: {error}")

    def _add_cohort(self, path: Path) -> None:
        for core_id, outlined in arrays.cohort_members(path).items():
            outline = Source(path, core_id + arrays.GLAND_MEMBER) if outlined else None
            self._images.append(Entry(core_id, Source(path, core_id), outline=outline))
        if (table := sibling(path, METADATA_FILE)) and Source(table) not in self._seen:
            self._seen.add(Source(table))
            try:
                with about(table):
                    self._tables[table.absolute()] = read_cores(table).cores
            except TrusError as error:
                self.found.problems.append(str(error))

    def _add_surface(self, source: Source, uid: str, patient: str, is_target: bool) -> None:
        entry = self._surfaces.get(uid) or Entry("Surface", None, patient)
        if is_target:
            self._surfaces[uid] = replace(entry, targets=(*entry.targets, source))
        else:
            self._surfaces[uid] = replace(entry, outline=source)

    def finish(self) -> Found:
        series: dict[str, list[Entry]] = defaultdict(list)
        if self._dicom:
            from trusviewer.formats.dicom.series import sort_dicom

            for item in sort_dicom(self._dicom, self.found.problems):
                self.found.sources.append(item.source)
                uid = item.outlines_series
                if uid and not (uid in self._surfaces and self._surfaces[uid].outline):
                    self._add_surface(item.source, uid, item.patient, is_target=False)
                else:
                    series[item.series_uid].append(Entry(item.name, item.source, item.patient))
        else:  # Beside DICOM, a metadata.csv is TCIA's list of downloads.
            self.found.problems += self._other_metadata
        self.found.entries = matched(
            self._images, series, self._surfaces, self._tables, self.found.problems
        )
        for folder, cases in self._cases.items():
            self.found.entries = [with_cases(each, folder, cases) for each in self.found.entries]
        return self.found


def _serves_another(path: Path) -> bool:
    """Whether a file in a folder is read along with another, and is no image of its own."""
    name = path.name.lower()
    if name in (arrays.CACHE_GLAND, "bmode.npy"):
        return sibling(path, arrays.CACHE_IMAGE) is not None
    if name.endswith(".iq.xml"):
        return "VXMLs" in path.parts[-3:] or path.with_name(f"{stem(path)}.mat").exists()
    return name == arrays.CACHE_NEEDLE or (name.endswith(".mat") and "Metadata" in path.parts[-3:])
