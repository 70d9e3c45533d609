"""Decodes DICOM pixels, a frame at a time, to grey or RGB."""

from copy import deepcopy
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import dcmread, uid
from pydicom.dataset import Dataset
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import LazyPictures
from trusviewer.formats.dicom import jpeg
from trusviewer.formats.dicom.header import frame_count, functional, parsing, read_dataset
from trusviewer.formats.images.raster import usable
from trusviewer.formats.limits import check_size, check_stored

_ITK_SYNTAXES = {uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless}
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
_LOSSY_JPEG = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit}
_RARE_COLOUR_SPACES = ("ARGB", "CMYK", "HSV", "XYB", "YBR_PARTIAL_420", "YBR_PARTIAL_422")


def pictures(path: Path, header: Dataset) -> LazyPictures:
    syntax, count = header.file_meta.TransferSyntaxUID, frame_count(header)
    by_itk = syntax in _ITK_SYNTAXES or (syntax == uid.JPEGExtended12Bit and header.BitsStored > 8)
    _check_supported(header, decodes=by_itk or _pydicom_decodes(syntax))
    if not syntax.is_compressed:
        _check_length(path, header)
    colour_jpeg = syntax in _LOSSY_JPEG and header.get("SamplesPerPixel") == 3
    # pydicom can seek to one frame only in a file that has a preamble and is not deflated.
    seekable = not syntax.is_deflated and getattr(header, "preamble", None) is not None
    stream = jpeg.frame_streams(path, header) if by_itk or colour_jpeg else None
    whole = None if seekable or stream else read_dataset(path, pixels=True)
    rescales = _rescales(header)

    def decoded(index: int) -> NDArray[Any]:
        if stream:
            decode = jpeg.decode_with_itk if by_itk else jpeg.decode_colour
            return decode(stream(index), header)
        source = path if whole is None else whole
        if syntax in uid.JPEG2000TransferSyntaxes:  # It decodes to pixels, whatever the tag says.
            return pixel_array(source, index=index, planar_configuration=0)
        return pixel_array(source, index=index)

    def picture(index: int) -> NDArray[Any]:
        with parsing(path):
            if "SegmentSequence" in header:
                return usable(decoded(index))
            return _shown(decoded(index), header, rescales[index] if rescales else None)

    lazy = LazyPictures(count, picture)
    lazy[-1], lazy[0]
    return lazy


def only_picture(path: Path, header: Dataset) -> NDArray[Any]:
    """A single-frame file's picture. Plain bytes at the file's end are read without parsing it."""
    syntax, colours = header.file_meta.TransferSyntaxUID, header.get("PhotometricInterpretation")
    shape = (header.Rows, header.Columns, 3) if colours == "RGB" else (header.Rows, header.Columns)
    length = prod(shape)
    if (
        syntax in (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
        and colours in ("MONOCHROME2", "RGB")
        and (header.BitsAllocated, header.BitsStored, header.PixelRepresentation) == (8, 8, 0)
        and not (header.get("PlanarConfiguration") or _rescales(header))
        and (start := path.stat().st_size - length - 12) > 0
    ):
        tail = np.fromfile(path, np.uint8, offset=start)
        element = tail[4 if syntax.is_implicit_VR else 0 : 12].tobytes()
        if element.startswith(_PIXEL_DATA_TAG) and element.endswith(length.to_bytes(4, "little")):
            return tail[12:].reshape(shape)
    return pictures(path, header)[0]


def _check_supported(header: Dataset, decodes: bool) -> None:
    if "Rows" not in header:
        kind = uid.UID(str(header.get("SOPClassUID", "")))
        if kind.type == "SOP Class" and "Image Storage" not in kind.name:
            raise TrusError(f"it is a DICOM {kind.name.partition(' Storage')[0]}, not an image")
        raise TrusError("this DICOM file holds no image, or is cut short")
    bits = header.BitsAllocated * header.get("SamplesPerPixel", 1)
    check_size((header.Columns, header.Rows), -(-bits // 8))
    check_size((frame_count(header),), 1)
    syntax, colours = header.file_meta.TransferSyntaxUID, header.get("PhotometricInterpretation")
    if not decodes:
        raise TrusError(f"its compression, {syntax.name}, is not supported; export it uncompressed")
    if colours in _RARE_COLOUR_SPACES:
        raise TrusError(f"its colour space, {colours}, is not supported; export it as RGB")
    if syntax in uid.JPEG2000TransferSyntaxes and header.BitsStored > 8 and bits > 32:
        raise TrusError("JPEG 2000 colour of over 8 bits is not supported; export it uncompressed")


def _check_length(path: Path, header: Dataset) -> None:
    """Refuse uncompressed pixels that are fewer than the header says, or several times as many."""
    bits = header.BitsAllocated * header.get("SamplesPerPixel", 1)
    bits = bits * 2 // 3 if header.PhotometricInterpretation == "YBR_FULL_422" else bits
    needed = frame_count(header) * header.Rows * header.Columns * bits // 8
    file_bytes, deflated = path.stat().st_size, header.file_meta.TransferSyntaxUID.is_deflated
    if needed * 2 > file_bytes >= needed and not deflated:
        return
    dataset = dcmread(path, defer_size=0, force=True)
    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        raise TrusError("it has no pixels: it was saved as a header alone, or is cut short")
    check_stored(needed, file_bytes, deflated)
    stored = getattr(dataset.get_item("PixelData", keep_deferred=True), "length", 0)
    if stored >= 2 * max(needed, 2):
        raise TrusError(
            f"each of its frames holds {stored // max(needed, 1)} slices, as in a scanner's own "
            "format for volumes over time, which is not supported; save one volume as NRRD"
        )


def _pydicom_decodes(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _rescales(header: Dataset) -> list[tuple[float, float]]:
    """Each frame's slope and intercept. Empty if none changes its values."""

    def of_frame(index: int) -> tuple[float, float]:
        slope, intercept = (
            functional(header, index, "PixelValueTransformationSequence", keyword)
            for keyword in ("RescaleSlope", "RescaleIntercept")
        )
        return float(slope or 1), float(intercept or 0)

    if "PerFrameFunctionalGroupsSequence" in header:
        rescales = [of_frame(index) for index in range(frame_count(header))]
    else:
        rescales = [of_frame(0)] * frame_count(header)
    return [] if set(rescales) == {(1, 0)} else rescales


def _shown(
    pixels: NDArray[Any], header: Dataset, rescale: tuple[float, float] | None
) -> NDArray[Any]:
    """Apply a frame's palette, rescale or MONOCHROME1 inversion. YBR is already RGB here."""
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(pixels, _with_native_palette(header))[..., :3]
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    pixels = usable(pixels)
    if header.PhotometricInterpretation == "MONOCHROME1":
        return np.asarray(
            ~pixels if header.PixelRepresentation else 2**header.BitsStored - 1 - pixels
        )
    return usable(pixels.astype(np.float32) * rescale[0] + rescale[1]) if rescale else pixels


def _with_native_palette(header: Dataset) -> Dataset:
    """Return the header with a little-endian palette, which pydicom assumes for every file."""
    if header.file_meta.TransferSyntaxUID.is_little_endian:
        return header
    header = deepcopy(header)
    for colour in ("Red", "Green", "Blue"):
        if data := header.get(keyword := f"{colour}PaletteColorLookupTableData"):
            setattr(header, keyword, np.frombuffer(data, ">u2").astype("<u2").tobytes())
    return header
