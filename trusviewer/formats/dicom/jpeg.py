"""Decodes the JPEG frames that pydicom cannot, or whose colour space the header gets wrong."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import dcmread, encaps, uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import convert_color_space

from trusviewer.formats.dicom.header import frame_count
from trusviewer.formats.images.itk_scratch import read_with_itk

_PIXEL_DATA_TAG_BYTES = 12
_NEUTRAL = 128
"""Cb and Cr of a grey pixel."""


def frame_streams(path: Path, header: Dataset) -> Callable[[int], bytes]:
    """A function that reads one frame's JPEG stream, without the others."""
    with path.open("rb") as file:
        dcmread(file, stop_before_pixels=True, force=True, specific_tags=["Rows"])
        start = file.tell() + _PIXEL_DATA_TAG_BYTES

    def stream(index: int) -> bytes:
        with path.open("rb") as file:
            file.seek(start)
            return encaps.get_frame(file, index, number_of_frames=frame_count(header))

    return stream


def decode_colour(stream: bytes, header: Dataset) -> NDArray[Any]:
    """Decode a baseline JPEG frame to RGB, though scanners often tag YCbCr as RGB or as planar."""
    with Image.open(io.BytesIO(stream), formats=("JPEG",)) as image:
        if image.size != (header.Columns, header.Rows):
            raise ValueError("the frame is not the size that the header gives")
        if image.mode == "L":
            return np.asarray(image.convert("RGB"))
        components = getattr(image, "layer", ())
        names_rgb = bytes(each[0] for each in components).upper() == b"RGB"
        if names_rgb or "adobe_transform" in image.info:  # The stream names its own colour space.
            return np.asarray(image)
        subsampled = len({each[1:3] for each in components}) > 1  # Only chroma ever is.
        stated_ybr = "jfif" in image.info or header.PhotometricInterpretation.startswith("YBR")
        image.draft("YCbCr", image.size)  # The components as they are stored.
        stored = np.asarray(image)
    return _as_rgb(stored, subsampled or _is_ybr(stored, stated_ybr))


def decode_with_itk(stream: bytes, header: Dataset) -> NDArray[Any]:
    """Decode one JPEG frame with ITK, by way of a scratch DICOM file that names no patient."""
    import SimpleITK as sitk

    if not stream.startswith(b"\xff\xd8") or b"\xff\xd9" not in stream[-16:]:
        raise ValueError("an unfinished JPEG stream, which ITK would fill with grey")
    single, colour = Dataset(), header.SamplesPerPixel == 3
    for keyword in ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "BitsStored"):
        setattr(single, keyword, header.get(keyword))
    single.HighBit, single.PixelRepresentation = header.BitsStored - 1, header.PixelRepresentation
    single.PhotometricInterpretation = "RGB" if colour else "MONOCHROME2"
    single.PlanarConfiguration = 0
    single.SOPClassUID, single.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    single.file_meta = FileMetaDataset()
    single.file_meta.TransferSyntaxUID = header.file_meta.TransferSyntaxUID
    single.add_new("PixelData", "OB", encaps.encapsulate([stream]))
    single.save_as(file := io.BytesIO(), enforce_file_format=True)
    pixels = sitk.GetArrayFromImage(read_with_itk(file.getvalue(), "frame.dcm", "GDCMImageIO"))[0]
    stated_ybr = header.PhotometricInterpretation.startswith("YBR_FULL")
    return _as_rgb(pixels, _is_ybr(pixels, stated_ybr)) if colour else pixels


def _is_ybr(stored: NDArray[Any], stated: bool) -> bool:
    """Whether pixels are YCbCr, judged by how their greys are stored, or else by `stated`."""
    first, second, third = np.moveaxis(stored[::4, ::4].astype(int), -1, 0)
    telling = abs(first - _NEUTRAL) > 16  # Mid-grey is the same in both.
    as_ybr = (telling & (abs(second - _NEUTRAL) < 4) & (abs(third - _NEUTRAL) < 4)).mean()
    as_rgb = (telling & (abs(second - first) < 4) & (abs(third - first) < 4)).mean()
    if stored.itemsize == 1 and max(as_ybr, as_rgb) > max(0.25, 10 * min(as_ybr, as_rgb)):
        return bool(as_ybr > as_rgb)
    return stated


def _as_rgb(stored: NDArray[Any], is_ybr: bool) -> NDArray[Any]:
    return convert_color_space(stored, "YBR_FULL", "RGB") if is_ybr else stored
