"""Reads numeric arrays, and structs of them, from a MATLAB v5 or v4 file.

SciPy's reader trusts each element's type code and count, and crashes the process on a bad one.
"""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.formats.limits import MAX_BYTES
from trusviewer.formats.unsupported import unreadable

_HEADER_BYTES = 128
_COMPRESSED = 15
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_STRUCT, _NUMERIC_CLASSES, _COMPLEX = 2, range(6, 16), 0x800
Element = tuple[int, memoryview]
"""A MAT-file element's type code and bytes. A matrix's hold flags, shape, name and values."""


def load_v5(path: Path, wanted: set[str]) -> dict[str, NDArray[Any]]:
    """The numeric variables whose lower-case names are wanted, under those names.

    Of several with one such name, as `I` beside a loop's counter `i`, the largest is taken.
    Of a wanted struct, each numeric field of its first member, under `name.Field`.
    """
    if path.stat().st_size > MAX_BYTES:
        raise TrusError(f"a MATLAB v5 file may hold {MAX_BYTES // 2**30} GiB at most")
    data = memoryview(path.read_bytes())
    found: dict[str, NDArray[Any]] = {}
    try:
        if 0 in data[:4]:  # A later version starts with text.
            return _load_v4(data, wanted)
        order = {b"IM": "<", b"MI": ">"}[bytes(data[_HEADER_BYTES - 2 : _HEADER_BYTES])]
        for kind, body in _elements(data[_HEADER_BYTES:], order):
            parts = list(_elements(_inflated(body, order) if kind == _COMPRESSED else body, order))
            if parts and (name := bytes(parts[2][1]).decode("latin-1").lower()) in wanted:
                for key, own in ((name, parts), *_fields(name, parts, order)):
                    if own and _flags(own, order) & 0xFF in _NUMERIC_CLASSES:
                        _keep_largest(found, key, _array(own, order))
    except (ValueError, LookupError, struct.error, zlib.error) as error:
        raise unreadable(path, "not a MATLAB file, or one that is damaged or cut short") from error
    return found


def _load_v4(data: memoryview, wanted: set[str]) -> dict[str, NDArray[Any]]:
    """Read a v4 file with SciPy, whose v4 reader is plain Python and so cannot crash."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        with warnings.catch_warnings(action="ignore"):
            variables = loadmat(io.BytesIO(data))
    except (MatReadError, TypeError, OverflowError, OSError) as error:
        raise ValueError("not version 4") from error
    found: dict[str, NDArray[Any]] = {}
    for name, array in variables.items():
        if name.lower() in wanted and isinstance(array, np.ndarray) and array.dtype.kind in "iufc":
            _keep_largest(found, name.lower(), array)
    return found


def _keep_largest(found: dict[str, NDArray[Any]], name: str, array: NDArray[Any]) -> None:
    if name not in found or array.size > found[name].size:
        found[name] = array


def _elements(data: memoryview, order: str) -> Iterator[Element]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # Up to four bytes share the tag's own eight.
            kind, size, start, room = kind & 0xFFFF, kind >> 16, at + 4, 4
        else:
            start, room = at + 8, size if kind == _COMPRESSED else size + -size % 8
        if not kind or size > room or start + size > len(data):
            raise ValueError("an element has no type, or runs past its end")
        yield kind, data[start : start + size]
        at = start + room


def _inflated(body: memoryview, order: str) -> memoryview:
    stream = zlib.decompressobj()
    whole = stream.decompress(body, MAX_BYTES)
    if not stream.eof:
        raise ValueError("an unfinished stream")
    return next(_elements(memoryview(whole), order), (0, body[:0]))[1]


def _flags(parts: list[Element], order: str) -> int:
    return struct.unpack(f"{order}II", parts[0][1])[0]


def _fields(name: str, parts: list[Element], order: str) -> Iterator[tuple[str, list[Element]]]:
    """Yield (`name.field`, elements) for each field of a struct, and nothing for other classes."""
    if _flags(parts, order) & 0xFF == _STRUCT:
        (width,), names = struct.unpack(f"{order}I", parts[3][1]), bytes(parts[4][1])
        for at, (_, matrix) in zip(range(0, len(names), width), parts[5:], strict=False):
            field = names[at : at + width].partition(b"\0")[0].decode("latin-1")
            yield f"{name}.{field}", list(_elements(matrix, order))


def _array(parts: list[Element], order: str) -> NDArray[Any]:
    """Return a numeric matrix in the type that it is stored in, maybe narrower than its class."""
    shape, is_complex = np.frombuffer(parts[1][1], f"{order}u4"), _flags(parts, order) & _COMPLEX
    if len(parts) != (5 if is_complex else 4):
        raise ValueError("a numeric array with the wrong parts")
    real, *imaginary = (
        np.frombuffer(values, order + _TYPES[kind]).reshape(shape.tolist(), order="F")
        for kind, values in parts[3:]
    )
    array = real.astype(complex if imaginary else real.dtype)
    if imaginary:
        array.imag = imaginary[0]
    return array
