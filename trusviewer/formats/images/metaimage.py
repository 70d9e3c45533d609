"""Reads and writes MetaImage (.mha, .mhd), including PLUS's sequences."""

import re
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import OrientationSource, SpacingSource
from trusviewer.formats.images import text_header
from trusviewer.formats.images.raster import NOTES_KEY, HeaderNotes, Raster
from trusviewer.formats.images.sequences import Stack
from trusviewer.formats.images.text_header import MM_PER_UNIT, StoredValues, numbers

_TYPE_NAMES = {"i1": "CHAR", "u1": "UCHAR", "i2": "SHORT", "u2": "USHORT", "i4": "INT"}
_TYPE_NAMES |= {"u4": "UINT", "i8": "LONG_LONG", "u8": "ULONG_LONG", "f4": "FLOAT", "f8": "DOUBLE"}
_TYPES = {name: code for code, name in _TYPE_NAMES.items()} | {"LONG": "i4", "ULONG": "u4"}
_NOTE_PART = re.compile(rf"{NOTES_KEY}(_\d+)?")
_MAX_VALUE_LENGTH = 30_000
"""The longest header value to write, since ITK cannot read a line that is much longer."""


def read_metaimage(path: Path) -> Raster:
    with text_header.parsing(path, "MetaImage"):
        fields, header_bytes = _read_header(path)
        if (kind := fields.get("ObjectType", "Image")).lower() != "image":
            raise TrusError(f"it holds a MetaIO object of the type {kind!r}, not an image")
        sizes = text_header.read_sizes(fields["DimSize"], fields["NDims"])
        channels = int(fields.get("ElementNumberOfChannels", 1))
        name = fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
        big_endian = _is_set(fields, "BinaryDataByteOrderMSB", "ElementByteOrderMSB")
        dtype = np.dtype((">" if big_endian else "<") + _TYPES[name])
        geometry = _geometry(fields, len(sizes))
        values = _stored(path, fields, header_bytes).read([channels, *sizes], dtype)
    x, y, z = (*sizes, 1)[:3]
    return Stack(
        np.moveaxis(values.reshape(-1, z, y, x, channels), -1, 1),
        *geometry,
        HeaderNotes.parse(
            "".join(text for key, text in fields.items() if _NOTE_PART.fullmatch(key))
        ),
        colour=channels == 3 and values.itemsize == 1,
        timed="time" in fields.get("Kinds", "").split()[2 if z > 1 else 3 :][:1],
        fields=fields,
    ).raster()


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    fields = {}
    with path.open("rb") as file:
        for line in text_header.header_lines(file):
            key, *value = re.split("[=:]", line, maxsplit=1)
            fields[key.strip()] = "".join(value).strip()
            if "ElementDataFile" in fields:
                break
        return fields, file.tell()


def _first(fields: dict[str, str], *synonyms: str) -> str:
    return next((fields[name] for name in synonyms if name in fields), "")


def _is_set(fields: dict[str, str], *synonyms: str) -> bool:
    return _first(fields, *synonyms).lower().startswith(("t", "1"))


def _stored(path: Path, fields: dict[str, str], header_bytes: int) -> StoredValues:
    if (name := fields["ElementDataFile"]).upper() != "LOCAL":
        path, header_bytes = text_header.data_file(path, name), 0
    start = int(fields.get("HeaderSize", 0))
    offset = start if start > 0 else header_bytes
    if "BinaryData" in fields and not _is_set(fields, "BinaryData"):
        return StoredValues(path, offset, "text")
    if _is_set(fields, "CompressedData"):
        return StoredValues(path, offset, "deflate", exact=True)
    return StoredValues(path, offset, "raw", skip=min(start, 0))


def _geometry(
    fields: dict[str, str], count: int
) -> tuple[NDArray[np.float64], SpacingSource, OrientationSource]:
    spacing = _first(fields, "ElementSpacing", "ElementSize")
    matrix = _first(fields, "TransformMatrix", "Rotation", "Orientation")
    origin = _first(fields, "Origin", "Offset", "Position")
    axes = np.array(matrix.split(), float).reshape(count, count) if matrix else np.eye(count)
    steps = np.array(spacing.split()[:count] or ["1"] * count, float).reshape(count)
    affine, kept = np.eye(4), min(count, 3)
    affine[:kept, :kept] = (axes.T * steps)[:kept, :kept]
    affine[:kept, 3] = np.array(origin.split()[:kept] or ["0"], float)
    mm_per_unit = MM_PER_UNIT.get(fields.get("DistanceUnits", "").lower().strip("?"))
    affine[:3] *= mm_per_unit or 1.0
    return (
        affine,
        SpacingSource.HEADER if spacing and mm_per_unit else SpacingSource.MISSING,
        OrientationSource.HEADER if matrix else OrientationSource.MISSING,
    )


def _note_fields(note: str) -> dict[str, str]:
    if len(note) <= _MAX_VALUE_LENGTH:
        return {NOTES_KEY: note}
    note = note.replace(" ", "\\u0020")  # A space at either end of a part would be lost.
    starts = range(0, len(note), _MAX_VALUE_LENGTH)
    return {f"{NOTES_KEY}_{n}": note[at : at + _MAX_VALUE_LENGTH] for n, at in enumerate(starts)}


def write_metaimage(path: Path, raster: Raster) -> None:
    grid, count, values = raster.grid, raster.dimensions, text_header.stored_array(raster)
    compressed = raster.notes.kind != "rf"  # RF is noise to a compressor.
    data = zlib.compress(values.data, 1) if compressed else values.data
    fields = {
        "ObjectType": "Image",
        "NDims": count,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": compressed,
        **({"CompressedDataSize": len(data)} if compressed else {}),
        "TransformMatrix": numbers(np.array(grid.axes_lps)[:count, :count].ravel()),
        "Offset": numbers(grid.origin_lps[:count]),
        "ElementSpacing": numbers(grid.step_xyz[:count]),
        **_note_fields(raster.notes.text()),
        "DimSize": numbers(grid.size_xyz[:count]),
        "ElementNumberOfChannels": len(raster.values),
        "ElementType": f"MET_{_TYPE_NAMES[values.dtype.str[1:]]}",
        "ElementDataFile": "LOCAL",
    }
    text_header.write_file(path, (f"{key} = {value}" for key, value in fields.items()), data)
