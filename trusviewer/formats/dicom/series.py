"""Sorts DICOM files into volumes, pictures and segmentations, from their headers alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.dicom.header import frame_count, parsing, read_dataset
from trusviewer.formats.sources import Source, stem


@dataclass(frozen=True)
class DicomItem:
    name: str
    source: Source
    patient: str
    series_uid: str
    outlines_series: str | None
    """For a segmentation, the series that it was drawn on."""


def sort_dicom(paths: Iterable[Path], problems: list[str]) -> Iterator[DicomItem]:
    """Files that cannot be read are added to `problems`."""
    stacks: dict[tuple[str, str, Path], dict[Path, tuple[float, ...]]] = defaultdict(dict)
    for path in paths:
        try:
            header = read_dataset(path)
            with parsing(path):
                if "DirectoryRecordSequence" in header:
                    continue
                patient, series = (
                    str(header.get("PatientID", "")),
                    str(header.get("SeriesInstanceUID", "")),
                )
                position = header.get("ImagePositionPatient")
                if position and header.get("ImageOrientationPatient") and frame_count(header) == 1:
                    # Without a UID, only sharing a folder suggests that slices belong together.
                    key = (patient, series, Path() if series else path.parent)
                    stacks[key][path] = tuple(map(float, position))
                    continue
                drawn_on = (
                    header.get("ReferencedSeriesSequence") if "SegmentSequence" in header else None
                )
                outlined = str(drawn_on[0].SeriesInstanceUID) if drawn_on else None
            yield DicomItem(stem(path), Source(path), patient, series, outlined)
        except TrusError as error:
            problems.append(str(error))
    for (patient, series, _), positions in stacks.items():
        files = tuple(positions)
        if len(set(positions.values())) > 1:
            folder = files[0].parent
            yield DicomItem(
                folder.absolute().name, Source(folder, slices=files), patient, series, None
            )
        else:
            yield from (
                DicomItem(stem(path), Source(path), patient, series, None) for path in files
            )
