"""Whose a DICOM image or segmentation is, and of which examination."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, repr=False)
class DicomOrigin:
    """What a header says, with "" for what it leaves out. It is never stored or written."""

    patient_id: str = ""
    study_uid: str = ""
    frame_of_reference: str = ""
    outlined: frozenset[str] = frozenset()
    """For a segmentation: the instance UIDs of the images that it was drawn on."""
    renamed: bool = False
    """Whether this program de-identified it, so that its UIDs are not its source's."""
    source_mark: str = ""
    """For such a segmentation: its source's `pixel_mark`. Release 0.4 wrote none."""
    file: Path | None = None
    """For such a segmentation: its own file, beside which the copy of its source was written."""
