"""STL surfaces, binary or text. Coordinates are LPS millimetres unless the header says RAS."""

import re
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.surface import Surface
from trusviewer.formats.images.raster import usable
from trusviewer.formats.unsupported import unreadable

MAX_STL_BYTES = 512 * 2**20
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEADER_BYTES = 84
UNORIENTED = "unoriented"


def read_stl(path: Path) -> Surface:
    if path.stat().st_size > MAX_STL_BYTES:
        raise TrusError(f"a surface may hold {MAX_STL_BYTES // 2**20} MiB at most")
    data = path.read_bytes()
    count = int.from_bytes(data[80:_HEADER_BYTES], "little")
    try:
        # A binary file may begin with "solid" too, so its length is what tells them apart.
        if 0 <= len(data) - _HEADER_BYTES - count * TRIANGLE.itemsize < TRIANGLE.itemsize:
            corners = np.frombuffer(data, TRIANGLE, count, _HEADER_BYTES)["corners"]
        elif re.search(rb"endsolid", data[-1000:], re.IGNORECASE):
            found = re.findall(rb"vertex\s+(\S+)\s+(\S+)\s+(\S+)", data, re.IGNORECASE)
            corners = np.array(found).astype(float).reshape(-1, 3, 3)
        else:
            raise ValueError("neither layout")
        points = usable(corners).reshape(-1, 3).astype(np.float64)
    except ValueError as error:
        raise unreadable(
            path, "not an STL file, or one that is empty, damaged or cut short"
        ) from error
    if b"SPACE=RAS" in data[:200]:
        points *= (-1, -1, 1)
    vertices, index = np.unique(points + 0.0, axis=0, return_inverse=True)
    return Surface(
        vertices, index.reshape(-1, 3).astype(np.int64), UNORIENTED.encode() not in data[:80]
    )
