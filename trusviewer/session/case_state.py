"""The parts of a case that are not its data: how it is viewed, and how much of it is saved."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.geometry import Index3
from trusviewer.domain.history import History
from trusviewer.session.loading.images import Levels
from trusviewer.study.records import Record


@dataclass(eq=False)
class ViewState:
    """Where the user is looking. None of it is saved."""

    moved = Signal()
    """Only the panes need repainting: for the crosshair, the levels, or an edit in progress."""

    crosshair_xyz: Index3 | None = None
    levels: Levels | None = None
    time_index: int = 0
    picture: NDArray[Any] | None = None
    """A frame's decoded picture at `time_index`."""

    def set_levels(self, levels: Levels) -> None:
        self.levels = levels
        self.moved.emit()


@dataclass
class SaveState:
    record: Record = field(default_factory=Record)
    """The image's record, as last read from the study or written to it."""
    history: History = field(default_factory=History)
    """The edits that the study is known to hold."""
