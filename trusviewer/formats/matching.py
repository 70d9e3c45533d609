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
) -> list[Entry]:
    """`series` and `surfaces` are keyed by DICOM series UID."""
    biopsies: dict[str, list[Core]] = defaultdict(list)
    for core in (core for cores in tables.values() for core in cores if core.series_uid):
        biopsies[core.series_uid].append(core)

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
        entries = _with_rows(entries, [core for core in rows if not core.series_uid], reach, table)
    return [replace(e, patient=e.core.patient) if e.core else e for e in entries]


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


def _with_rows(
    entries: list[Entry], cores: Iterable[Core], reach: Path | None, table: Path
) -> list[Entry]:
    """A frame is named by its core's id, and a volume by its patient's."""
    by_id: dict[str, list[Core]] = defaultdict(list)
    by_patient: dict[str, list[Core]] = defaultdict(list)
    for core in cores:
        by_id[_core_name(core.core_id)].append(core)
        by_patient[core.patient.lower()].append(core)
    result, shown = [], set()
    for entry in entries:
        name = _core_name(entry.name) if _within(entry.source, reach) else ""
        if len(by_id.get(name, ())) == 1:
            result.append(replace(entry, core=by_id[name][0]))
            shown.add(by_id[name][0])
        elif rows := by_patient.get(name):
            result.append(replace(entry, cores=tuple(rows), patient=rows[0].patient))
            shown.update(rows)
        else:
            result.append(entry)
    for rows in by_patient.values():
        if unshown := tuple(core for core in rows if core not in shown):
            # Named by its table, since two tables may use one id for different patients.
            result.append(
                Entry(f"{table.parent.name}/{table.name}", None, rows[0].patient, cores=unshown)
            )
    return result
