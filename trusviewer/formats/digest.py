"""Identifies an image by its content, wherever its file is and whatever it is called."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.sources import Source

Stamp = tuple[int, int]
_SAMPLED_PICTURES = 8


@dataclass(frozen=True)
class Identity:
    stamp: Stamp
    digest: str
    """The SHA-256 of the file's bytes, which holds however a later release decodes them."""
    content: str | None
    """The SHA-256 of the pixels and geometry, which survives compressing or converting."""

    def is_same_image(self, other: "Identity") -> bool:
        return self.digest == other.digest or bool(self.content and self.content == other.content)


def identify(source: Source, stored: object, stamp: Stamp) -> Identity:
    """Return a source's identity. `stored` is what was read from it when it had `stamp`."""
    content = content_digest(stored) if isinstance(stored, Frame | Volume) else None
    return Identity(stamp, digest_of(source, stored), content)


def content_digest(image: Frame | Volume) -> str:
    """SHA-256 of the values and the grid. Studies store it, so it is part of their format.

    Of a cine that is decoded a picture at a time, only eight evenly spaced pictures are read.
    """
    grid, planes = image.grid, image.pixels if isinstance(image, Frame) else image.voxels_zyx
    axes = 2 if isinstance(image, Frame) else 3
    placed = [grid.origin_lps, *grid.axes_lps] if grid.oriented else []
    numbers = [grid.size_xyz, (grid.spacing_mm or ())[:axes], *placed]
    # NIfTI keeps single precision, so every format's numbers are rounded from that.
    rounded = [(np.round(np.array(each, np.float32), 3) + 0.0).tolist() for each in numbers]
    digest, count = hashlib.sha256(repr(rounded).encode()), len(planes)
    sampled = isinstance(planes, LazyPictures) and count > _SAMPLED_PICTURES
    for index in np.linspace(0, count - 1, _SAMPLED_PICTURES if sampled else count).round():
        plane = planes[int(index)]
        if plane.dtype != np.uint8:
            is_bytes = plane.min() >= 0 and plane.max() < 256 and not (plane % 1).any()
            plane = plane.astype(np.uint8 if is_bytes else "<f4")
        digest.update(np.ascontiguousarray(plane).data)
    return digest.hexdigest()


def stamp_of(source: Source) -> Stamp:
    """Return (modification time in ns, size in bytes) of a source's files, to detect changes."""
    stats = [path.stat() for path in source.files]
    return max(stat.st_mtime_ns for stat in stats), sum(stat.st_size for stat in stats)


def known_by_pixels(source: Source) -> bool:
    """Whether a source's file cannot identify it: a cohort's member, or a detached header."""
    return bool(source.member) or source.path.suffix.lower() in (".nhdr", ".mhd")


def digest_of(source: Source, stored: object) -> str:
    """Return the SHA-256 of a source's files, and of its pixels if it is `known_by_pixels`."""
    digest = hashlib.sha256()
    if not source.member:
        digest.update("".join(sorted(map(file_digest, source.files))).encode())
    if known_by_pixels(source) and isinstance(stored, Frame | Volume | Mask):
        if isinstance(stored, Frame):
            pixels = stored.pixels[0]
        else:
            pixels = stored.voxels_zyx if isinstance(stored, Volume) else stored.inside_zyx
        digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
