"""Joins images with their masks, surfaces and table rows: by name or by UID, never by order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.trial import TRIAL_NAME

_MASK_FOLDERS = {"masks", "labels", "prostate_masks", "prostate_mask"}
_MASK_SUFFIX = re.compile(r"[-_.]+(mask|label|seg)$", re.IGNORECASE)


def matched(
    images: Sequence[Entry],
    series: Mapping[str, Sequence[Entry]],
    surfaces: Mapping[str, Entry],
    tables: Mapping[Path, Sequence[Core]],
    problems: list[str],
) -> list[Entry]:
    """`series` and `surfaces` are keyed by DICOM series UID."""
    biopsies = _by_series(tables, problems)
    entries = _with_masks(images)
    for uid in {**series, **surfaces, **biopsies}:
        cores, shapes = tuple(biopsies.get(uid, ())), surfaces.get(uid, Entry("Biopsy", None))
        for entry in series.get(uid) or [shapes]:
            patient = cores[0].patient if cores else entry.patient
            entries.append(
                Entry(
                    entry.name, entry.source, patient, None, shapes.outline, cores, shapes.targets
                )
            )
    for table, rows in tables.items():
        # With one table there is no doubt whose it is; with several, each keeps to its folder.
        reach = table.parent if len(tables) > 1 else None
        name = f"{table.parent.name}/{table.name}"
        entries = _with_rows(entries, [replace(core, table=name) for core in rows], reach)
    return [replace(e, patient=e.core.patient) if e.core else e for e in entries]


def _by_series(tables: Mapping[Path, Sequence[Core]], problems: list[str]) -> dict[str, list[Core]]:
    """A biopsy that two tables list, as a workbook and its CSV do, is counted once."""
    biopsies: dict[str, list[Core]] = {}
    for table, rows in tables.items():
        own: dict[str, list[Core]] = defaultdict(list)
        for core in rows:
            if core.series_uid:
                own[core.series_uid].append(core)
        if disputed := sum(biopsies.setdefault(uid, cores) != cores for uid, cores in own.items()):
            problems.append(
                f"{table}: {disputed} of its biopsies differ from another table's, and were left"
                " out; open one table at a time"
            )
    return biopsies


def _core_name(name: str) -> str:
    """A name without the grade that the trial's files add to it."""
    match = TRIAL_NAME.fullmatch(name)
    return (match["core"] if match else name).lower()


def _mask_owner(entry: Entry) -> tuple[Path, str] | None:
    """If an entry is named as a mask: the folder to look in, and its image's name."""
    assert entry.source
    path = entry.source.path.absolute()
    plain = _MASK_SUFFIX.sub("", entry.name)
    if path.name.lower() == "label.png":
        return path.parent.parent.parent, _core_name(path.parent.name)
    if path.parent.name.lower() in _MASK_FOLDERS:
        return path.parent.parent, _core_name(plain)
    if plain != entry.name or path.name.lower().endswith(".seg.nrrd"):
        return path.parent, _core_name(plain)
    return None


def _with_masks(entries: Sequence[Entry]) -> list[Entry]:
    """Give each image its one mask. A mask that fits no image, or several, stays an entry."""
    owners = [_mask_owner(entry) for entry in entries]
    by_name: dict[str, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        if owners[index] is None:
            by_name[_core_name(entry.name)].append(index)
    result = dict(enumerate(entries))
    for index, owner in enumerate(owners):
        if owner is not None:
            fits = [n for n in by_name[owner[1]] if _within(entries[n].source, owner[0])]
            if len(fits) == 1 and result[fits[0]].outline is None:
                result[fits[0]] = replace(result[fits[0]], outline=result.pop(index).source)
    return list(result.values())


def _within(source: Source | None, folder: Path | None) -> bool:
    return source is not None and (folder is None or source.path.absolute().is_relative_to(folder))


def _with_rows(entries: list[Entry], cores: Iterable[Core], reach: Path | None) -> list[Entry]:
    """A frame is named by its core's id, and a volume by its patient's or as PATIENT_BIOPSY."""
    by_id: dict[str, list[Core]] = defaultdict(list)
    biopsies: dict[tuple[str, str], list[Core]] = defaultdict(list)
    for core in cores:
        by_id[_core_name(core.core_id)].append(core)
        if not core.series_uid:
            biopsies[core.patient.lower(), core.biopsy_label.lower()].append(core)
    by_name: dict[str, list[list[Core]]] = defaultdict(list)
    for (patient, biopsy), rows in biopsies.items():
        for name in {patient, f"{patient}_{biopsy}" if biopsy else patient}:
            by_name[name].append(rows)
    result, framed, placed = [], set(), set()
    for entry in entries:
        name = _core_name(entry.name) if _within(entry.source, reach) else ""
        if len(by_id.get(name, ())) == 1:
            result.append(replace(entry, core=by_id[name][0]))
            framed.add(by_id[name][0])
        elif len(by_name.get(name, ())) == 1:
            (rows,) = by_name[name]
            result.append(replace(entry, cores=tuple(rows), patient=rows[0].patient))
            placed.update(rows)
        else:
            result.append(entry)
    for rows in biopsies.values():
        # A frame shows its core, but not where the core's track lies.
        if unshown := [c for c in rows if c not in placed and (c.track_lps or c not in framed)]:
            # Named by its table, since two tables may use one id for different patients.
            result.append(Entry(rows[0].table, None, rows[0].patient, cores=tuple(unshown)))
    return result
