"""Another reader's work on the image on show."""

from dataclasses import dataclass

from trusviewer.domain.findings import Findings
from trusviewer.domain.history import Annotations
from trusviewer.domain.statements import Topic, Value
from trusviewer.formats.sources import Source
from trusviewer.render.scene_description import Colour
from trusviewer.study.readings import Reading

COLOURS = ((255, 120, 220), (90, 230, 120), (160, 140, 255), (255, 90, 70), (255, 255, 255))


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
    cores: dict[tuple[str, Topic], Value]
    """All that they have entered of the cores that they drew."""
    mask_file: Source | None
    """The one that they loaded. Their reading may name and score its labels."""
    findings: Findings
    """Of the cores that they drew."""

    @property
    def counts(self) -> bool:
        return not (self.stored and self.stored.replaced)
