"""Another reader's work on the image on show."""

from dataclasses import dataclass

from trusviewer.domain.history import Annotations
from trusviewer.render.scene_description import Colour
from trusviewer.study.readings import Reading

COLOURS = ((255, 120, 220), (255, 170, 40), (150, 160, 255), (170, 255, 90), (255, 255, 255))


@dataclass(frozen=True, eq=False)
class OtherReading:
    reader: str
    colour: Colour
    stored: Reading | None
    """None for a reader who has only given scores."""
    annotations: Annotations
    """Nothing edits these, so any thread may read them."""
    scores: dict[str, int]
    """Their PRI-MUS score of each core that the case shows, by the core's key."""
    signed: bool

    @property
    def counts(self) -> bool:
        return not (self.stored and self.stored.replaced)
