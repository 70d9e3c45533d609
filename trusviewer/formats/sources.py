"""Where an image is, and what belongs with it. Nothing here holds pixels."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.core import Core


@dataclass(frozen=True)
class Source:
    path: Path
    member: str = ""
    """The image's name within a file that holds several, such as an HDF5 cohort."""
    slices: tuple[Path, ...] = ()
    """Every file of a DICOM volume or sweep, or of a folder of labels for a sweep's frames."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.slices or (self.path,)


@dataclass(frozen=True)
class Entry:
    """One case to open: a volume, a frame, or cores that have no image."""

    name: str
    source: Source | None
    patient: str = ""
    core: Core | None = None
    """The core that a frame shows."""
    outline: Source | None = None
    """A mask or surface of the gland."""
    cores: tuple[Core, ...] = ()
    """The cores taken from a volume."""
    targets: tuple[Source, ...] = ()
    trainable: bool = True
    """False if a folder's `cases.csv` excludes the image from training."""
    header_patient: str = field(default="", compare=False)
    """The header's id, where a `cases.csv` gives the patient another."""
    patient_confirmed: bool = field(default=False, compare=False)
    """Whether a user said that it is its patient's, though their headers name different people."""
    series_uid: str = field(default="", compare=False)
    date: str = field(default="", compare=False)
    """The study date. Like `series_uid`, it comes from the image's DICOM header."""
    study_uid: str = field(default="", compare=False)
    """The DICOM Study Instance UID, which the images of one examination share."""
    is_volume: bool = field(default=False, compare=False)
    """Whether its DICOM headers make it a volume or a sweep, and not a still or a cine."""
    clinical: Clinical = field(default_factory=Clinical, compare=False)
    """The PSA and age that the table gives for the image's biopsy."""
    clinical_conflict: str = field(default="", compare=False)
    """Where either is unknown because the biopsy's rows differ, words that say so."""


def stem(path: Path) -> str:
    """A file's name without its ending, which may have two parts."""
    for ending in (".nii.gz", ".seg.nrrd", ".iq.bmode", ".iq.xml"):
        if path.name.lower().endswith(ending):
            return path.name[: -len(ending)]
    return path.stem


def natural_order(path: Path) -> list[str]:
    """A key that sorts files by name with numbers by value, so IM2 comes before IM10."""
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name.casefold())]


def sibling(path: Path, name: str) -> Path | None:
    """The file of that name beside `path`, in whatever letter case it was saved."""
    if (exact := path.with_name(name)).is_file():
        return exact
    wanted = name.lower()
    with os.scandir(path.parent) as listing:
        return next((Path(each.path) for each in listing if each.name.lower() == wanted), None)
