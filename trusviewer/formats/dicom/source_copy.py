"""Makes a DICOM copy of an image for a de-identified SEG to refer to.

The copy is built from pixels and geometry alone, so no field of the original header can reach it.
"""

from copy import deepcopy
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.tag import Tag
from pydicom.valuerep import format_number_as_ds

from trusviewer.domain.frame import Frame, Region
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.screen import Box
from trusviewer.domain.volume import Volume
from trusviewer.formats.dicom.screen import TWO_D
from trusviewer.formats.limits import check_size

PATIENT_AND_STUDY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
"""The fields that DICOM requires to be there, though they may be empty."""
_SPECTRAL, _CENTIMETRES = 3, 3


def copy_of(image: Frame | Volume) -> list[Dataset]:
    """Build a copy with new UIDs: one dataset for a frame or cine, or one for each slice."""
    series = Dataset()
    for keyword in (*PATIENT_AND_STUDY, "Manufacturer", "Laterality", "PatientOrientation"):
        setattr(series, keyword, "")
    series.StudyInstanceUID, series.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    series.SeriesNumber, series.ImageType = 1, ["DERIVED", "SECONDARY"]
    series.PatientIdentityRemoved = "YES"
    series.DeidentificationMethod = "Rebuilt from pixels and geometry"
    return [_frame(series, image)] if isinstance(image, Frame) else _slices(series, image)


def decimals(values: ArrayLike) -> list[str]:
    """Numbers as DICOM's decimal strings, which hold 16 characters."""
    return [format_number_as_ds(float(value)) for value in np.ravel(values)]


def _slices(series: Dataset, volume: Volume) -> list[Dataset]:
    grid, slices = volume.grid, []
    series.Modality, series.FrameOfReferenceUID = volume.modality or "OT", uid.generate_uid()
    series.PositionReferenceIndicator = ""
    series.ImageOrientationPatient = decimals(grid.axes_lps[:2])
    series.PixelSpacing = decimals(grid.step_xyz[1::-1])
    series.SliceThickness = series.SpacingBetweenSlices = decimals(grid.step_xyz[2])[0]
    for z, plane in enumerate(volume.voxels_zyx):
        slices.append(dataset := _instance(series, z + 1, plane[None]))
        dataset.ImagePositionPatient = decimals(grid.point_lps((0, 0, z)))
    return slices


def _frame(series: Dataset, frame: Frame) -> Dataset:
    count, first = len(frame.pixels), frame.pixels[0]
    check_size((count, *first.shape), first.itemsize)
    series.Modality = "US"
    dataset = _instance(series, 1, np.stack([frame.pixels[time] for time in range(count)]))
    if count > 1:
        dataset.FrameIncrementPointer = Tag("FrameTime")
        dataset.FrameTime = decimals(frame.interval_ms or 0)[0]
    if regions := _regions(frame):
        dataset.SequenceOfUltrasoundRegions = regions
    if frame.pixel_aspect != 1:
        ratio = Fraction(frame.pixel_aspect).limit_denominator(10_000)
        dataset.PixelAspectRatio = [ratio.numerator, ratio.denominator]
    return dataset


def _instance(series: Dataset, number: int, pictures: NDArray[Any]) -> Dataset:
    """Build one DICOM instance from pictures indexed [time, row, column], with any colour last."""
    dataset, several, colour = deepcopy(series), len(pictures) > 1, pictures.ndim == 4
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if pictures.dtype == np.uint8 and dataset.Modality == "US":
        kinds = uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage
    else:  # DICOM's ultrasound images have 8 bits.
        kinds = (
            uid.SecondaryCaptureImageStorage,
            uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
        )
        dataset.ConversionType, dataset.BurnedInAnnotation = "WSD", "NO"
        dataset.RescaleSlope, dataset.RescaleIntercept, dataset.RescaleType = 1, 0, "US"
        dataset.PresentationLUTShape = "IDENTITY"
    if pictures.dtype not in (np.uint8, np.uint16):
        low, high = float(pictures.min()), float(pictures.max())
        exact = high - low < 2**16 and not (pictures % 1).any()
        slope = 1.0 if exact else (high - low) / (2**16 - 1) or 1.0
        pictures = np.rint((pictures.astype(float) - low) / slope).astype(np.uint16)
        dataset.RescaleSlope, dataset.RescaleIntercept = decimals((slope, low))
    dataset.SOPClassUID, dataset.InstanceNumber = kinds[several], number
    pixels = pictures if several else pictures[0]
    dataset.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 8 * pixels.itemsize)
    return dataset


def _regions(frame: Frame) -> list[Dataset]:
    """Return ultrasound region items for the frame's scale, and for its unscaled traces."""
    rows, columns = frame.shape
    tissue = frame.layout.tissue
    if frame.spacing_mm and not (tissue and frame.spacing_source is SpacingSource.REGIONS):
        tissue = ((0, 0, columns - 1, rows - 1),)
    scaled = frame.regions or [Region(box, frame.spacing_mm) for box in tissue if frame.spacing_mm]
    items = [_region(each.box, TWO_D, each.spacing_mm) for each in scaled]
    items = items or [_region(box, TWO_D, None) for box in tissue]
    return items + [_region(box, _SPECTRAL, None) for box in frame.layout.traces]


def _region(box: Box, spatial_format: int, spacing_mm: tuple[float, float] | None) -> Dataset:
    item = Dataset()
    item.RegionSpatialFormat, item.RegionFlags = spatial_format, 0
    item.RegionDataType = 1 if spatial_format == TWO_D else 0  # Tissue, or not said.
    item.RegionLocationMinX0, item.RegionLocationMinY0 = box[:2]
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box[2:]
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = _CENTIMETRES if spacing_mm else 0
    item.PhysicalDeltaX, item.PhysicalDeltaY = (side / 10 for side in spacing_mm or (0, 0))
    return item
