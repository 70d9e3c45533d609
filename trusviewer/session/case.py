"""One item of the worklist: its image when loaded, its results, and how it is being viewed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Index3
from trusviewer.domain.volume import Volume
from trusviewer.formats.sources import Entry
from trusviewer.inference.score import CoreScore
from trusviewer.session.loading import Levels, Loaded, Outline, Stamp
from trusviewer.session.tasks import Task


@dataclass(frozen=True, eq=False)
class ScoredFrame:
    score: CoreScore
    thumbnail_db: NDArray[np.float32]
    simulated: bool


class Case:
    """Changed on the GUI thread only. A result is delivered to the case that asked for it."""

    changed = Signal(object)
    """Its image, results or state; not its crosshair or levels."""
    moved = Signal()

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.loaded: Loaded | None = None
        self.load_error = ""
        self.loading: Task | None = None
        self.running: Task | None = None
        self.stamp: Stamp | None = None
        """Of the file that the results below came from."""
        self.outline: Outline | None = None
        self.scored: ScoredFrame | None = None
        self.refusal = ""
        """Why the last run gave no result. Any result that is still here is older than that."""
        self.crosshair_xyz: Index3 | None = None
        self.levels: Levels | None = None
        self.time_index = 0
        self.picture: NDArray[Any] | None = None

    @property
    def title(self) -> str:
        core = self.entry.core
        return core.core_id if core else self.entry.name

    @property
    def volume(self) -> Volume | None:
        return self.loaded.image if self.loaded and isinstance(self.loaded.image, Volume) else None

    @property
    def frame(self) -> Frame | None:
        return self.loaded.image if self.loaded and isinstance(self.loaded.image, Frame) else None

    @property
    def has_image(self) -> bool:
        return self.loaded is not None and self.loaded.has_image

    @property
    def busy(self) -> bool:
        return self.running is not None and self.running.active

    @property
    def unsaved(self) -> bool:
        return self.outline is not None and self.outline.unsaved

    @property
    def shown_score(self) -> CoreScore | None:
        """The score, if it is of the picture on show."""
        score = self.scored.score if self.scored else None
        return score if score and score.time_index == self.time_index else None

    def announce(self) -> None:
        self.changed.emit(self)

    def note_file(self, stamp: Stamp | None) -> None:
        """Results of a file that has since changed are dropped."""
        if self.stamp is not None and stamp != self.stamp:
            self.outline = self.scored = self.crosshair_xyz = self.levels = None
        self.stamp = stamp

    def take(self, loaded: Loaded) -> None:
        self.note_file(loaded.stamp)
        self.loaded, self.load_error = loaded, ""
        self.outline = self.outline or loaded.outline
        self.levels = self.levels or loaded.levels
        self.time_index, self.picture = 0, loaded.picture
        if self.volume and self.crosshair_xyz is None:
            x, y, z = (size // 2 for size in self.volume.grid.size_xyz)
            self.crosshair_xyz = x, y, z
            self.centre_on_outline()
        self.announce()

    def unload(self) -> None:
        """Free the pixels. An outline that was only read from a file can be read again."""
        if self.loaded and self.outline is self.loaded.outline:
            self.outline = None
        self.loaded = self.picture = None

    def move_crosshair(self, index_xyz: tuple[float, ...]) -> None:
        if self.volume:
            x, y, z = np.clip(
                np.rint(index_xyz), 0, np.array(self.volume.grid.size_xyz) - 1
            ).tolist()
            if (moved := (int(x), int(y), int(z))) != self.crosshair_xyz:
                self.crosshair_xyz = moved
                self.moved.emit()

    def centre_on_outline(self) -> None:
        if self.outline and self.outline.surface:
            middle = self.outline.surface.vertices_lps.mean(axis=0)
            self.move_crosshair(tuple(self.outline.mask.grid.index_xyz(middle)))

    def set_levels(self, levels: Levels) -> None:
        self.levels = levels
        self.moved.emit()
