"""Loads a MATLAB v5 file with SciPy, after checking its structure.

SciPy's reader trusts each element's type code and count, and crashes the process on a bad one.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scipy.io import loadmat, matlab

from trusviewer.domain.errors import TrusError
from trusviewer.formats.limits import MAX_BYTES

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _NUMERIC_CLASSES, _COMPLEX = 5, range(6, 16), 0x800
_DAMAGED = (matlab.MatReadError, ValueError, TypeError, OSError, LookupError, ArithmeticError)


def load_v5(path: Path, wanted: set[str]) -> dict[str, Any]:
    """The variables whose lower-case names are wanted, under those names."""
    if path.stat().st_size > MAX_BYTES:
        raise TrusError(f"a MATLAB v5 file may hold {MAX_BYTES // 2**30} GiB at most")
    data = memoryview(path.read_bytes())
    try:
        order = {b"IM": "<", b"MI": ">"}[bytes(data[_HEADER_BYTES - 2 : _HEADER_BYTES])]
        checked = io.BytesIO()
        checked.write(data[:_HEADER_BYTES])
        for kind, body in _elements(data[_HEADER_BYTES:], order):
            matrix = _inflated(body, order) if kind == _COMPRESSED else body
            name = [part for _, part in _elements(matrix, order)][2]
            if bytes(name).decode("latin-1").lower() in wanted:
                _check_matrix(matrix, order)
                checked.writelines([struct.pack(f"{order}II", _MATRIX, len(matrix)), matrix])
        return {name.lower(): value for name, value in loadmat(checked).items() if name[0] != "_"}
    except (*_DAMAGED, RuntimeError, UnboundLocalError, struct.error, zlib.error) as error:
        raise TrusError("not a MATLAB file, or one that is damaged or cut short") from error


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # Up to four bytes share the tag's own eight.
            kind, size, start, room = kind & 0xFFFF, kind >> 16, at + 4, 4
        else:
            start, room = at + 8, size if kind == _COMPRESSED else size + -size % 8
        if size > room or start + size > len(data):
            raise ValueError("an element runs past its end")
        yield kind, data[start : start + size]
        at = start + room


def _inflated(body: memoryview, order: str) -> memoryview:
    stream = zlib.decompressobj()
    whole = stream.decompress(body, MAX_BYTES)
    if not stream.eof:
        raise ValueError("an unfinished stream")
    return next(_elements(memoryview(whole), order), (0, body[:0]))[1]


def _check_matrix(matrix: memoryview, order: str) -> None:
    if not (parts := list(_elements(matrix, order))):
        return
    (flags, _), kinds = struct.unpack(f"{order}II", parts[0][1]), [kind for kind, _ in parts]
    numeric = flags & 0xFF in _NUMERIC_CLASSES
    if flags & 0xFF == _SPARSE or not set(kinds) <= _PLAIN_TYPES | {_MATRIX}:
        raise ValueError("an unknown type")
    if numeric and (_MATRIX in kinds or len(parts) != 4 + bool(flags & _COMPLEX)):
        raise ValueError("a numeric array with the wrong parts")
    for kind, part in parts:
        if kind == _MATRIX:
            _check_matrix(part, order)
