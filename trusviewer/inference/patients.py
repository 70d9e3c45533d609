"""How a model knows its training patients without naming them."""

import hashlib
import hmac
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Volume

_EXPORT_PSEUDONYM = re.compile(r"(centre\d+-)?patient\d{4,}")
_FINGERPRINT_SAMPLES = 50_000


def fingerprint(image: Frame | Volume) -> str:
    """A digest of a sample of the pixels, which outlasts renaming and a change of file format."""
    pixels = image.voxels_zyx if isinstance(image, Volume) else image.pixels[0]
    step = int((pixels.size / _FINGERPRINT_SAMPLES) ** (1 / pixels.ndim)) + 1
    sample = pixels[(slice(None, None, step),) * pixels.ndim].astype(np.float32, order="C")
    return hashlib.sha256(sample.tobytes()).hexdigest()


def marks_of(patient: str, image: Frame | Volume) -> tuple[str, ...]:
    """What a case is known by: its pixels, and its patient's id if that means one person.

    Every study export numbers its patients from 1, so those ids are left out.
    """
    named = patient and not _EXPORT_PSEUDONYM.fullmatch(patient)
    return (fingerprint(image), f"patient {patient.casefold()}") if named else (fingerprint(image),)


class SeenPatients(BaseModel):
    """Salted hashes of the marks of every case that trained a model or chose its epoch."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    salt: str = ""
    hashes: str = ""
    """Parted by spaces."""
    earlier: "SeenPatients | None" = None
    """Those of the backbone or the teacher that it started from, under their own salt."""

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.hashes.split())

    def hashed(self, mark: str) -> str:
        return hmac.new(self.salt.encode(), mark.encode(), "sha256").hexdigest()[:14]

    def knows(self, marks: Sequence[str]) -> bool:
        own = any(self.hashed(mark) in self._known for mark in marks)
        return own or bool(self.earlier and self.earlier.knows(marks))

    def adding(self, marks: Iterable[str]) -> Self:
        hashes = " ".join(sorted(self._known | set(map(self.hashed, marks))))
        return type(self)(salt=self.salt, hashes=hashes, earlier=self.earlier)
