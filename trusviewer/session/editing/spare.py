"""Copies the outline on show ahead of the first stroke on it. Call from the GUI thread only."""

import numpy as np
from numpy.typing import NDArray

from trusviewer.session.loading.images import Outline
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist

Copy = tuple[NDArray[np.bool_], int]
"""A mask that nothing else holds, and its number of true voxels."""


class SpareCopy:
    """Holds one copy at most, so it costs the memory of one mask."""

    def __init__(self, worklist: Worklist, tasks: Tasks) -> None:
        self._worklist, self._tasks = worklist, tasks
        self._of: Outline | None = None
        self._copy: Copy | None = None
        self._task: Task | None = None
        for signal in (worklist.selected, worklist.case_changed):
            signal.connect(self._follow, max_args=0)

    def take(self, outline: Outline) -> Copy | None:
        copy, self._copy = self._copy, None
        return copy if outline is self._of else None

    def _follow(self) -> None:
        case = self._worklist.current
        editable = case and case.volume and case.annotations and not case.drawn
        if (outline := case.outline if case and editable else None) is self._of:
            return
        if self._task:
            self._task.cancel()
        self._of, self._copy, self._task = outline, None, None
        if outline:
            inside = outline.mask.inside_zyx
            self._task = self._tasks.start(
                WorkerQueue.SHAPE,
                "",
                lambda _: (inside.copy(), int(np.count_nonzero(inside))),
                lambda copy: setattr(self, "_copy", copy),
                lambda _: None,  # The stroke then makes its own.
            )
