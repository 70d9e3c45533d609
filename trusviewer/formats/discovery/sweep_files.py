"""Finds what belongs with a sweep: a folder of labels, and stills that the user calls a stack."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.matching import MASK_FOLDERS
from trusviewer.formats.reading import DICOM, PICTURE, read_as_stored, reader_of
from trusviewer.formats.sources import Entry, Source, natural_order, stem
from trusviewer.formats.sweeps.labels import frame_name


def outline_source(path: Path) -> Source:
    """A mask's file, or a folder of pictures with one label a frame."""
    if not path.is_dir():
        return Source(path)
    files = [each for each in path.glob("[!.]*") if each.is_file() and reader_of(each) == PICTURE]
    if not files:
        raise TrusError(f"{path}: it holds no pictures, as a folder of labels does")
    return Source(path, slices=tuple(sorted(files, key=natural_order)))


def with_label_folders(
    sweeps: Sequence[Entry], others: Sequence[Entry], passed_over: list[str]
) -> list[Entry]:
    """Return the entries, with each folder of labels as the outline of its one sweep.

    One that fits several sweeps is left out, and named in `passed_over`.
    """
    folders: dict[Path, list[Entry]] = defaultdict(list)
    for entry in others if sweeps else ():
        if entry.source and reader_of(entry.source.path) == PICTURE:
            folders[entry.source.path.parent].append(entry)
    result, used = list(sweeps), set()
    for folder, entries in folders.items():
        labels = Source(folder, slices=tuple(e.source.path for e in entries if e.source))
        owners = [n for n, sweep in enumerate(result) if _labels_of(sweep, labels)]
        if not owners and folder.name.lower() in MASK_FOLDERS:
            home = folder.absolute().parent
            near = sum(e.source.path.absolute().is_relative_to(home) for e in others if e.source)
            alone = near == len(entries)
            owners = [n for n, sweep in enumerate(result) if _in_order(sweep, labels, alone)]
        if len(owners) > 1 and _are_labels(labels):
            passed_over.append(
                f"{folder}: its labels fit {len(owners)} sweeps; put each sweep in a folder of its "
                "own, with its labels"
            )
            used.update(entries)
        elif len(owners) == 1 and result[owners[0]].outline is None and _are_labels(labels):
            result[owners[0]] = replace(result[owners[0]], outline=labels)
            used.update(entries)
    return result + [entry for entry in others if entry not in used]


def _labels_of(sweep: Entry, labels: Source) -> bool:
    """Whether a folder lies with a sweep, and most of its pictures are named as the frames."""
    assert sweep.source is not None
    folder, own = labels.path.absolute(), sweep.source.path.absolute()
    beside = _beside(sweep.source, labels)
    mirrored = stem(own) == folder.name and own.is_relative_to(folder.parent.parent)
    if not sweep.source.slices:
        return (beside and folder.name.lower() in MASK_FOLDERS) or mirrored
    names = {frame_name(stem(path)) for path in labels.slices}
    shared = names & {frame_name(stem(path)) for path in sweep.source.slices}
    return (beside or mirrored) and len(shared) > len(names) / 2


def _beside(sweep: Source, labels: Source) -> bool:
    folder, own = labels.path.absolute(), sweep.path.absolute()
    return own in (folder, folder.parent) or own.parent == folder.parent


def _in_order(sweep: Entry, labels: Source, alone: bool) -> bool:
    """Whether masks that are named otherwise are a sweep's. `alone`: no other image is near."""
    assert sweep.source is not None
    as_many = len(labels.slices) == len(sweep.source.slices)
    return _beside(sweep.source, labels) and (as_many or (alone and len(labels.slices) > 1))


def _are_labels(labels: Source) -> bool:
    if {labels.path.name.lower(), labels.path.parent.name.lower()} & MASK_FOLDERS:
        return True
    try:
        return isinstance(read_as_stored(Source(labels.slices[len(labels.slices) // 2])), Mask)
    except TrusError:
        return False


def as_stacks(entries: Sequence[Entry]) -> list[Entry]:
    """Join the stills that share a folder, a patient and a series, for a declared sweep."""
    groups: dict[object, list[Entry]] = defaultdict(list)
    for number, entry in enumerate(entries):
        source = entry.source
        reader = source and not (source.slices or source.member) and reader_of(source.path)
        if source and reader in (DICOM, PICTURE):
            groups[source.path.parent, reader, entry.patient, entry.series_uid].append(entry)
        else:
            groups[number].append(entry)
    joined = []
    for group in groups.values():
        files = sorted((each.source.path for each in group if each.source), key=natural_order)
        if len(files) > 1 and is_still(files[0]):
            source = Source(files[0].parent, slices=tuple(files))
            joined.append(Entry(source.path.absolute().name, source, group[0].patient))
            joined[-1] = replace(joined[-1], series_uid=group[0].series_uid, date=group[0].date)
        else:
            joined += group
    return joined


def is_still(path: Path) -> bool:
    stored = read_as_stored(Source(path))
    return isinstance(stored, Frame | Mask) and stored.grid.size_xyz[2] == 1
