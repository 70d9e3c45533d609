"""Reads and writes NRRD, including 3D Slicer's segmentations and PLUS's sequences."""

import gzip
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import OrientationSource, SpacingSource
from trusviewer.formats.images import text_header
from trusviewer.formats.images.raster import NOTES_KEY, HeaderNotes, Raster
from trusviewer.formats.images.sequences import MS_PER_UNIT, Stack
from trusviewer.formats.images.text_header import MM_PER_UNIT, StoredValues, numbers
from trusviewer.formats.masks import slicer

_TYPE_NAMES = {
    "i1": "int8, signed char",
    "u1": "uint8, uchar, unsigned char",
    "i2": "int16, short, short int, signed short, signed short int",
    "u2": "uint16, ushort, unsigned short, unsigned short int",
    "i4": "int32, int, signed int",
    "u4": "uint32, uint, unsigned int",
    "i8": "int64, longlong, long long, long long int, signed long long, signed long long int",
    "u8": "uint64, ulonglong, unsigned long long, unsigned long long int",
    "f4": "float",
    "f8": "double",
}
_TYPES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split(", ")}
_ENCODINGS = {"raw": "raw", "gz": "deflate", "gzip": "deflate", "bz2": "bzip2", "bzip2": "bzip2"}
_ENCODINGS |= {"hex": "hex", "ascii": "text", "text": "text", "txt": "text"}
_SIGNS_TO_LPS = {"ras": (-1, -1, 1), "las": (1, -1, 1), "lps": (1, 1, 1)}
_PLAIN_KINDS = ("domain", "space", "???", "none")


@dataclass(frozen=True)
class _Axis:
    kind: str
    direction: NDArray[np.float64] | None
    spacing: float
    unit: str

    @property
    def is_time(self) -> bool:
        stands_still = self.direction is not None and not self.direction.any()
        return self.kind == "time" or self.unit in MS_PER_UNIT or stands_still


def read_nrrd(path: Path) -> Raster:
    with text_header.parsing(path, "NRRD"):
        fields, pairs, header_bytes = _read_header(path)
        sizes = text_header.read_sizes(fields["sizes"], fields["dimension"])
        axes = _axes(fields, len(sizes))
        in_space = "spacedirections" in fields
        spatial = [
            number
            for number, axis in enumerate(axes)
            if not axis.is_time
            and (axis.direction is not None if in_space else axis.kind in _PLAIN_KINDS)
        ][:3]
        if len(spatial) < 2:
            raise TrusError("fewer than two of its axes are in space, so it is not an image")
        others = [number for number in range(len(sizes)) if number not in spatial]
        listed = [n for n in others if axes[n].is_time or axes[n].kind in ("list", *_PLAIN_KINDS)]
        channels = [number for number in others if number not in listed]
        times = [axes[number] for number in listed if axes[number].is_time]
        affine, spacing, orientation = _geometry(fields, axes, spatial, times)
        values = _stored(path, fields, header_bytes).read(sizes, _dtype(fields))

    notes = HeaderNotes.parse(pairs.get(NOTES_KEY))
    if segments := slicer.read_segments(pairs):
        notes = notes.model_copy(update={"kind": "mask", "segments": segments})
    in_sequence = times or any(key.endswith("index type") for key in pairs)
    if listed == [0] and sizes[0] == 3 and values.itemsize == 1 and not in_sequence:
        listed, channels = [], listed + channels  # Slicer calls red, green and blue a list.
    x, y, z = (*(sizes[number] for number in spatial), 1)[:3]
    values = values.T.transpose(*listed, *channels, *spatial[::-1])
    values = values.reshape(int(np.prod([sizes[number] for number in listed])), -1, z, y, x)
    if any(axes[number].kind == "rgba-color" for number in channels):
        values = values[:, :3]
    return Stack(
        values,
        affine,
        spacing,
        orientation,
        notes,
        colour=values.shape[1] == 3 and values.itemsize == 1,
        timed=bool(in_sequence) and values.shape[2] == 1,
        interval_ms=times[0].spacing * MS_PER_UNIT.get(times[0].unit, 0) if times else 0,
        fields=pairs,
    ).raster()


def _read_header(path: Path) -> tuple[dict[str, str], dict[str, str], int]:
    """The format's own fields, the writer's `key:=value` pairs, and the header's length."""
    fields, pairs = {}, {}
    with path.open("rb") as file:
        if not re.match(rb"NRRD\d+\r?\n", file.readline(20)):
            raise ValueError("no magic number")
        for line in text_header.header_lines(file):
            if not line:
                break
            if match := re.match(r"([^#].*?):(=| )(.*)", line):
                key, separator, value = match.groups()
                if separator == "=":
                    pairs[key] = re.sub(r"\\([n\\])", _unescaped, value)
                else:
                    fields[key.replace(" ", "").lower()] = value.strip()
        return fields, pairs, file.tell()


def _unescaped(match: re.Match[str]) -> str:
    return "\n" if match[1] == "n" else "\\"


def _dtype(fields: dict[str, str]) -> np.dtype[np.generic]:
    if (name := fields["type"].lower().removesuffix("_t")) == "block":
        raise TrusError("its values are blocks of bytes, not numbers")
    return np.dtype((">" if fields.get("endian", "").lower() == "big" else "<") + _TYPES[name])


def _stored(path: Path, fields: dict[str, str], header_bytes: int) -> StoredValues:
    if (encoding := _ENCODINGS.get(fields["encoding"].lower())) is None:
        raise TrusError(f"its encoding, {fields['encoding']!r}, is not supported; save it as gzip")
    if "datafile" in fields:
        path, header_bytes = text_header.data_file(path, fields["datafile"]), 0
    with path.open("rb") as file:
        file.seek(header_bytes)
        for _ in zip(range(int(fields.get("lineskip", 0))), file, strict=False):
            pass
        return StoredValues(path, file.tell(), encoding, int(fields.get("byteskip", 0)))


def _vectors(text: str) -> list[NDArray[np.float64] | None]:
    """Parse a NRRD list of vectors: a 3-vector for each `(x,y,z)`, and None for each `none`."""
    found = re.findall(r"\((.*?)\)|none", text, re.IGNORECASE)
    vectors = [np.array([*each.split(","), 0, 0][:3], float) if each else None for each in found]
    return [None if each is None or np.isnan(each).all() else each for each in vectors]


def _axes(fields: dict[str, str], count: int) -> list[_Axis]:
    kinds = fields.get("kinds", "domain " * count).lower().split()
    labels = re.findall(r'"(.*?)"', fields.get("labels", "").lower())
    kinds = ["time" if labels[n : n + 1] in (["time"], ["t"]) else k for n, k in enumerate(kinds)]
    directions = _vectors(fields.get("spacedirections", "none " * count))
    spacings = map(float, fields.get("spacings", "nan " * count).split())
    units = [*re.findall(r'"(.*?)"', fields.get("units", "").lower()), *[""] * count][:count]
    axes = [_Axis(*each) for each in zip(kinds, directions, spacings, units, strict=True)]
    if len(axes) != count:
        raise ValueError("a field that is not one an axis")
    return axes


def _geometry(
    fields: dict[str, str], axes: list[_Axis], spatial: list[int], times: list[_Axis]
) -> tuple[NDArray[np.float64], SpacingSource, OrientationSource]:
    """Return the affine in LPS mm as ITK reads it, and the sources of its spacing and axes."""
    affine, own, count = np.eye(4), [axes[number] for number in spatial], len(spatial)
    words = re.findall(r"[a-z]+", fields.get("space", "").lower()) or [""]
    signs = _SIGNS_TO_LPS.get(("".join(w[0] for w in words) if words[1:] else words[0])[:3])
    if "spacedirections" in fields:
        columns = [axis.direction for axis in (*own, *times) if axis.direction is not None]
        if len(columns) == 2 or not columns[2].any():
            normal = np.cross(columns[0], columns[1])
            columns[2:] = [normal / (np.linalg.norm(normal) or 1)]
        affine[:3, :3] = np.array(columns[:3]).T
        for origin in _vectors(fields.get("spaceorigin", ""))[:1]:
            affine[:3, 3] = 0 if origin is None else origin
        affine[:3] *= np.array(signs or (1, 1, 1))[:, None]
        units = re.findall(r'"(.*?)"', fields.get("spaceunits", "").lower())[:count]
        spaced = True
    else:
        steps = np.array([axis.spacing for axis in (*own, *times)][:3])
        spaced, signs = not np.isnan(steps[:count]).any(), None
        steps = np.nan_to_num(steps, nan=1)
        affine[range(len(steps)), range(len(steps))] = steps
        starts = np.array(fields.get("axismins", "nan " * len(axes)).split(), float)[spatial]
        centres = fields.get("centers") or fields.get("centerings", "")
        if np.isfinite(starts).all():
            affine[:count, 3] = starts if "node" in centres else starts + steps[:count] / 2
        units = []
    lengths = {MM_PER_UNIT.get(unit) for unit in units or [axis.unit for axis in own]}
    mm_per_unit = lengths.pop() if spaced and len(lengths) == 1 else None
    affine[:3] *= mm_per_unit or 1.0
    return (
        affine,
        SpacingSource.HEADER if mm_per_unit else SpacingSource.MISSING,
        OrientationSource.HEADER if signs else OrientationSource.MISSING,
    )


def write_nrrd(path: Path, raster: Raster) -> None:
    for_slicer = path.name.lower().endswith(".seg.nrrd")
    count, values = 3 if for_slicer else raster.dimensions, text_header.stored_array(raster)
    affine, sizes = raster.grid.affine_lps[:count], list(raster.grid.size_xyz[:count])
    kinds = ["domain"] * count
    directions = [f"({numbers(column, ',')})" for column in affine.T[:count]]
    if len(raster.values) > 1:
        sizes.insert(0, len(raster.values))
        kinds.insert(0, "list" if for_slicer else "vector")
        directions.insert(0, "none")
    compressed = raster.notes.kind != "rf"  # RF is noise to a compressor.
    lines = [
        "NRRD0004",
        f"type: {_TYPE_NAMES[values.dtype.str[1:]].partition(',')[0]}",
        f"dimension: {len(sizes)}",
        "space: left-posterior-superior" if count == 3 else "space dimension: 2",
        f"sizes: {numbers(sizes)}",
        f"space directions: {' '.join(directions)}",
        f"kinds: {' '.join(kinds)}",
        "endian: little",
        f"encoding: {'gzip' if compressed else 'raw'}",
        f"space origin: ({numbers(affine[:, 3], ',')})",
    ]
    pairs = {NOTES_KEY: raster.notes.text()} | (slicer.header_fields(raster) if for_slicer else {})
    for key, value in pairs.items():
        lines.append(f"{key}:=" + re.sub(r"\r\n?|\n", r"\\n", value.replace("\\", "\\\\")))
    data = gzip.compress(values.data, 1, mtime=0) if compressed else values.data
    text_header.write_file(path, [*lines, ""], data)
