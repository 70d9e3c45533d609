"""What the models have said of one case."""

from dataclasses import dataclass

from trusviewer.session.loading.images import Outline
from trusviewer.session.prediction.results import ScoredFrame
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
    """Whether the needle or the pixel size has changed since the frame was scored."""
    refusal: str = ""
    """Why the last run gave no result. Any result that is still here is older than that."""
    other_model: str = ""
    """While there is a refusal: the name of a model that could score the needle instead."""
    running: Task | None = None
    scoring: bool = False
    """Whether `running` may score the needle, so that moving the needle starts it again."""
