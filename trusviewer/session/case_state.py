"""The parts of a case that are not its data: how it is viewed, and how much of it is saved."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.geometry import Index3
from trusviewer.domain.history import History
from trusviewer.domain.shapes import Point
from trusviewer.domain.sweep import SweepGeometry
from trusviewer.session.loading.images import Levels
from trusviewer.session.quantitative.shown_map import Region, ShownMap
from trusviewer.session.readers.other_reading import OtherReading
from trusviewer.session.view.planes import Plane
from trusviewer.session.view.turn import Turn
from trusviewer.study.records import Record
from trusviewer.study.study import Study


class PlaceInSweep(NamedTuple):
    """The crosshair on a native frame. Frames can lie closer than voxels, so it is kept apart."""

    geometry: SweepGeometry
    crosshair_xyz: Index3
    frame: int
    point: Point


@dataclass(frozen=True, eq=False)
class Preview:
    """What the worklist shows of a case, which outlasts its image's stay in memory."""

    made_for: object
    picture: NDArray[np.uint8] | None = None
    """A small grey or RGB picture with square pixels."""
    is_rf: bool = False
    kind: str = ""
    volume: str = ""
    volume_in_full: str = ""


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
    label_key: str | None = None
    """The label that the tools draw on, in place of the gland or the needle."""
    ruler: int | None = None
    """The index of the ruler that is chosen in the layer list."""
    hidden_layers: frozenset[str] = frozenset()
    quantitative: ShownMap | None = None
    region: Region | None = None
    place_in_sweep: PlaceInSweep | None = None
    first_frame: tuple[SweepGeometry, NDArray[Any]] | None = None
    """A sweep's first picture, to be shown while the sweep is being rebuilt."""
    other_readings: tuple[OtherReading, ...] | None = None
    """The other readers' work, while it is on show."""
    turns: dict[Plane, Turn] = field(default_factory=dict)
    """How the user has rotated or flipped each pane. The next case is shown upright again."""
    preview: Preview | None = None

    def set_levels(self, levels: Levels) -> None:
        self.levels = levels
        self.moved.emit()


class HistoryWriter:
    """Keeps what it last wrote, so that queued saves build on each other. Saving thread only."""

    def __init__(self, revision: int | None, history: History) -> None:
        self._revision, self._history = revision, history

    def write(self, study: Study, scan_id: int, record: Record, history: History) -> int:
        """Write all of `history` that the study lacks, and return the study's revision."""
        if self._revision is None:
            self._revision = study.record(scan_id).revision
        if history is not self._history:
            seen = replace(record, revision=self._revision, history=self._history)
            self._revision, self._history = study.save(scan_id, seen, history).revision, history
        return self._revision


class SaveState:
    """What one study holds of a case. With `overwrite`, the next save replaces all its edits."""

    def __init__(self, record: Record, overwrite: bool = False) -> None:
        self.record = replace(record, revision=0, history=History()) if overwrite else record
        """As last read from the study, or confirmed by a save. Changed on the GUI thread only."""
        self.writer = HistoryWriter(None if overwrite else record.revision, self.record.history)
