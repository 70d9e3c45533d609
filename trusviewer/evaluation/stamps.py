"""Tells, without reading them, that a case's files are as they were when it was last scored.

Reading and hashing a frame takes as long as scoring it. So a whole case's result is also kept
under its files' places, sizes and times. If any differs, the cache by content still serves.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from trusviewer.evaluation.cache import code_key, content_key
from trusviewer.formats import choices, optimum
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.needle_files import needle_file
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps.site_radius import site_radius_mm
from trusviewer.inference.library import user_folder

_READ_ALONE = (".nii", ".nii.gz", ".nrrd", ".mha", ".dcm", ".stl", ".png", ".h5", ".hdf5")
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
_HEADER_BYTES = 1024
"""A smaller file may be a header, whose pixels lie beside it."""


def _stamps(paths: Iterable[Path]) -> list[tuple[Path, int, int, int]]:
    stamps: list[tuple[Path, int, int, int]] = []
    for path in paths:
        try:
            stat = path.stat()
            stamps.append((path.absolute(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        except OSError:  # Reading it will say why.
            stamps.append((path.absolute(), 0, 0, 0))
    return stamps


def _folder_key(folder: Path) -> str:
    """A digest of a folder's files, apart from tables, which are always read again."""
    files = (path for path in folder.glob("[!.]*") if not path.name.lower().endswith(_TABLES))
    return content_key(_stamps(sorted(filter(Path.is_file, files))))


class Stamps:
    """Makes cache keys from files' sizes and times, for one pass through a cohort."""

    def __init__(self) -> None:
        calibrations = _stamps(sorted(user_folder("choices").rglob("*.json")))
        code = code_key("domain", "formats", "export", "rf", "metrics", "inference", "evaluation")
        self._shared = content_key(
            calibrations, choices.overrides(), site_radius_mm(), mask_choices.stamp(), code
        )
        self._folder_key = cache(_folder_key)

    def key(self, sources: Iterable[Source | None], *more: object) -> str:
        return content_key(self._shared, [each and self._of(each) for each in sources], *more)

    def _of(self, source: Source) -> object:
        path, own = source.path.absolute(), _stamps(source.files)
        if path.suffix.lower() in (".h5", ".hdf5") and not source.member:
            own += _stamps(sorted(path.parent.glob("*.npz")))  # A sweep's angles.
        if needle := needle_file(path):
            own += _stamps([needle])
        if optimum.is_image(path):
            own += _stamps([path.with_name(optimum.INFO)])
        if path.name.lower().endswith(_READ_ALONE) and own[0][1] > _HEADER_BYTES:
            return source.member, own
        # Settings and needle masks are looked for beside it, up to two folders above, and in VXMLs.
        above = path.parents[1:3]
        near = [path.parent, *above, *(root / "VXMLs" / path.parent.name for root in above)]
        return source.member, own, list(map(self._folder_key, near))
