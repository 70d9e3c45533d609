"""Reads a DICOM header and leaves its pixels on disk."""

import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pydicom
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.errors import BytesLengthException, InvalidDicomError

from trusviewer.domain.dicom_origin import DicomOrigin
from trusviewer.domain.errors import about
from trusviewer.formats.limits import BoundedFile
from trusviewer.formats.unsupported import unreadable

# Its complaints about malformed values quote them, and a value may be a patient's name.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").disabled = True

_DAMAGED = (
    *(InvalidDicomError, BytesLengthException, struct.error, zlib.error, EOFError, OSError),
    *(ValueError, TypeError, LookupError, AttributeError, RuntimeError, StopIteration),
)


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Turn pydicom's errors into a TrusError. It parses lazily, so any access can find damage."""
    with about(path):
        try:
            yield
        except (FileNotFoundError, PermissionError):
            raise
        except _DAMAGED as error:
            raise unreadable(
                path, "not a DICOM image, or one that is damaged or cut short"
            ) from error


def read_dataset(path: Path, pixels: bool = False) -> Dataset:
    """Read a DICOM file, even an old one that has no preamble and no transfer syntax."""
    with parsing(path), BoundedFile(path) as file:
        dataset = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
        if "TransferSyntaxUID" not in dataset.file_meta:
            implicit, little = dataset.original_encoding
            explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
            dataset.file_meta.TransferSyntaxUID = (
                uid.ImplicitVRLittleEndian if implicit else explicit
            )
        if not (
            "SOPClassUID" in dataset or "Rows" in dataset or "DirectoryRecordSequence" in dataset
        ):
            raise InvalidDicomError
        return dataset


def origin_of(dataset: Dataset) -> DicomOrigin:
    patient, study, space = (
        str(dataset.get(keyword) or "").strip()
        for keyword in ("PatientID", "StudyInstanceUID", "FrameOfReferenceUID")
    )
    return DicomOrigin(patient, study, space)


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def functional(dataset: Dataset, frame: int, sequence: str, keyword: str) -> Any:
    """A value from a frame's functional groups, else the shared ones, else the top level."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or []
    for group in [*own[frame : frame + 1], *(dataset.get("SharedFunctionalGroupsSequence") or [])]:
        if group.get(sequence):
            return group.get(sequence)[0].get(keyword)
    return dataset.get(keyword)
