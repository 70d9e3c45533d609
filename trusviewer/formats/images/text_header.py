"""What NRRD and MetaImage share: a header of text lines, then the values, here or in a second file.

Neither goes through ITK, which refuses many valid sequences, ignores units and checksums, and on
Windows cannot open a path that is not ASCII.
"""

import bz2
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.formats.images.inflating import InflateError, inflated
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.limits import check_size, check_stored
from trusviewer.formats.unsupported import unreadable

MAX_HEADER_BYTES = 128 * 2**20
"""The limit on a text header's size. A tracked sequence's has about 1 kB for each frame."""
MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001}
MM_PER_UNIT |= {"micron": 0.001, "microns": 0.001, "millimeter": 1.0, "millimeters": 1.0}


@contextmanager
def parsing(path: Path, name: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # A geometry that is not finite is refused later.
            yield
    except (ValueError, LookupError, OverflowError, EOFError, InflateError) as error:
        raise unreadable(path, f"not a {name} file, or one that is damaged or cut short") from error


def header_lines(file: BinaryIO) -> Iterator[str]:
    """Yield header lines without line endings, leaving the file just after the last one taken."""
    while line := file.readline(MAX_HEADER_BYTES):
        if b"\0" in line:
            raise ValueError("values where the header should be")
        if file.tell() >= MAX_HEADER_BYTES:
            raise TrusError(f"its header may hold {MAX_HEADER_BYTES // 2**20} MiB at most")
        yield line.decode(errors="replace").rstrip("\r\n")


def data_file(header: Path, name: str) -> Path:
    name = name.removeprefix("./")
    if re.search(r"[/\\:%]", name) or name.upper().startswith("LIST"):
        raise TrusError(f"its data should be one file beside it, and {name!r} is not")
    if not (header.parent / name).is_file():
        raise TrusError(f"its data file, {name!r}, is missing from its folder")
    return header.parent / name


def read_sizes(text: str, dimensions: str) -> list[int]:
    sizes = [int(side.removesuffix(".0")) for side in text.split()]
    if len(sizes) > 2 and sizes[:2] == [0, 0]:
        raise TrusError("it is a sequence of tracking data alone, with no pixels")
    if len(sizes) != int(dimensions):
        raise ValueError("its sizes are not one an axis")
    if len(sizes) < 2:
        raise TrusError("it has one axis, and an image has at least two")
    return sizes


@dataclass(frozen=True)
class StoredValues:
    path: Path
    offset: int
    encoding: str
    """How the values are stored: raw, deflate (gzip or zlib), bzip2, hex or text."""
    skip: int = 0
    """Bytes before the first value, once decompressed. -1 means that the values end the file."""
    exact: bool = False
    """Whether to refuse a deflated stream that holds more than the values."""

    def read(self, sizes: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        """The values, indexed with the file's last axis first."""
        needed, file_bytes = check_size(sizes, dtype.itemsize), self.path.stat().st_size
        if self.skip < 0 and self.encoding not in ("raw", "deflate"):
            raise TrusError("a byte skip of -1 is supported only for raw and gzip data")
        skip = max(self.skip, 0)
        if self.skip < 0 and self.encoding == "deflate":
            with self.path.open("rb") as file:  # gzip ends with the length of what it holds.
                file.seek(-4, os.SEEK_END)
                skip = (int.from_bytes(file.read(), "little") - needed) % 2**32
        if self.encoding in ("raw", "deflate"):
            check_stored(skip + needed, file_bytes - self.offset, self.encoding == "deflate")
        if self.encoding == "raw":
            start = file_bytes - needed if self.skip < 0 else self.offset + skip
            values = np.fromfile(self.path, dtype, prod(sizes), offset=start)
        elif self.encoding == "deflate":
            values = inflated(self.path, skip, needed, self.offset, self.exact).view(dtype)
        else:
            values = self._decoded(dtype, skip, needed)
        return values[: prod(sizes)].reshape(sizes[::-1])

    def _decoded(self, dtype: np.dtype[Any], skip: int, needed: int) -> NDArray[Any]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            if self.encoding == "bzip2":
                try:
                    with bz2.open(file) as stream:
                        stream.seek(skip)
                        data = stream.read(needed + 1)  # To the end, where the checksum is.
                except OSError as error:
                    raise ValueError("a bad bzip2 stream") from error
                return np.frombuffer(bytearray(data[:needed]), dtype)
            file.seek(skip, os.SEEK_CUR)
            text = file.read().decode("ascii")
        if self.encoding == "hex":
            return np.frombuffer(bytearray.fromhex("".join(text.split())), dtype)
        return np.fromstring(text.replace(",", " "), dtype.newbyteorder("="), sep=" ")


def stored_array(raster: Raster) -> NDArray[Any]:
    """The values as both formats store them: little-endian, with the channels side by side."""
    dtype = np.dtype(np.float32) if raster.values.dtype == np.float16 else raster.values.dtype
    return np.ascontiguousarray(np.moveaxis(raster.values, 0, -1), dtype.newbyteorder("<"))


def write_file(path: Path, lines: Iterable[str], data: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write("".join(f"{line}\n" for line in lines).encode())
        file.write(data)


def numbers(values: Iterable[float], separator: str = " ") -> str:
    return separator.join(repr(float(value) + 0.0).removesuffix(".0") for value in values)
