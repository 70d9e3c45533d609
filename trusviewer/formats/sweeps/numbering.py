"""Checks that a folder of stills holds each frame once, since equal steps rest on their count."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.plurals import count_of

_DIGITS = re.compile(r"\d+")
_ONCE_EACH = "so equal steps would misplace the frames; keep only one file for each frame"


def check_numbering(cine: Frame) -> None:
    """Refuse stills whose instance numbers, or else whose names, repeat or skip a frame."""
    names = cine.picture_names
    numbers = cine.picture_numbers if len(set(cine.picture_numbers)) > 1 else _numbers_in(names)
    if not (steps := np.diff(numbers)).size:
        return
    if not steps.all():
        first = int(np.argmin(steps != 0))
        raise TrusError(f"{names[first]} and {names[first + 1]} have one number, {_ONCE_EACH}")
    # Numbers that mostly rise by one step count frames. Others, such as times, say nothing.
    step = int(steps.min())
    if step > 0 and np.mean(steps == step) >= 0.5 and steps.max() >= 2 * step:
        missing = count_of(int((steps // step - 1).sum()), "frame")
        raise TrusError(
            f"its numbering skips {missing}, first after {names[np.argmax(steps >= 2 * step)]}, so "
            "equal steps would misplace the rest; restore them or, if none is missing, number the "
            "frames without gaps"
        )


def _numbers_in(names: Sequence[str]) -> tuple[int, ...]:
    """The one number in which the names differ, if there is one. A name unlike them is refused."""
    forms = [_DIGITS.sub("0", name).casefold() for name in names]
    counts = Counter(forms)
    if len(counts) == len(forms):
        return ()
    usual = max(counts, key=lambda form: (counts[form], -len(form)))
    if odd := [name for name, form in zip(names, forms, strict=True) if form != usual]:
        raise TrusError(
            f"{odd[0]!r} is not named like the other frames and may be a copy, {_ONCE_EACH}, "
            "all named alike"
        )
    fields = zip(*(_DIGITS.findall(name) for name in names), strict=True)
    varying = [field for field in fields if len(set(field)) > 1]
    return tuple(int(each[-18:]) for each in varying[0]) if len(varying) == 1 else ()
