"""Which image a file holds or outlines. An unchanged file is read for this only once."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Volume
from trusviewer.evaluation.cache import cached
from trusviewer.evaluation.stamps import Stamps
from trusviewer.formats import choices
from trusviewer.formats.reading import read_as_stored, read_shape
from trusviewer.formats.sources import Source, stem
from trusviewer.inference.patients import fingerprint


class Fingerprints:
    """Finds images' fingerprints for one pass through a cohort. An unknown one is empty."""

    def __init__(self, stamps: Stamps, progress: Progress) -> None:
        self._stamps, self._progress = stamps, progress
        self._found, self._listing = cache(self._find), cache(_files_by_name)

    def of_image(self, image: Source | None) -> str:
        return self._found(image, _of_image) if image else ""

    def noted_in(self, mask: Source | None) -> str:
        """The image's fingerprint that an export, or `segment`, wrote in a mask's header."""
        return self._found(mask, _noted_in) if mask else ""

    def image_named(self, folder: Path, name: str) -> Source | None:
        return self._listing(folder).get(name.casefold())

    def _find(self, source: Source, read: Callable[[Source], str]) -> str:
        self._progress(0)  # So that it can be cancelled.
        key = self._stamps.key([source], read.__name__)
        try:
            kept = cached("fingerprints", key, lambda: {"text": np.array(read(source))})
        except TrusError:  # If the file is needed, reading it for its score will say why.
            return ""
        return str(kept["text"])


def _of_image(source: Source) -> str:
    image = read_as_stored(source)
    if not isinstance(image, Frame | Volume):
        return ""
    sweep = choices.sweep_of(image, choices.recall(source, image))
    return fingerprint(choices.rebuilt(image, sweep) if sweep else image)


def _noted_in(source: Source) -> str:
    shape = read_shape(source)
    return shape.of_image if isinstance(shape, Mask) else ""


def _files_by_name(folder: Path) -> dict[str, Source]:
    return {stem(path).casefold(): Source(path) for path in sorted(folder.glob("[!.]*"))}
