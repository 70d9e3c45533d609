"""Joins a folder's images with their masks and table rows: by name or by UID, never by order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.clinical import Clinical, conflicts_in
from trusviewer.domain.core import Core
from trusviewer.formats.discovery.pairing import BiopsyIndex, core_name, lies_in
from trusviewer.formats.images import microsegnet
from trusviewer.formats.sources import Entry
from trusviewer.formats.sweeps.labels import MASK_SUFFIX

MASK_FOLDERS = {"masks", "labels", "prostate_masks", "prostate_mask"}


def biopsies_in(cores: Iterable[Core]) -> list[tuple[Core, ...]]:
    """One table's rows, grouped by patient and series; or else by patient, biopsy id and date."""
    groups: dict[tuple[str, str], list[Core]] = defaultdict(list)
    for core in cores:
        groups[core.patient, core.series_uid or core.biopsy_label.casefold()].append(core)
    return list(map(tuple, groups.values()))


def unshown_cores(cores: Iterable[Core], framed: set[str]) -> tuple[Core, ...]:
    """Return the cores that need a case with no image: those with a track or with no frame."""
    return tuple(core for core in cores if core.track_lps or core.key not in framed)


def with_rows(
    images: Sequence[Entry],
    tables: Mapping[Path, Sequence[Core]],
    problems: list[str],
    passed_over: list[str],
) -> list[Entry]:
    """Give each image the one core or biopsy that fits it. Other rows become entries too."""
    biopsies = dict(enumerate(_distinct_biopsies(tables, problems)))
    index = BiopsyIndex(biopsies, {n: Path(each[0].table).parent for n, each in biopsies.items()})
    entries, placed, framed = [], set(), defaultdict(set)
    for image, pairing in zip(images, index.pair(images), strict=True):
        fits = index.best(image, pairing.fits)
        if len(fits) != 1:
            if image.source and (doubt := next((f.doubt for f in pairing.fits if f.doubt), "")):
                passed_over.append(f"{image.source.path}: no row was joined to it, as {doubt}")
            if own := image.core:
                entries.append(replace(image, patient=own.patient, clinical=Clinical.of([own])))
            else:
                entries.append(image)
        elif core := fits[0].core:
            entry = _of_biopsy(image, biopsies[fits[0].biopsy])
            entries.append(replace(entry, core=core, patient=core.patient))
            framed[fits[0].biopsy].add(core.key)
        else:
            cores = biopsies[fits[0].biopsy]
            entry = _of_biopsy(image, cores)
            entries.append(replace(entry, core=None, cores=cores, patient=cores[0].patient))
            placed.add(fits[0].biopsy)
    for number, cores in biopsies.items():
        if number not in placed and (rest := unshown_cores(cores, framed[number])):
            entries.append(Entry(Path(rest[0].table).name, None, rest[0].patient, cores=rest))
    return entries


def _of_biopsy(image: Entry, cores: Sequence[Core]) -> Entry:
    return replace(image, clinical=Clinical.of(cores), clinical_conflict=conflicts_in(cores))


def _distinct_biopsies(
    tables: Mapping[Path, Sequence[Core]], problems: list[str]
) -> list[tuple[Core, ...]]:
    """Return all the tables' biopsies, once each, though a workbook and its CSV both list them."""
    found: dict[object, tuple[Core, ...]] = {}
    for table, rows in tables.items():
        disputed = 0
        for cores in biopsies_in(replace(core, table=str(table)) for core in rows):
            key = cores[0].series_uid or (table.parent, cores)
            disputed += found.setdefault(key, cores) != cores
        if disputed:
            problems.append(
                f"{table}: {disputed} of its biopsies differ from another table's, and were left"
                " out; open one table at a time"
            )
    return list(found.values())


def _mask_owner(entry: Entry) -> tuple[Path, str] | None:
    """If an entry is named as a mask: the folder to look in, and its image's name."""
    assert entry.source
    path = entry.source.path.absolute()
    plain = MASK_SUFFIX.sub("", entry.name)
    if scan := microsegnet.scan_outlined_by_expert(path):
        return path.parent.parent, core_name(scan)
    if path.name.lower() == "label.png":
        return path.parent.parent.parent, core_name(path.parent.name)
    if path.parent.name.lower() in MASK_FOLDERS:
        return path.parent.parent, core_name(plain)
    if plain != entry.name or path.name.lower().endswith(".seg.nrrd"):
        return path.parent, core_name(plain)
    return None


def with_masks(entries: Sequence[Entry]) -> list[Entry]:
    """Give each image its one mask. A mask that fits no image, or several, stays an entry."""
    owners = [_mask_owner(entry) for entry in entries]
    by_name: dict[str, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        if owners[index] is None:
            by_name[core_name(entry.name)].append(index)
    result = dict(enumerate(entries))
    for index, owner in enumerate(owners):
        if owner is not None:
            fits = [n for n in by_name[owner[1]] if lies_in(entries[n], owner[0])]
            if len(fits) == 1 and result[fits[0]].outline is None:
                result[fits[0]] = replace(result[fits[0]], outline=result.pop(index).source)
    return list(result.values())
