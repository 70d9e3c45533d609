"""Opens HDF5 data sets without following any link out of their file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.images.raster import usable
from trusviewer.formats.limits import check_size
from trusviewer.formats.unsupported import unreadable

_OUTSIDE = "it points to data in another file, which is not followed"


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    with about(path):
        try:
            with h5py.File(path, "r", locking=False) as file:
                yield file
        except (OSError, RuntimeError, KeyError, ValueError, TypeError) as error:
            raise unreadable(
                path, "not an HDF5 file, or one that is damaged or cut short"
            ) from error


def child(group: Any, *names: str) -> Any:
    """The group or data set at that path, or None."""
    for name in names:
        link = group.get(name, getlink=True) if isinstance(group, h5py.Group) else None
        if link is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise TrusError(_OUTSIDE)
        group = group[name]
    if isinstance(group, h5py.Dataset) and (group.external or group.is_virtual):
        raise TrusError(_OUTSIDE)
    return group


def plane(
    path: Path, names: tuple[str, ...], index: int, time_first: bool, part: str = ""
) -> NDArray[Any]:
    """One picture of a 2-D data set, or of a 3-D one with time on its first or last axis.

    `part` names a field of a compound type, as MATLAB stores a complex number's two halves.
    """
    with opened(path) as file:
        data = child(file, *names)
        if not isinstance(data, h5py.Dataset) or data.ndim not in (2, 3):
            raise TrusError(f"{'/'.join(names)} is not a 2-D or 3-D array")
        check_size(data.shape[-2:] if time_first else data.shape[:2], data.dtype.itemsize)
        filters = data.id.get_create_plist()
        for code, *_ in map(filters.get_filter, range(filters.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                raise TrusError(f"its compression, HDF5 filter {code}, is not supported; use gzip")
        values = data.fields(part) if part else data
        return usable(
            values[()] if data.ndim == 2 else values[index] if time_first else values[..., index]
        )
