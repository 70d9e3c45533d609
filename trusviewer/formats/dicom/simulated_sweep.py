"""Writes a simulated sweep as one DICOM file a frame, with the roll angle in SliceLocation."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset

from trusviewer.formats.atomic import replacing


def write_simulated_sweep(
    paths: Sequence[Path],
    pictures: Sequence[NDArray[np.uint8]],
    angles_deg: Sequence[float],
    pixel_mm: float,
    patient: str,
) -> None:
    """The UIDs follow from the pixels, so the same sweep always gives the same files."""
    content = hashlib.sha256(pictures[0].tobytes()).hexdigest()

    def named(part: str) -> uid.UID:
        return uid.generate_uid(entropy_srcs=[content, part])

    for number, (path, picture, angle) in enumerate(zip(paths, pictures, angles_deg, strict=True)):
        header = Dataset()
        header.StudyInstanceUID, header.SeriesInstanceUID = named("study"), named("series")
        header.SOPInstanceUID = named(path.name)
        header.SOPClassUID, header.Modality = uid.UltrasoundImageStorage, "US"
        header.ImageType = ["DERIVED", "SECONDARY", "SIMULATED"]
        header.Manufacturer, header.ManufacturerModelName = "TRUS Viewer", "Simulated ExactVu"
        header.PatientID, header.InstanceNumber = patient, number + 1
        header.PixelSpacing, header.SliceLocation = [pixel_mm, pixel_mm], angle
        header.set_pixel_data(picture, "MONOCHROME2", 8, generate_instance_uid=False)
        with replacing(path) as scratch:
            header.save_as(scratch, enforce_file_format=True)
