"""Reads a gzip or zlib stream in large pieces, during which other threads run.

zlib-ng takes three fifths of the time of Python's own zlib for an image, and less for a mask.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

InflateError = cast(type[Exception], zlib_ng.error)
_PIECE = 2**22
_GZIP_OR_ZLIB = zlib_ng.MAX_WBITS | 32


def inflated(
    path: Path, start: int, count: int, offset: int = 0, exact: bool = False
) -> NDArray[np.uint8]:
    """Return `count` decompressed bytes from `start`, of the stream at `offset` in the file.

    Its checksum is compared, unless much more than that follows. If `exact`, none may.
    """
    contents, filled = np.empty(count, np.uint8), 0
    for whole in _pieces(path, offset, start + count):
        piece, start = whole[start:], max(start - len(whole), 0)
        wanted = contents[filled : filled + len(piece)]
        wanted[:] = np.frombuffer(piece, np.uint8, len(wanted))
        if (filled := filled + len(piece)) > count + _PIECE:
            break
    if filled < count or (exact and filled > count):
        raise EOFError
    return contents


def _pieces(path: Path, offset: int, wanted: int) -> Iterator[bytes]:
    """Yield decompressed pieces. A file may hold several streams in a row, padded with zeros."""
    with path.open("rb") as file:
        file.seek(offset)
        rest = b""
        while wanted > 0 and (rest := rest or file.read(_PIECE // 4)):
            if not (rest := rest.lstrip(b"\0")):
                continue
            stream = zlib_ng.decompressobj(_GZIP_OR_ZLIB)
            while not stream.eof:
                rest = rest or file.read(_PIECE // 4)
                if not ((piece := stream.decompress(rest, _PIECE)) or rest or stream.eof):
                    raise EOFError
                yield piece
                wanted -= len(piece)
                rest = stream.unused_data if stream.eof else stream.unconsumed_tail
