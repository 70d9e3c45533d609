"""Says why a file that looks like data does not open, from its ending or its first bytes."""

import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.sources import sibling

_AS_VOLUME = "save it as NIfTI, NRRD or MHA"
_AS_DICOM = "export it from the scanner as DICOM"
_KINDS = {
    ".avi .mp4 .m4v .mov .mkv .mpg .mpeg .wmv .webm": ("a video", "export the cine as DICOM"),
    ".zip .7z .rar .tar .tgz .gz .bz2 .xz .zst .iso": ("an archive", "unpack it first"),
    ".mrb": ("a 3D Slicer scene", "save its volumes and segmentations as NRRD"),
    ".vtk .vti .vtp .vtu": ("a VTK file", "save an image as NRRD, or a surface as STL"),
    ".ply .obj .off .3mf .glb .gltf .gii": ("a mesh that is not STL", "save it as STL"),
    ".hdr .img .hdr.gz .img.gz": ("part of an Analyze or NIfTI pair", "save the pair as one .nii"),
    ".mnc .mgh .mgz .gipl .par .rec .mif .lsm .v3d": ("a volume in another format", _AS_VOLUME),
    ".raw .zraw .raw.gz": ("raw data with no header", "put its .mhd or .nhdr file beside it"),
    ".vol .v00 .4dv .kretz": ("a GE Kretz volume", _AS_DICOM),
    ".mvl": ("a Samsung Medison volume", _AS_DICOM),
    ".rf .b8 .b32 .bpr .rfd .uff .bmode .bin .dat": ("a scanner's own research file", _AS_VOLUME),
    ".bmp .gif .webp .jp2 .j2k .heic .pgm .ppm .tga": ("a picture", "save it as PNG"),
    ".hdf .he5": ("HDF under another ending", "if it is HDF5, end its name with .h5"),
    ".fcsv": ("a 3D Slicer list of points", "give needles as coordinates in the biopsy table"),
    ".npz": ("a NumPy archive", "save each array as .npy"),
    ".pkl .pickle": ("a Python pickle, which can run code", "save its arrays as .npy"),
    ".ods .xlsb .numbers .parquet .sav .dta": ("a table", "save it as CSV or xlsx"),
    ".roi": ("an ImageJ outline", "save it as a mask, in PNG or TIFF"),
}
"""For file endings that do not open: what such a file is, and what to do about it."""
_BY_ENDING = {ending: words for endings, words in _KINDS.items() for ending in endings.split()}
_HEADERS = {".raw": (".mhd", ".nhdr"), ".zraw": (".mhd",), ".raw.gz": (".nhdr",)}
_HEADERS |= {".gz": (".nhdr",), ".raw.bz2": (".nhdr",), ".img": (".hdr", ".mhd", ".nhdr")}
_HEADERS |= {".img.gz": (".hdr.gz", ".hdr")}
"""For the ending of a file of bare pixels, the endings of the headers that may go with it."""
_SIGNATURES = (
    (rb".{128}DICM", "DICOM", ".dcm .dicom .ima"),
    (rb".{344}n\+1\0|.{4}n\+2\0", "uncompressed NIfTI", ".nii"),
    (rb"NRRD000", "NRRD", ".nrrd .nhdr"),
    (rb"ObjectType *=", "MetaImage", ".mha .mhd"),
    (rb"MATLAB [57]", "a MATLAB file", ".mat"),
    (rb"\x89HDF", "HDF5", ".h5 .hdf5 .mat"),
    (rb"\x93NUMPY", "a NumPy array", ".npy"),
    (rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*", "a picture", ".png .jpg .jpeg .tif .tiff"),
    (rb"\x1f\x8b\x08", "compressed with gzip", ".gz"),
    (rb"PK\x03\x04", "a zip archive", ""),
    (rb"BM.{4}\0{4}|GIF8[79]a|RIFF.{4}WEBP", "a BMP, GIF or WebP picture", ""),
    (rb"RIFF.{4}AVI |.{4}ftyp", "a video or a HEIC picture", ""),
    (rb"# Created by Octave", "in Octave's text format; save it with -v7", ""),
    (rb"%PDF-", "a PDF document", ""),
    (rb"version https://git-lfs", "a Git LFS pointer to a file that was not downloaded", ""),
    (rb"(?i)\s*<(!doctype html|html)", "a web page, as a failed download leaves", ""),
)
"""For each known format: the pattern of its first bytes, its name, and its usual endings."""
_CHECKED_ENDINGS = {".stl", *" ".join(endings for _, _, endings in _SIGNATURES).split()}


def unreadable(path: Path, message: str) -> TrusError:
    """The error for a file that its reader failed on: `message`, unless the file is misnamed."""
    ending, start = path.suffix.lower(), b""
    if ending in _CHECKED_ENDINGS or not ending:
        with suppress(OSError), path.open("rb") as file:
            start = file.read(400)
    for pattern, what, endings in _SIGNATURES:
        if re.match(pattern, start, re.DOTALL):
            if ending not in endings.split() and (ending or what != "DICOM"):  # It needs none.
                remedy = f"; end its name with {endings.split()[0]}" if endings else ""
                named = f"ends with {path.suffix}" if ending else "has no ending"
                message = f"its name {named}, but it is {what}{remedy}"
            break
    return TrusError(message)


def cause_by_ending(path: Path) -> str | None:
    """Say why a file with this ending does not open, or None if it does not look like data."""
    if (ending := _ending(path, _BY_ENDING)) is None:
        return None if path.suffix else str(unreadable(path, "")) or None
    what, remedy = _BY_ENDING[ending]
    return f"it is {what} ({ending}), which does not open here; {remedy}"


def header_beside(path: Path) -> Path | None:
    """The header file that describes a file of bare pixels, if one of the same name is there."""
    if (ending := _ending(path, _HEADERS)) is None:
        return None
    found = (sibling(path, path.name[: -len(ending)] + header) for header in _HEADERS[ending])
    return next(filter(None, found), None)


def _ending(path: Path, known: Container[str]) -> str | None:
    endings = ("".join(path.suffixes[-2:]).lower(), path.suffix.lower())
    return next((ending for ending in endings if ending in known), None)
