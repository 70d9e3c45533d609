"""Writes NRRD and MetaImage, through SimpleITK."""

import colorsys
import os
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Segment
from trusviewer.formats.itk import METAIMAGE, NRRD, read_header
from trusviewer.formats.raster import NOTES_KEY, Raster


def write_itk(path: Path, raster: Raster) -> None:
    for_slicer = path.name.lower().endswith(".seg.nrrd")
    grid, count = raster.grid, 3 if for_slicer else raster.dimensions
    values = np.moveaxis(raster.values[:, 0] if count == 2 else raster.values, 0, -1)
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    layered = len(raster.values) > 1
    image = sitk.GetImageFromArray(values if layered else values[..., 0], isVector=layered)
    image.SetSpacing(grid.step_xyz[:count])
    image.SetOrigin(grid.origin_lps[:count])
    image.SetDirection(np.array(grid.axes_lps).T[:count, :count].ravel().tolist())
    image.SetMetaData(NOTES_KEY, raster.notes.text())
    if for_slicer:
        _describe_segments(image, raster)
    io = "NrrdImageIO" if path.suffix.lower() == ".nrrd" else "MetaImageIO"
    # ITK picks the layout from a lower-case ending. RF is noise to a compressor.
    lower = path.with_suffix(path.suffix.lower())
    try:
        sitk.WriteImage(image, str(lower), raster.notes.kind != "rf", 1, imageIO=io)
        _check_whole(lower, values.nbytes)
    except (RuntimeError, ValueError) as error:
        raise TrusError("could not be written; is the disk full?") from error
    lower.rename(path)


def _check_whole(path: Path, value_bytes: int) -> None:
    """ITK does not notice a write that fails as the file is closed."""
    header = read_header(path, *(NRRD if path.suffix == ".nrrd" else METAIMAGE))
    if header.fields.get("encoding") == "gzip":
        with path.open("rb") as file:
            file.seek(-4, os.SEEK_END)  # A gzip stream ends with its contents' length.
            whole = int.from_bytes(file.read(), "little") == value_bytes % 2**32
    else:
        whole = header.stored_bytes == int(header.fields.get("compresseddatasize", value_bytes))
    if not whole:
        raise ValueError("it is cut short")


def _describe_segments(image: sitk.Image, raster: Raster) -> None:
    """The fields by which 3D Slicer takes a NRRD file for a segmentation."""
    if raster.notes.kind != "mask":
        raise TrusError("only a mask can be a .seg.nrrd")
    extent = " ".join(f"0 {size - 1}" for size in raster.grid.size_xyz)
    for number, segment in enumerate(raster.notes.segments or [Segment("Prostate", 0, 1)]):
        fields = {"ID": f"Segment_{number + 1}", "Name": segment.name, "Layer": segment.layer}
        red, green, blue = colorsys.hsv_to_rgb((0.15 + 0.38 * number) % 1, 0.7, 0.94)
        fields |= {
            "LabelValue": segment.value,
            "Extent": extent,
            "Color": f"{red:.3f} {green:.3f} {blue:.3f}",
        }
        for key, value in fields.items():
            image.SetMetaData(f"Segment{number}_{key}", str(value))
    image.SetMetaData("Segmentation_MasterRepresentation", "Binary labelmap")
    image.SetMetaData("Segmentation_ContainedRepresentationNames", "Binary labelmap|")
    image.SetMetaData("Segmentation_ReferenceImageExtentOffset", "0 0 0")
