"""Gives a worker thread a reader's outline without reading the mask that is being painted."""

from trusviewer.domain.history import Annotations, History
from trusviewer.domain.volume import Mask
from trusviewer.study import markup


class OutlineReplica:
    """Replays a history, which never changes, into masks that only one worker thread uses.

    The last replay is kept, so one more stroke costs that stroke and no copy of the volume.
    """

    def __init__(self) -> None:
        self._kept: Annotations | None = None

    def gland(self, image: markup.Image, history: History, time_index: int = 0) -> Mask | None:
        """The outline that `history` leads to. It is valid until the next call."""
        return markup.gland(self.replay(image, history), image, time_index)

    def replay(self, image: markup.Image, history: History) -> Annotations:
        """The masks and fields that `history` leads to. They are valid until the next call."""
        replay, self._kept = self._kept, None  # A replay that fails half-way is not used again.
        applied = replay.history.edits[: replay.history.position] if replay else ()
        pairs = zip(applied, history.edits[: history.position], strict=False)
        shared = sum(ours is theirs for ours, theirs in pairs)
        if replay is None or not shared:
            replay = markup.annotations_of(image, History())
        while replay.history.position > shared:
            replay.undo()
        replay.history = History(history.edits, shared)
        while replay.history.position < history.position:
            replay.redo()
        self._kept = replay
        return replay
