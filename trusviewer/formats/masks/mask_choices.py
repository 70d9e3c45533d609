"""The user's answers about masks: which segments are the gland, and which way up they lie.

Each answer is a small file in the user's data folder, named by a hash. A choice of segments follows
the mask's content through renaming; which way up is said of a folder. Neither holds a name or path.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import platformdirs
from pydantic import BaseModel, TypeAdapter

from trusviewer.domain.errors import about
from trusviewer.domain.volume import Mask
from trusviewer.formats.documents import read_document, write_document
from trusviewer.formats.masks.gland import NO_CHOICE, MaskChoice
from trusviewer.formats.rf.trial import TRIAL_NAME
from trusviewer.formats.sources import Source

MASK_CHOICES_VERSION = 1


class _Answer(BaseModel):
    format_version: Literal[1] = 1
    segments: tuple[tuple[int, int], ...] = ()
    """The layer and label value of each segment of the gland."""
    flip: bool | None = None


_given = [NO_CHOICE]


@contextmanager
def choosing(segments: Sequence[str]) -> Iterator[None]:
    """Make `given` name these segments as the gland, in every thread. Nothing is remembered."""
    _given.append(MaskChoice(tuple(segments)))
    try:
        yield
    finally:
        _given.pop()


def given() -> MaskChoice:
    """How the running command was told to read the true masks of a training or an evaluation."""
    return _given[-1]


def applied(source: Source, mask: Mask) -> Mask:
    """The mask with the user's remembered answers, and with what its data set's layout says."""
    if mask.segments and _folder().is_dir():
        places = _recall(_segments_file(mask)).segments
        if chosen := [each for each in mask.segments if (each.layer, each.value) in places]:
            mask = mask.of_segments(chosen)
    flip = None if mask.grid.spacing_mm else _recall(_flip_file(source)).flip
    return replace(mask, flip=flip, flip_on_rf=_flip_in_layout(source.path))


def remember_segments(mask: Mask) -> None:
    """Remember which segments are the gland. `mask` must be as stored, not placed on an image."""
    places = tuple((each.layer, each.value) for each in mask.gland_segments)
    write_document(_segments_file(mask), _Answer(segments=places))


def remember_flip(source: Source, flip: bool) -> None:
    """Remember whether the stretched masks in a source's folder are upside down."""
    write_document(_flip_file(source), _Answer(flip=flip))


def stamp() -> tuple[int, MaskChoice]:
    """A value that changes whenever an answer is given, for the keys of cached results."""
    return _folder().stat().st_mtime_ns if _folder().is_dir() else 0, given()


def _flip_in_layout(path: Path) -> bool | None:
    """Whether a mask named as a known data set names them is upside down on RF; else None.

    TRUSformer's masks lie as its RF does. Its successors' `CORE.png` are upside down.
    """
    name, folder = path.name.lower(), path.absolute().parent.name
    if name in ("label.png", "prostate_mask.npy") and TRIAL_NAME.fullmatch(folder):
        return False
    if name.endswith("__mask.png") and TRIAL_NAME.fullmatch(path.name.rpartition("__")[0]):
        return False
    return True if name.endswith(".png") and TRIAL_NAME.fullmatch(path.stem) else None


def _recall(path: Path) -> _Answer:
    if not path.exists():
        return _Answer()
    with about(path):
        return read_document(path, TypeAdapter(_Answer), MASK_CHOICES_VERSION)


def _folder() -> Path:
    return platformdirs.user_data_path("trusviewer", appauthor=False) / "mask-choices"


def _segments_file(mask: Mask) -> Path:
    assert mask.labels is not None
    digest = hashlib.sha256(np.ascontiguousarray(mask.labels).data)
    digest.update(ascii([(each.name, each.layer, each.value) for each in mask.segments]).encode())
    return _folder() / f"{digest.hexdigest()[:32]}.json"


def _flip_file(source: Source) -> Path:
    """Return the file that holds the flip answer for a source's folder, or for its cohort file."""
    place = source.path if source.member else source.path.absolute().parent
    return _folder() / f"{hashlib.sha256(os.fsencode(place.resolve())).hexdigest()[:32]}.json"
