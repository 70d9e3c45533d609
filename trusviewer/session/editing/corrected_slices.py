"""Carries corrections that were made on some slices of an outline to the slices between them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from trusviewer.domain.history import Box, History, Patch
from trusviewer.session.editing.refine import Inside, Steps, fill_between, signed_distance

_IN_PLANE_EDITS = ("Brush", "Erase", "Polygon")


def latest(history: History, layer: str, axis: int, label: str) -> Iterator[tuple[Patch, bool]]:
    """The strokes on slices along an array axis since the outline last changed as a whole.

    Earlier fills, which have this label, are given too, so as to be done again. They have False
    beside them, and strokes True.
    """
    for edit in reversed(history.edits[: history.position]):
        patches = [patch for patch in edit.patches if patch.layer == layer]
        if patches and edit.label not in (*_IN_PLANE_EDITS, label):
            return
        # A label's field is named without the time, and changes with its name too.
        begins = layer in edit.fields or bool(patches and layer.partition("@")[0] in edit.fields)
        if begins and patches and patches[0].shape_zyx[axis] > 1:
            patches = patches[1:]  # It is the copy of a model's or a file's outline.
        if edit.label == label:
            yield from ((patch, False) for patch in patches)
        elif len({(patch.corner_zyx[axis], patch.box_zyx[axis].stop) for patch in patches}) == 1:
            yield from ((patch, True) for patch in patches if patch.shape_zyx[axis] == 1)
        if begins:
            return


def filled(
    inside: Inside, steps_zyx: Steps, axis: int, box: Box, changes: list[tuple[Patch, bool]]
) -> Inside:
    """Fill between corrected slices or, if some between them are empty, between drawn ones.

    `inside` is the part of the outline in `box`, which also holds all the changes.
    """
    before = inside.copy()
    for patch, _ in changes:
        patch.within(box).apply(before)
    now, old = np.moveaxis(inside, axis, 0), np.moveaxis(before, axis, 0)
    keys = sorted({p.corner_zyx[axis] - box[axis].start for p, stroke in changes if stroke})
    gaps = [(first, last) for first, last in pairwise(keys) if last > first + 1]
    drawn = np.flatnonzero(now.any(axis=(1, 2)))
    empty = set(range(drawn[0], drawn[-1])) - set(drawn.tolist())
    if not gaps or empty & set(range(keys[0], keys[-1] + 1)):
        return fill_between(inside, steps_zyx, axis)
    sampling = tuple(np.delete(steps_zyx, axis))

    def move(index: int) -> np.ndarray:
        """How far the border was moved on a slice. An empty slice counts as the other's centre."""
        new, first = (signed_distance(p, sampling) for p in (now[index], old[index]))
        if not now[index].any():
            new = first - first.min() + max(sampling)
        elif not old[index].any():
            first = new - new.min() + max(sampling)
        return np.asarray(new - first)

    result = inside.copy()
    for first, last in gaps:
        moves = move(first), move(last)
        for index in range(first + 1, last):
            if old[index].any():
                share = (index - first) / (last - first)
                distance = signed_distance(old[index], sampling)
                distance += (1 - share) * moves[0] + share * moves[1]
                np.moveaxis(result, axis, 0)[index] = distance[1:-1, 1:-1] < 0
    return result
