"""Applies `cases.csv` files to images: each one's patient, and whether it may be trained on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.plurals import count_of
from trusviewer.formats.pseudonyms import NOBODY, folded_ids
from trusviewer.formats.sources import Entry
from trusviewer.formats.tables.case_table import CaseRow, Cases

_ENDING = re.compile(
    r"\.(nii(\.gz)?|nrrd|nhdr|mha|mhd|dcm|dicom|ima|mat|npy|png|jpe?g|tiff?|iq\.(bmode|xml))$"
)
_OUTLINE_FOLDERS = {"masks", "labels", "needles", "outlines"}
"""The names of folders of outlines, whose files need no row in `cases.csv`."""
Listing = tuple[Cases, CaseRow]


def with_case_tables(
    entries: Sequence[Entry], tables: Sequence[Cases], problems: list[str]
) -> list[Entry]:
    """Apply `cases.csv` rows to entries. A doubtful patient is reported and left unchanged."""
    listed: dict[int, list[Listing]] = defaultdict(list)
    for table in tables:
        for index, rows in _rows_of_images(entries, table, problems).items():
            listed[index] += [(table, row) for row in rows]
    result, renamed = list(entries), {}
    for index, listings in listed.items():
        entry = entries[index]
        if not all(row.train for _, row in listings):
            result[index] = replace(entry, trainable=False)
        if not (named := [(table, row) for table, row in listings if row.patient]):
            continue
        table, row = named[0]
        if other := next((r for _, r in named if _plain(r.patient) != _plain(row.patient)), None):
            problems.append(
                f"{table.path}: {entry.name} is listed as {row.patient} in row {row.number}, and "
                f"as {other.patient} in row {other.number}; give each file one row, by its path"
            )
        elif _plain(row.patient) in _names(entry):
            continue
        elif entry.core or entry.cores:
            problems.append(_disagreement(entry, named[0], "the biopsy table"))
        elif not entry.patient or NOBODY.fullmatch(entry.patient):
            result[index] = replace(result[index], patient=row.patient)
        else:
            renamed[index] = named[0]
    split = _split_patients(entries, {index: row.patient for index, (_, row) in renamed.items()})
    for index, listing in renamed.items():
        entry = result[index]
        if _plain(entry.patient) in split:
            cause = _disagreement(entry, listing, "its header")
            problems.append(f"{cause}; list all of {entry.patient}'s images under one unused id")
        else:
            result[index] = replace(entry, patient=listing[1].patient, header_patient=entry.patient)
    return result


def _disagreement(entry: Entry, listing: Listing, other: str) -> str:
    table, row = listing
    return (
        f"{table.path}: row {row.number} gives {entry.name} to the patient {row.patient}, but "
        f"{other} gives it to {entry.patient}"
    )


def _plain(name: str) -> str:
    """Return an id in lower case, without the leading zeros that a spreadsheet drops."""
    return (name.lstrip("0") or "0") if name.isdecimal() else name.casefold()


def _names(entry: Entry) -> set[str]:
    return {_plain(name) for name in folded_ids(entry) if name}


def _split_patients(entries: Sequence[Entry], new_ids: Mapping[int, str]) -> set[str]:
    """Return the patients whom `new_ids` would split in two, or merge with someone else."""
    outcomes: dict[str, set[str]] = defaultdict(set)
    for index, entry in enumerate(entries):
        for name in _names(entry):
            outcomes[name].add(_plain(new_ids[index]) if index in new_ids else name)
    return {
        name
        for name, ids in outcomes.items()
        if len(ids) > 1 or any(outcomes.get(new, {new}) != {new} for new in ids)
    }


def _rows_of_images(
    entries: Sequence[Entry], table: Cases, problems: list[str]
) -> dict[int, list[CaseRow]]:
    """Return a table's rows by entry index. A row's folders choose between images of one name."""
    paths = {
        index: path.relative_to(table.path.parent)
        for index, entry in enumerate(entries)
        if entry.source and (path := entry.source.path.absolute()).is_relative_to(table.path.parent)
    }
    by_name: dict[tuple[bool, str], list[int]] = defaultdict(list)
    for index in paths:
        for key in set(_keys(entries[index].name.casefold())):
            by_name[key].append(index)
    rows: dict[int, list[CaseRow]] = defaultdict(list)
    for row in table.rows:
        *folders, name = re.split(r"[\\/]+", row.case.casefold().rstrip("\\/"))
        folders = [folder for folder in folders if folder != "."]
        namesakes = next((by_name[key] for key in _keys(name) if key in by_name), [])
        fits = {n: fit for n in namesakes if (fit := _fit(folders, name, paths[n]))}
        best = max(fits.values(), default=None)
        chosen = [index for index, fit in fits.items() if fit == best]
        if len({paths[index].parent for index in chosen}) > 1 and not table.lists_cores:
            problems.append(
                f"{table.path}: row {row.number} fits both {paths[chosen[0]]} and "
                f"{paths[chosen[-1]]}; give each file one row, by its path"
            )
            row = replace(row, patient="")
        for index in chosen:
            rows[index].append(row)
    # Rows of deleted images do no harm, nor do images with no row. Both at once are misspellings.
    used = {row.number for own in rows.values() for row in own}
    idle = [row for row in table.rows if row.number not in used]
    unlisted = [path for n, path in paths.items() if n not in rows and not _is_outline(path)]
    if idle and unlisted and not table.lists_cores:
        problems.append(
            f"{table.path}: there is no image for {count_of(len(idle), 'row')}, such as "
            f"{idle[0].case} in row {idle[0].number}, and no row for "
            f"{count_of(len(unlisted), 'image')}, such as {unlisted[0].name}; "
            "correct the names, or remove those rows"
        )
    return rows


def _keys(name: str) -> Iterator[tuple[bool, str]]:
    """Yield a name's lookup keys: as given, without its ending, then without leading zeros."""
    yield True, name
    yield True, _ENDING.sub("", name)
    yield False, _plain(_ENDING.sub("", name))


def _is_outline(path: Path) -> bool:
    return path.parent.name.lower() in _OUTLINE_FOLDERS


def _fit(folders: Sequence[str], name: str, path: Path) -> tuple[int, bool, bool] | None:
    """Score how well a row's path names a file (higher is better); None if their folders differ."""
    pairs = list(zip(reversed(folders), reversed(path.parent.parts), strict=False))
    if any(given != real.casefold() for given, real in pairs):
        return None
    return len(pairs), not _is_outline(path), name == path.name.casefold()
