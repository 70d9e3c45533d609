"""How a model knows its training patients without naming them."""

import hashlib
import hmac
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Volume

_FINGERPRINT_SAMPLES = 50_000


def fingerprint(image: Frame | Volume) -> str:
    """A digest of a sample of the pixels, which outlasts renaming and a change of file format."""
    pixels = image.voxels_zyx if isinstance(image, Volume) else image.pixels[0]
    step = int((pixels.size / _FINGERPRINT_SAMPLES) ** (1 / pixels.ndim)) + 1
    sample = pixels[(slice(None, None, step),) * pixels.ndim].astype(np.float32, order="C")
    return hashlib.sha256(sample.tobytes()).hexdigest()


class SeenPatients(BaseModel):
    """Salted hashes of the marks of every case that trained a model or chose its epoch."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    salt: str = ""
    hashes: str = ""
    """The hashes, separated by spaces."""
    earlier: "SeenPatients | None" = None
    """The patients of the backbone or teacher that it started from, under their own salt."""

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.hashes.split())

    def hashed(self, mark: str) -> str:
        return hmac.new(self.salt.encode(), mark.encode(), "sha256").hexdigest()[:14]

    def knows(self, marks: Sequence[str], with_earlier: bool = True) -> bool:
        own = any(self.hashed(mark) in self._known for mark in marks)
        return own or bool(with_earlier and self.earlier and self.earlier.knows(marks))

    def adding(self, marks: Iterable[str]) -> Self:
        hashes = " ".join(sorted(self._known | set(map(self.hashed, marks))))
        return type(self)(salt=self.salt, hashes=hashes, earlier=self.earlier)
