"""Sorts DICOM files into volumes, pictures and segmentations, from their headers alone."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydicom.dataset import Dataset

from trusviewer.domain.dates import possible_dates
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import fills_range, may_be_radians
from trusviewer.formats.dicom import rolls, stacks
from trusviewer.formats.dicom.header import frame_count, parsing, read_dataset
from trusviewer.formats.dicom.seg_references import SegReferences, references
from trusviewer.formats.sources import Entry, Source, stem


@dataclass
class DicomFiles:
    images: list[Entry] = field(default_factory=list)
    segmentations: list[tuple[Entry, SegReferences]] = field(default_factory=list)
    instances: dict[Path, str] = field(default_factory=dict)
    """Each file's SOPInstanceUID."""
    sweeps: set[Source] = field(default_factory=set)


def sort_dicom(paths: Iterable[Path], problems: list[str]) -> DicomFiles:
    """Group DICOM files into images and SEGs. Files that cannot be read are added to `problems`."""
    found = DicomFiles()
    series_slices: dict[tuple[str, str, Path], dict[Entry, tuple[float, ...]]] = defaultdict(dict)
    rolled: dict[tuple[str, str, Path], dict[Entry, Dataset]] = defaultdict(dict)
    for path in paths:
        try:
            header = read_dataset(path)
            with parsing(path):
                if "DirectoryRecordSequence" in header:
                    continue
                patient, series, found.instances[path], day = (
                    str(header.get(keyword) or "").strip()
                    for keyword in ("PatientID", "SeriesInstanceUID", "SOPInstanceUID", "StudyDate")
                )
                date = next((each.isoformat() for each in possible_dates(day)), "")
                entry = Entry(stem(path), Source(path), patient, series_uid=series, date=date)
                spatial = stacks.is_artemis(header) or stacks.space_of(header)
                entry = replace(
                    entry,
                    study_uid=str(header.get("StudyInstanceUID") or "").strip(),
                    is_volume=bool(spatial) and frame_count(header) > 1,
                )
                position = header.get("ImagePositionPatient")
                if frame_count(header) == 1 and rolls.may_hold_roll(header):
                    rolled[patient, series, path.parent][entry] = header
                if "SegmentSequence" in header:
                    found.segmentations.append((entry, references(header)))
                elif (
                    position and header.get("ImageOrientationPatient") and frame_count(header) == 1
                ):
                    # Without a UID, only sharing a folder suggests that slices belong together.
                    key = (patient, series, Path() if series else path.parent)
                    series_slices[key][entry] = tuple(map(float, position))
                else:
                    found.images.append(entry)
        except TrusError as error:
            problems.append(str(error))
    with_angles = _take_sweeps(found, rolled, problems)
    for stack in series_slices.values():
        slices = {entry: place for entry, place in stack.items() if entry not in with_angles}
        found.images += [_as_one(slices)] if len(set(slices.values())) > 1 else slices
    return found


def _take_sweeps(
    found: DicomFiles,
    groups: dict[tuple[str, str, Path], dict[Entry, Dataset]],
    problems: list[str],
) -> set[Entry]:
    """Enter each group whose positions are angles as a sweep or as stills, and return its files."""
    taken: set[Entry] = set()
    entered: list[Entry] = []
    for (_, _, folder), headers in groups.items():
        try:
            with parsing(folder):
                angles = rolls.rolls_of([(header, 0) for header in headers.values()])
        except TrusError as error:
            problems.append(str(error))
            continue
        if angles:
            taken.update(headers)
            swept = fills_range(angles.values) or may_be_radians(angles.values)
            entered += [_as_one(headers)] if swept else headers
    found.sweeps = {entry.source for entry in entered if entry.source and entry.source.slices}
    found.images = [entry for entry in found.images if entry not in taken] + entered
    return taken


def _as_one(entries: Collection[Entry]) -> Entry:
    files = tuple(entry.source.path for entry in entries if entry.source)
    source = Source(files[0].parent, slices=files)
    folder = source.path.absolute()
    name = folder.parent.name if folder.name.lower() == "frames" else folder.name
    return replace(next(iter(entries)), name=name, source=source, is_volume=True)


def with_segmentations(found: DicomFiles, passed_over: list[str]) -> list[Entry]:
    """The images, each with the one segmentation of its gland, and any of other labels.

    One whose images are not here becomes an entry with only that outline.
    """
    entries = list(found.images)
    by_uid: dict[str, list[int]] = defaultdict(list)
    for index, image in enumerate(entries):
        files = image.source.files if image.source else ()
        for uid in filter(None, (image.series_uid, *map(found.instances.get, files))):
            by_uid[uid].append(index)
    offers: dict[int, list[tuple[Source, bool | None]]] = defaultdict(list)
    for seg, named in found.segmentations:
        assert seg.source is not None
        owners = {index for uid in named.instance_uids for index in by_uid.get(uid, ())}
        owners = owners or {index for uid in named.series_uids for index in by_uid.get(uid, ())}
        if not owners and len(named.series_uids) == 1 and named.has_gland is not False:
            owners, by_uid[min(named.series_uids)] = {len(entries)}, [len(entries)]
            entries.append(Entry("Surface", None, seg.patient, series_uid=min(named.series_uids)))
        elif not owners:
            entries.append(seg)
        for index in owners:
            offers[index].append((seg.source, named.has_gland))
    unused: dict[Source, str] = {}
    for index, offered in offers.items():
        glands = [source for source, has_gland in offered if has_gland]
        glands = glands or [source for source, has_gland in offered if has_gland is None]
        if len(glands) == 1:
            entries[index] = replace(entries[index], outline=glands[0])
        else:
            unused |= dict.fromkeys(glands, "its image has several outlines; load the one you want")
        labels = tuple(source for source, has_gland in offered if has_gland is False)
        entries[index] = replace(entries[index], targets=labels)
        unused |= {
            each: "it does not outline the gland"
            for each, _ in offered
            if each not in (*glands, *labels)
        }
    passed_over += [f"{source.path}: {why}" for source, why in unused.items()]
    return [entry for entry in entries if entry.source or entry.outline]
