"""Size limits, checked against a file's header before any memory is allocated."""

import io
import os
from collections.abc import Sequence
from math import prod
from pathlib import Path

from trusviewer.domain.errors import TrusError

MAX_BYTES = 4 * 2**30
"""The limit on one image in memory. A large clinical volume is 0.06 GiB."""
MAX_SIDE = 65_536
MAX_DEFLATE_RATIO = 1040
MAX_TABLE_BYTES = 200 * 2**20


class BoundedFile(io.BufferedReader):
    """A file for a library that trusts the lengths in it. No read allocates more than its size."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(os.fspath(path)))
        self._bytes = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, self._bytes))


def check_size(shape: Sequence[int], item_bytes: int) -> int:
    """Return the bytes that an image needs, or refuse it."""
    needed = prod(int(side) for side in shape) * item_bytes
    if min(shape, default=0) < 1 or max(shape) > MAX_SIDE or needed > MAX_BYTES:
        raise TrusError(
            f"its header claims a size of {' x '.join(map(str, shape))}; the limits are "
            f"1 to {MAX_SIDE:,} a side and {MAX_BYTES // 2**30} GiB in all"
        )
    return needed


def check_stored(needed_bytes: int, stored_bytes: int, deflated: bool) -> None:
    """Refuse a file that is too short to hold what its header promises."""
    if stored_bytes * (MAX_DEFLATE_RATIO if deflated else 1) < needed_bytes:
        raise TrusError("the file is cut short: it is smaller than its header says")


def check_iq_size(samples: int, lines: int) -> None:
    """Refuse IQ too large to reconstruct, which takes four float32 copies at 16 x the samples."""
    check_size((samples, lines), 16 * 4 * 4)


def check_table_bytes(count: int) -> None:
    if count > MAX_TABLE_BYTES:
        raise TrusError(f"a table may hold {MAX_TABLE_BYTES // 2**20} MiB at most")
