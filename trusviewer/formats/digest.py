"""Knows an image by its content, wherever it is and whatever it is called."""

import hashlib
from pathlib import Path

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.sources import Source

Stamp = tuple[int, int]


def stamp_of(source: Source) -> Stamp:
    """The latest change in nanoseconds and the size in bytes: a cheap sign that nothing changed."""
    stats = [path.stat() for path in source.files]
    return max(stat.st_mtime_ns for stat in stats), sum(stat.st_size for stat in stats)


def known_by_pixels(source: Source) -> bool:
    """A cohort's file holds other images too, and a detached header's holds no pixels."""
    return bool(source.member) or source.path.suffix.lower() in (".nhdr", ".mhd")


def digest_of(source: Source, stored: object) -> str:
    """SHA-256 of the files. Bytes, unlike decoded pixels, do not depend on a library's version."""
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
