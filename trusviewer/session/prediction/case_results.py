"""What the models have said of one case."""

from dataclasses import dataclass

from trusviewer.domain.surface import Surface
from trusviewer.inference.frame_heatmap import FrameHeatmap
from trusviewer.inference.sweep_heatmap import SweepHeatmap
from trusviewer.session.loading.images import Outline
from trusviewer.session.prediction.heatmaps import MappedFrame, MappedSweep, MapReading
from trusviewer.session.prediction.results import Classified, ScoredFrame
from trusviewer.session.tasks import Task


@dataclass
class CaseResults:
    outline: Outline | None = None
    outline_first: bool = False
    """Whether the model's outline is newer than the one from a file."""
    outline_so_far: Outline | None = None
    """What the run under way has outlined of a cine. It is shown only while that run lasts."""
    outline_refusal: str = ""
    """Why the last run could not outline a frame. It says nothing of the frame's score."""
    scored: ScoredFrame | None = None
    score_is_old: bool = False
    """Whether something that the model was given has changed since it scored or mapped."""
    mapped: MappedFrame | None = None
    """A whole-frame model's map. While there is one, `scored` is read from it."""
    reading: MapReading | None = None
    reading_of: object = None
    """The state of the case for which `reading` was made."""
    mapped_sweep: MappedSweep | None = None
    suspicious_surface: Surface | None = None
    """Round the part of a sweep's gland where its map reaches the model's threshold."""
    surface_of: object = None
    """The state of the case for which that surface was last asked for."""
    sweep_refusal: str = ""
    """Why the last run could not map a sweep. It says nothing of the sweep's outline."""
    refusal: str = ""
    """Why the last run gave no result. Any result that is still here is older than that."""
    other_model: str = ""
    """While there is a refusal: the name of a model that could score the needle instead."""
    running: Task | None = None
    unasked: bool = False
    """Whether `running` was started by opening the case, and so gives way to all else."""
    outlining_tried: object = None
    """The grid and model of the last run. After a refusal or Esc, it is not run unasked again."""
    scoring: bool = False
    """Whether `running` may score the needle, so that moving the needle starts it again."""

    @property
    def heatmap(self) -> FrameHeatmap | SweepHeatmap | None:
        mapped = self.mapped or self.mapped_sweep
        return mapped.heatmap if mapped else None

    def take_score(self, made: Classified | None) -> None:
        """Put a classifier's result in place of any earlier one, of whichever kind."""
        self.scored = made if isinstance(made, ScoredFrame) else None
        self.mapped = made if isinstance(made, MappedFrame) else None
        self.mapped_sweep = made if isinstance(made, MappedSweep) else None
        self.reading = self.reading_of = self.suspicious_surface = self.surface_of = None
        self.score_is_old, self.sweep_refusal = False, ""
        if self.mapped and self.mapped.as_run:
            self.take_reading(self.mapped.as_run, None)

    def take_reading(self, reading: MapReading, state: object) -> None:
        assert self.mapped is not None
        score = reading.score
        self.reading, self.reading_of, self.refusal = reading, state, reading.why_no_score
        self.scored = ScoredFrame(score, "", self.mapped.thumbnail) if score else None
