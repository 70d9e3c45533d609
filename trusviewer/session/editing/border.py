"""Correcting the gland, or the chosen label, by clicks on its border. GUI thread only.

Places are voxel indices in file order. On a frame the third is ignored.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.history import Patch
from trusviewer.domain.volume import bounding_box
from trusviewer.session.case import Case
from trusviewer.session.editing.editor import outline_here
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import markup

if TYPE_CHECKING:
    from trusviewer.session.editing.border_field import BorderField

LABEL = "Move the border"
_REFITTED_CLICKS = 8
"""An outline that only clicks have made is fitted anew up to this many, and then moves locally."""


def prepare(session: Session) -> None:
    """Import SciPy on a worker thread, so that the first click does not wait for it."""
    name = "trusviewer.session.editing.correction"
    session.tasks.start(WorkerQueue.SHAPE, "", lambda _: import_module(name), lambda _: None)


def place(session: Session, case: Case, index_xyz: Sequence[float]) -> None:
    """Move the border to a point, as one edit."""
    BorderDrag(session, case).move_to(index_xyz)
    session.editor.finish()


def points(case: Case) -> list[Vector3]:
    """The clicks that still hold: those on the border or, with no outline yet, those that wait."""
    stored, inside = _stored(case), _drawn(case)
    clicks = [vector3(point) for point in stored.get("points", ())]
    if stored.get("waiting"):
        waits = stored["waiting"] == _edits_of_outline(case)
        return clicks if waits and not is_outlined(case) else []
    return [p for p in clicks if inside is not None and _on_border(inside, p)]


def _layer_name(case: Case) -> str:
    return markup.key(case.layer_to_draw(), case.view.time_index)


def _drawn(case: Case) -> NDArray[np.bool_] | None:
    """The outline's voxels, if they are the person's own."""
    region = case.label(case.view.label_key)
    own = not region.from_file if region else case.drawn
    return case.annotations.mask(_layer_name(case)) if case.annotations and own else None


def _key(case: Case) -> str:
    """The stored field of the picture's clicks, which are its `points`.

    `waiting` marks too few to make an outline; `fitted` counts the voxels of one that they made.
    """
    return markup.clicks_key(case.layer_to_draw(), case.view.time_index)


def _stored(case: Case) -> dict[str, Any]:
    return case.field(_key(case)) or {}


def is_outlined(case: Case) -> bool:
    if case.annotations and _drawn(case) is not None:
        return case.annotations.count(_layer_name(case)) > 0
    if region := case.label(case.view.label_key):
        return case.view.time_index in region.shapes
    outline = outline_here(case)
    return bool(outline and (outline.packed or case.frame))


def _edits_of_outline(case: Case) -> int:
    """One more than the number of finished edits that have changed the outline's voxels."""
    assert case.annotations is not None
    history, name = case.annotations.history, _layer_name(case)
    edits = history.edits[: history.position]
    return 1 + sum(any(patch.layer == name for patch in edit.patches) for edit in edits)


def _on_border(inside_zyx: NDArray[np.bool_], point_xyz: Vector3) -> bool:
    """Whether the voxels round a point are partly inside. The image's side counts as outside."""
    reach = np.array(inside_zyx.shape) // 150 + 1
    low = np.rint(point_xyz[::-1]).astype(int) - reach
    part = inside_zyx[tuple(map(slice, low.clip(0), low + 2 * reach + 1))]
    whole = np.where(np.array(inside_zyx.shape) > 1, 2 * reach + 1, 1).prod()
    return bool(0 < np.count_nonzero(part) < whole)


class BorderDrag:
    """One click or drag. Each move starts from the outline as it was, and all make one edit."""

    def __init__(self, session: Session, case: Case, replacing: Vector3 | None = None) -> None:
        """`replacing` is an earlier click that is being dragged to another place."""
        assert case.annotations is not None
        session.editor.finish()
        self._editor, self._case, self._history = session.editor, case, case.annotations.history
        self._layer, self._name = case.layer_to_draw(), _layer_name(case)
        self._earlier = [point for point in points(case) if point != replacing]
        count = case.annotations.count(self._name)
        unchanged = _drawn(case) is not None and _stored(case).get("fitted") == count
        refits = unchanged and len(self._earlier) < _REFITTED_CLICKS
        self._fits = bool(refits) or not is_outlined(case)
        self._usable = self._layer != markup.GLAND or session.editor.may_use(case.outline)
        self._field: BorderField | None = None
        self._patch: Patch | None = None

    def move_to(self, index_xyz: Sequence[float]) -> None:
        case = self._case
        if not (self._usable and case.annotations and case.annotations.history is self._history):
            return
        annotations = self._editor.begin(case, LABEL)
        if self._patch:
            annotations.retract(self._patch)
        last = np.array(annotations.shape_zyx[::-1]) - 1
        point = np.where(last > 0, np.clip(index_xyz, -0.5, last + 0.5), 0)
        points_zyx = np.array([*self._earlier, point])[:, ::-1]
        self._patch, stored = (self._fitted if self._fits else self._moved)(points_zyx)
        annotations.add_patch(self._patch)
        annotations.set(_key(case), stored)
        self._editor.progress(case)

    def _fitted(self, points_zyx: NDArray[np.float64]) -> tuple[Patch | None, dict[str, Any]]:
        from trusviewer.session.editing.correction import outline_through

        case, stored = self._case, {"points": points_zyx[:, ::-1].tolist()}
        assert case.annotations is not None
        assert case.image is not None
        steps = case.image.grid.step_xyz[::-1]
        if (made := outline_through(case.annotations.shape_zyx, steps, points_zyx)) is None:
            return None, stored | {"waiting": _edits_of_outline(case)}
        self._editor.own_layer(case, self._layer, LABEL)
        count = int(np.count_nonzero(made))
        if old := case.annotations.reach.get(self._name):
            made[old] ^= case.annotations.mask(self._name)[old]
        return Patch.of(self._name, (slice(0, None),) * 3, made), stored | {"fitted": count}

    def _moved(self, points_zyx: NDArray[np.float64]) -> tuple[Patch | None, dict[str, Any]]:
        from trusviewer.session.editing.border_field import BorderField

        case = self._case
        assert case.annotations is not None
        assert case.image is not None
        self._editor.own_layer(case, self._layer, LABEL)
        if not (self._field and self._field.covers(points_zyx[-1])):
            inside, reach = case.annotations.mask(self._name), case.annotations.reach[self._name]
            part = bounding_box(inside[reach])
            assert part is not None
            tight = tuple(
                slice(r.start + p.start, r.start + p.stop) for r, p in zip(reach, part, strict=True)
            )
            self._field = BorderField(inside, case.image.grid.step_xyz[::-1], tight, points_zyx)
        kept = points_zyx[~self._field.overruled(points_zyx)]
        flips = self._field.flips(kept, np.arange(len(kept)) < len(kept) - 1)
        return Patch.of(self._name, self._field.box_zyx, flips), {"points": kept[:, ::-1].tolist()}
