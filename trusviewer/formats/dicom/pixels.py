"""Decodes DICOM pixels, a frame at a time, to grey or RGB."""

import tempfile
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import encaps, uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import apply_color_lut, convert_color_space, get_decoder, pixel_array

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import LazyPictures
from trusviewer.formats.dicom.header import frame_count, parsing, read_dataset
from trusviewer.formats.limits import check_size, check_stored
from trusviewer.formats.raster import usable

_ITK_SYNTAXES = {uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless}


def pictures(path: Path, header: Dataset) -> LazyPictures:
    syntax, count = header.file_meta.TransferSyntaxUID, frame_count(header)
    if "Rows" not in header:
        raise TrusError("this DICOM file holds no image, or is cut short")
    bits = header.BitsAllocated * header.get("SamplesPerPixel", 1)
    check_size((header.Columns, header.Rows), -(-bits // 8))
    check_size((count,), 1)
    by_itk = syntax in _ITK_SYNTAXES or (syntax == uid.JPEGExtended12Bit and header.BitsStored > 8)
    if not (by_itk or _pydicom_decodes(syntax)):
        raise TrusError(f"its compression, {syntax.name}, is not supported; export it uncompressed")
    if not syntax.is_compressed:
        stored_bits = bits * 2 // 3 if header.PhotometricInterpretation == "YBR_FULL_422" else bits
        needed = count * header.Rows * header.Columns * stored_bits // 8
        check_stored(needed, path.stat().st_size, deflated=syntax.is_deflated)
    # pydicom can seek to one frame only in a file that has a preamble and is not deflated.
    whole = None
    if by_itk or syntax.is_deflated or getattr(header, "preamble", None) is None:
        whole = read_dataset(path, pixels=True)

    def picture(index: int) -> NDArray[Any]:
        with parsing(path):
            if by_itk and whole is not None:
                return _shown(_decode_with_itk(whole, index), header)
            return _shown(pixel_array(path if whole is None else whole, index=index), header)

    lazy = LazyPictures(count, picture)
    lazy[-1], lazy[0]
    return lazy


def _pydicom_decodes(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _shown(pixels: NDArray[Any], header: Dataset) -> NDArray[Any]:
    """Apply the palette, the rescale or the inversion. YBR is already RGB."""
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(pixels, _with_native_palette(header))[..., :3]
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    pixels = usable(pixels)
    if header.PhotometricInterpretation == "MONOCHROME1":
        return np.asarray(
            ~pixels if header.PixelRepresentation else 2**header.BitsStored - 1 - pixels
        )
    slope, intercept = header.get("RescaleSlope") or 1, header.get("RescaleIntercept") or 0
    if (slope, intercept) != (1, 0):
        return usable(pixels.astype(np.float32) * float(slope) + float(intercept))
    return pixels


def _with_native_palette(header: Dataset) -> Dataset:
    """pydicom reads a plain palette's words as little-endian, whatever the file's byte order."""
    if header.file_meta.TransferSyntaxUID.is_little_endian:
        return header
    header = deepcopy(header)
    for colour in ("Red", "Green", "Blue"):
        if data := header.get(keyword := f"{colour}PaletteColorLookupTableData"):
            setattr(header, keyword, np.frombuffer(data, ">u2").astype("<u2").tobytes())
    return header


def _decode_with_itk(dataset: Dataset, index: int) -> NDArray[Any]:
    """ITK reads only files, so one frame goes into a scratch file that names no patient."""
    import SimpleITK as sitk

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    stream = encaps.get_frame(dataset.PixelData, index, number_of_frames=frame_count(dataset))
    if not stream.startswith(b"\xff\xd8") or b"\xff\xd9" not in stream[-16:]:
        raise ValueError("an unfinished JPEG stream, which ITK would fill with grey")
    single = dataset.group_dataset(0x0028)
    single.NumberOfFrames = 1
    single.PhotometricInterpretation = "RGB" if dataset.SamplesPerPixel == 3 else "MONOCHROME2"
    for keyword in ("RescaleSlope", "RescaleIntercept", "PixelSpacing"):
        single.pop(keyword, None)
    single.SOPClassUID, single.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    single.file_meta = FileMetaDataset()
    single.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    single.add_new("PixelData", "OB", encaps.encapsulate([stream]))
    with tempfile.TemporaryDirectory() as folder:
        single.save_as(scratch := Path(folder, "frame.dcm"), enforce_file_format=True)
        pixels: NDArray[Any] = sitk.GetArrayFromImage(
            sitk.ReadImage(scratch, imageIO="GDCMImageIO")
        )[0]
    if dataset.PhotometricInterpretation.startswith("YBR_FULL"):
        return convert_color_space(pixels, "YBR_FULL", "RGB")
    return pixels
