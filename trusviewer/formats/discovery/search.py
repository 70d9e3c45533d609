"""Finds the images, masks and tables among the files and folders that the user opens."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats import optimum
from trusviewer.formats.discovery.case_matching import with_case_tables
from trusviewer.formats.discovery.matching import with_masks, with_rows
from trusviewer.formats.discovery.sweep_files import with_label_folders
from trusviewer.formats.needle_files import is_needle_file
from trusviewer.formats.reading import COHORT, DICOM, TABLE, reader_of, unsupported
from trusviewer.formats.rf import arrays
from trusviewer.formats.rf.trial import trial_core
from trusviewer.formats.sources import Entry, Source, sibling, stem
from trusviewer.formats.sweeps.hdf5_sweep import holds_angles, holds_sweep
from trusviewer.formats.tables.case_table import Cases, is_case_table, read_cases
from trusviewer.formats.tables.core_table import METADATA_FILE, CoreTable, read_cores
from trusviewer.formats.tables.sheets import NoTableError
from trusviewer.formats.tables.table_choices import NO_CHOICES, TableChoices

MAX_FILES = 500_000
TCIA_SURFACE = re.compile(
    r"(?P<patient>.+)-(?P<what>ProstateSurface|Target\d+)-seriesUID-(?P<uid>[\d.]+)", re.IGNORECASE
)


@dataclass
class Found:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One line for each file that could not be used."""
    sources: list[Source] = field(default_factory=list)
    """Every file or series, whether or not it became part of another's entry."""
    passed_over: list[str] = field(default_factory=list)
    """One line for each file in a folder that looks like data, and is of no use here."""


@dataclass
class Files(Found):
    """The files under some paths. The entries are images with their masks, not yet given cores."""

    sweeps: list[Source] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    """The files that may be biopsy tables. None has been read yet."""
    optional: set[Path] = field(default_factory=set)
    """The tables that were only found in a folder, and so may not be biopsy tables."""
    of_cohorts: set[Path] = field(default_factory=set)
    """The tables that are read as part of an HDF5 cohort beside them, and OPTIMUM's cases."""
    cases: list[Cases] = field(default_factory=list)
    """The `cases.csv` files that have not yet been applied to the entries."""

    def read_table(self, path: Path, choices: TableChoices = NO_CHOICES) -> CoreTable | None:
        """Read a biopsy table. Return None for an `optional` file that is some other table."""
        if path.is_dir():
            return optimum.read_case(path, choices)
        try:
            with about(path):
                return read_cores(path, choices)
        except NoTableError:
            if path not in self.optional:
                raise
            return None

    def apply_cases(self) -> None:
        """Give each image the patient that a `cases.csv` states for it."""
        self.entries, self.cases = with_case_tables(self.entries, self.cases, self.problems), []


def discover(paths: Sequence[Path]) -> Found:
    """Find and join the images and tables under some paths. One bad file does not stop the rest."""
    return joined(search(paths))


def joined(files: Files) -> Found:
    found, tables = Found([], [*files.problems], [*files.sources], [*files.passed_over]), {}
    for path in files.tables:
        try:
            if table := files.read_table(path):
                tables[path.absolute()] = table.cores
                if table.note:
                    found.passed_over.append(f"{path}: {table.note}")
                if path not in files.of_cohorts:
                    found.sources.append(Source(path))
        except TrusError as error:
            found.problems.append(str(error))
    found.entries = with_rows(files.entries, tables, found.problems, found.passed_over)
    found.entries = with_case_tables(found.entries, files.cases, found.problems)
    return found


def search(paths: Sequence[Path]) -> Files:
    """Find the images and the tables. In a folder, files of other kinds are passed over."""
    walk = _Search()
    for path in dict.fromkeys(paths):
        files = list(_files_under(path, walk.found)) if path.is_dir() else [path]
        before = walk.count
        for file in files:
            try:
                with about(file):
                    walk.add(file, asked_for=file == path)
            except TrusError as error:
                walk.found.problems.append(str(error))
        if walk.count == before:
            walk.found.problems.append(f"{path}: nothing in this folder opens here")
    return walk.finish()


def _files_under(folder: Path, found: Found) -> Iterator[Path]:
    seen, count = set(), 0

    def unreadable(error: OSError) -> None:
        found.problems.append(f"{error.filename}: {error.strerror}")

    for root, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        real = os.path.realpath(root)
        folders[:] = [] if real in seen else sorted(name for name in folders if name[0] != ".")
        if real not in seen:
            seen.add(real)
            if (count := count + len(names)) > MAX_FILES:
                raise TrusError(f"{folder}: over {MAX_FILES:,} files; open a folder within it")
            files = (Path(root, name) for name in sorted(names) if not name.startswith((".", "~$")))
            for file in files:
                if file.is_file():
                    yield file
                elif file.is_symlink() and not file.exists():
                    found.passed_over.append(f"{file}: it is a link to a file that is missing")


class _Search:
    def __init__(self) -> None:
        self.found = Files()
        self._images: list[Entry] = []
        self._dicom: list[Path] = []
        self._sweeps: list[Entry] = []
        self._surfaces: dict[str, Entry] = {}
        self._metadata: list[Path] = []
        self._seen: set[Source] = set()

    @property
    def count(self) -> int:
        return len(self._seen) + len(self.found.problems)

    def add(self, path: Path, asked_for: bool) -> None:
        if asked_for and not (path.stat() and path.is_file()):
            raise TrusError("not a file or a folder")
        reader, name = reader_of(path), path.name.lower()
        if not asked_for and (reader is None or _serves_another(path)):
            if (cause := unsupported(path)) and not holds_angles(path):
                self.found.passed_over.append(f"{path}: {cause}")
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
        if reader == COHORT and holds_sweep(path):
            self._sweeps.append(Entry(stem(path), source))
        elif reader == COHORT:
            self._add_cohort(path)
        elif name.endswith(".stl") and (match := TCIA_SURFACE.fullmatch(path.stem)):
            self._add_surface(
                source, match["uid"], match["patient"], match["what"].lower() != "prostatesurface"
            )
        elif optimum.is_image(path):
            self._images.append(Entry(optimum.core_id(path), source))
            if (case := optimum.case_folder(path)) not in self.found.of_cohorts:
                self.found.tables.append(case)
                self.found.of_cohorts.add(case)
        elif name == arrays.CACHE_IMAGE:
            gland = sibling(path, arrays.CACHE_GLAND)
            self._images.append(
                Entry(path.absolute().parent.name, source, outline=Source(gland) if gland else None)
            )
        else:
            self._images.append(Entry(stem(path), source, core=trial_core(path)))
        self.found.sources.append(source)

    def _add_table(self, path: Path, asked_for: bool) -> None:
        if is_case_table(path):
            with suppress(NoTableError):  # A biopsy table may have that name too.
                self.found.cases.append(read_cases(path))
                if not self.found.cases[-1].lists_cores:
                    return
        self.found.tables.append(path)
        if not asked_for and path.name.lower() != METADATA_FILE:
            self.found.optional.add(path)
        elif not asked_for:
            self._metadata.append(path)

    def _add_cohort(self, path: Path) -> None:
        for core_id, outlined in arrays.cohort_members(path).items():
            outline = Source(path, core_id + arrays.GLAND_MEMBER) if outlined else None
            self._images.append(Entry(core_id, Source(path, core_id), outline=outline))
        if (table := sibling(path, METADATA_FILE)) and Source(table) not in self._seen:
            self._seen.add(Source(table))
            self.found.tables.append(table)
            self.found.of_cohorts.add(table)

    def _add_surface(self, source: Source, uid: str, patient: str, is_target: bool) -> None:
        entry = self._surfaces.get(uid) or Entry("Surface", None, patient, series_uid=uid)
        if is_target:
            self._surfaces[uid] = replace(entry, targets=(*entry.targets, source))
        else:
            self._surfaces[uid] = replace(entry, outline=source)

    def finish(self) -> Files:
        found, dicom = self.found, []
        if self._dicom:
            from trusviewer.formats.dicom.series import sort_dicom, with_segmentations

            files = sort_dicom(self._dicom, found.problems)
            dicom = with_segmentations(files, found.passed_over)
            everything = (*files.images, *(seg for seg, _ in files.segmentations))
            found.sources += [entry.source for entry in everything if entry.source]
            # Beside DICOM, a metadata.csv may be TCIA's list of downloads.
            found.optional.update(self._metadata)
            self._sweeps += [entry for entry in dicom if entry.source in files.sweeps]
            dicom = [entry for entry in dicom if entry.source not in files.sweeps]
        entries = with_label_folders(self._sweeps, self._images, found.passed_over)
        found.entries = with_masks(entries)
        found.sweeps = [entry.source for entry in self._sweeps if entry.source]
        labels = {e.source for e in self._images} - {e.source for e in entries}
        found.sources = [source for source in found.sources if source not in labels]
        for entry in dicom:
            shapes = self._surfaces.get(entry.series_uid, Entry("", None))
            outline, targets = shapes.outline or entry.outline, (*shapes.targets, *entry.targets)
            found.entries.append(replace(entry, outline=outline, targets=targets))
        shown = {entry.series_uid for entry in dicom}
        found.entries += [entry for uid, entry in self._surfaces.items() if uid not in shown]
        return found


def _serves_another(path: Path) -> bool:
    """Whether a file in a folder is read along with another, and is no image of its own."""
    name = path.name.lower()
    if is_needle_file(path) or optimum.serves_image(path):
        return True
    if name in (arrays.CACHE_GLAND, "bmode.npy"):
        return sibling(path, arrays.CACHE_IMAGE) is not None
    if name.endswith(".iq.xml"):
        return "VXMLs" in path.parts[-3:] or path.with_name(f"{stem(path)}.mat").exists()
    return name == arrays.CACHE_NEEDLE or (name.endswith(".mat") and "Metadata" in path.parts[-3:])
