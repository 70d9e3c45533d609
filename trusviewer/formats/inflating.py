"""Reads a gzip file in large pieces, during which other threads run. `gzip` takes 8 kB a time."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_PIECE = 2**22
_GZIP = zlib.MAX_WBITS | 16


def inflated(path: Path, start: int, count: int) -> NDArray[np.uint8]:
    """`count` of its bytes. Its checksum is compared, unless much more than that follows."""
    contents, filled = np.empty(count, np.uint8), 0
    for whole in _pieces(path):
        piece, start = whole[start:], max(start - len(whole), 0)
        wanted = contents[filled : filled + len(piece)]
        wanted[:] = np.frombuffer(piece, np.uint8, len(wanted))
        if (filled := filled + len(piece)) > count + _PIECE:
            break
    if filled < count:
        raise EOFError
    return contents


def _pieces(path: Path) -> Iterator[bytes]:
    """A file may be several streams, one after another, and padded with zeros."""
    with path.open("rb") as file:
        rest = b""
        while rest := rest or file.read(_PIECE // 4):
            if not (rest := rest.lstrip(b"\0")):
                continue
            stream = zlib.decompressobj(_GZIP)
            while not stream.eof:
                rest = rest or file.read(_PIECE // 4)
                if not ((piece := stream.decompress(rest, _PIECE)) or rest or stream.eof):
                    raise EOFError
                yield piece
                rest = stream.unused_data if stream.eof else stream.unconsumed_tail
