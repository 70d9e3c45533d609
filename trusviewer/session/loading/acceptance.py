"""An acceptance holds only for the millimetres that the reader saw.

It is dropped as the edits are read, and they are never rewritten.
"""

from dataclasses import replace

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Edit, History
from trusviewer.domain.volume import Review, Volume
from trusviewer.formats.choices import checked_spacing
from trusviewer.session.loading.images import Loaded
from trusviewer.study import markup, spacing_stamps


def accepts(edit: Edit) -> bool:
    return Review.ACCEPTED in edit.fields.get(markup.REVIEW, ())


def without_acceptance(edit: Edit) -> Edit:
    if not accepts(edit):
        return edit
    old, new = (None if each == Review.ACCEPTED else each for each in edit.fields[markup.REVIEW])
    return replace(edit, fields=edit.fields | {markup.REVIEW: (old, new)})


def at_present_spacing(loaded: Loaded, history: History) -> History:
    """Drop each acceptance since which the image, or a later edit, has had another pixel size.

    One of a frame that had no size stays: it was of pixels alone, and no figure rests on it.
    """
    present = spacing_stamps.given_in(loaded.chosen)
    if not (present or any(spacing_stamps.FIELD in edit.fields for edit in history.edits)):
        return history
    sizes, size = [], _size_mm(loaded, [])
    for edit in history.edits:
        if stamp := edit.fields.get(spacing_stamps.FIELD):
            size = _size_mm(loaded, stamp[1])
        sizes.append(size)
    edits, now, changed = [], _size_mm(loaded, present), False
    for edit, then in zip(history.edits[::-1], sizes[::-1], strict=True):
        changed = changed or len(then) != len(now) or not np.allclose(then, now, rtol=1e-6, atol=0)
        stays = not changed or (isinstance(loaded.image, Frame) and not then)
        edits.append(spacing_stamps.unstamped(edit if stays else without_acceptance(edit)))
    return History(tuple(edits[::-1]), history.position)


def _size_mm(loaded: Loaded, given: spacing_stamps.GivenSpacing) -> tuple[float, ...]:
    """The pixel size with that calibration, along the axes that are measured. Empty if unknown."""
    assert loaded.stored is not None
    size = checked_spacing(loaded.stored, tuple(given)) if given else loaded.stored.grid.spacing_mm
    in_3d = isinstance(loaded.image, Volume) and not loaded.image.sweep
    return (size or ())[: 3 if in_3d else 2]
