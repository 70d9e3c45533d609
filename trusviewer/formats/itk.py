"""NRRD and MetaImage, through SimpleITK.

ITK fills in what a header leaves out and ignores units, so the text header is consulted too.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import OrientationSource, SpacingSource
from trusviewer.domain.volume import Segment
from trusviewer.formats.limits import check_size, check_stored
from trusviewer.formats.raster import NOTES_KEY, Notes, Raster, grid_from_affine

NRRD = (rb"\ANRRD\d+\r?\n.*?(\r?\n\r?\n|\Z)", ": ", "datafile")
METAIMAGE = (rb"\A.*?ElementDataFile[^\n]*\n?", "=", "elementdatafile")
"""A header's extent, what parts a name from its value, and the field that names a data file."""
_HEADER_BYTES = 2**20
_MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}
_PATIENT_SPACES = re.compile(r"(left|right)-|(ras|las|lps)t?$", re.IGNORECASE)
_DEFLATED, _SPATIAL = ("gz", "gzip"), ("domain", "space")

sitk.ProcessObject.SetGlobalWarningDisplay(False)


@dataclass(frozen=True)
class _Header:
    fields: dict[str, str]
    data_path: Path
    data_offset: int

    @property
    def stored_bytes(self) -> int:
        return self.data_path.stat().st_size - self.data_offset


def read_nrrd(path: Path) -> Raster:
    with _damage("NRRD"):
        header = read_header(path, *NRRD)
        fields = header.fields
        reader, _ = _sized_reader(path, "NrrdImageIO", header, fields.get("encoding") in _DEFLATED)
        values = sitk.GetArrayFromImage(reader.Execute())

    kinds, in_space = fields.get("kinds", "").split(), "spacedirections" in fields
    time_axis = len(kinds) == 3 and kinds[2] == "time"
    steps = zip_longest(fields.get("spacings", "nan").lower().split(), kinds, fillvalue="domain")
    spaced = in_space or not any(step == "nan" and kind in _SPATIAL for step, kind in steps)
    units = re.findall(r'"(.*?)"', fields.get("spaceunits") or fields.get("units", ""))
    lengths = {_MM_PER_UNIT.get(unit.lower()) for unit in units[: 2 if time_axis else 3]} or {1.0}
    unit = lengths.pop() if spaced and len(lengths) == 1 else None
    oriented = in_space and _PATIENT_SPACES.match(fields.get("space", ""))
    return replace(_raster(reader, values, unit, bool(oriented)), time_axis=time_axis)


def read_metaimage(path: Path) -> Raster:
    with _damage("MetaImage"):
        header = read_header(path, *METAIMAGE)
        fields = header.fields
        if not fields.keys() >= {"ndims", "dimsize", "elementtype"}:
            raise ValueError("no size or type")
        deflated = fields.get("compresseddata", "").lower() == "true"
        reader, dtype = _sized_reader(path, "MetaImageIO", header, deflated)
        if deflated:  # ITK ignores zlib's errors, and would return a damaged image as whole.
            order = fields.get("binarydatabyteordermsb") or fields.get("elementbyteordermsb", "")
            values = _inflate(
                header, reader, dtype.newbyteorder(">" if order.lower() == "true" else "<")
            )
        else:
            values = sitk.GetArrayFromImage(reader.Execute())
    unit = 1.0 if fields.keys() & {"elementspacing", "elementsize"} else None
    oriented = fields.keys() & {"transformmatrix", "orientation", "rotation"}
    return _raster(reader, values, unit, bool(oriented))


@contextmanager
def _damage(name: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, TypeError, zlib.error) as error:
        raise TrusError(f"not a {name} file, or one that is damaged or cut short") from error


def read_header(path: Path, whole: bytes, separator: str, data_key: str) -> _Header:
    with path.open("rb") as file:
        match = re.match(whole, file.read(_HEADER_BYTES), re.DOTALL)
    if match is None:
        raise ValueError("no header")
    lines = (line.partition(separator) for line in match[0].decode(errors="replace").split("\n"))
    fields = {key.replace(" ", "").lower(): value.strip() for key, _, value in lines}
    name = fields.get(data_key, "LOCAL").removeprefix("./")
    if name.upper() == "LOCAL":
        return _Header(fields, path, match.end())
    if re.search(r"[/\\:%]", name) or not (path.parent / name).is_file():
        raise TrusError(f"its data should be one file beside it, and {name!r} is not")
    return _Header(fields, path.parent / name, 0)


def _sized_reader(
    path: Path, io: str, header: _Header, deflated: bool
) -> tuple[Any, np.dtype[Any]]:
    """A reader that has seen the header, once the size that it claims has been checked."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    dtype = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
    needed = check_size(reader.GetSize(), dtype.itemsize * reader.GetNumberOfComponents())
    check_stored(needed, header.stored_bytes, deflated)
    return reader, dtype


def _inflate(header: _Header, reader: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    needed = prod(reader.GetSize()) * reader.GetNumberOfComponents() * dtype.itemsize
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
    data = stream.decompress(header.data_path.read_bytes()[header.data_offset :], needed + 1)
    if len(data) != needed or not stream.eof:
        raise ValueError("the wrong amount of data")
    return np.frombuffer(data, dtype)


def _raster(reader: Any, values: NDArray[Any], mm_per_unit: float | None, oriented: bool) -> Raster:
    size, channels = reader.GetSize(), reader.GetNumberOfComponents()
    dimensions, affine = min(len(size), 3), np.eye(4)
    axes = np.reshape(reader.GetDirection(), (len(size), len(size))) * reader.GetSpacing()
    affine[:dimensions, :dimensions] = axes[:dimensions, :dimensions]
    affine[:dimensions, 3] = reader.GetOrigin()[:dimensions]
    affine[:3] *= mm_per_unit or 1.0
    x, y, z = (*size, 1, 1)[:3]
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys() if key.isascii()}
    notes = Notes.parse(fields.get(NOTES_KEY))
    if segments := _slicer_segments(fields):
        notes = notes.model_copy(update={"kind": "mask", "segments": segments})
    grid = grid_from_affine(
        (x, y, z),
        affine,
        notes,
        SpacingSource.HEADER if mm_per_unit else SpacingSource.MISSING,
        OrientationSource.HEADER if oriented else OrientationSource.MISSING,
    )
    values = np.moveaxis(values.reshape(-1, z, y, x, channels), -1, 0).reshape(-1, z, y, x)
    return Raster(values, grid, notes, dimensions, colour=channels == 3 and values.itemsize == 1)


def _slicer_segments(fields: dict[str, str]) -> tuple[Segment, ...]:
    """A `.seg.nrrd`'s segments. Before Slicer 4.11 each had its own layer, with the value 1."""
    segments: list[Segment] = []
    while f"{(prefix := f'Segment{len(segments)}_')}Name" in fields:
        layer = fields.get(f"{prefix}Layer", str(len(segments)))
        value = fields.get(f"{prefix}LabelValue", "1")
        if not (layer.isdecimal() and value.isdecimal()):
            raise TrusError("the list of segments in its header is damaged")
        segments.append(Segment(fields[f"{prefix}Name"], int(layer), int(value)))
    return tuple(segments)
