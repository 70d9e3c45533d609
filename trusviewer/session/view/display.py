"""Display settings that hold for every case."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from psygnal import SignalGroupDescriptor

from trusviewer.rf.bmode import DYNAMIC_RANGE_DB
from trusviewer.rf.qus.parameters import Parameter
from trusviewer.study.markup import GLAND, NEEDLE

BRUSH_LIMITS = (0.2, 40.0)


class Heatmap(StrEnum):
    BOTH = "Cancer and benign"
    CANCER = "Cancer"
    BENIGN = "Benign"
    NONE = "None"


class Tool(StrEnum):
    """What the left button does."""

    VIEW = "View"
    NEEDLE = "Needle"
    BORDER = "Border"
    BRUSH = "Brush"
    ERASER = "Eraser"
    POLYGON = "Polygon"
    RULER = "Ruler"
    REGION = "Region"
    CALIPERS = "Calipers"


@dataclass
class Display:
    events: ClassVar[SignalGroupDescriptor] = SignalGroupDescriptor()

    overlays: bool = True
    heatmap: Heatmap = Heatmap.BOTH
    relevancy: bool = False
    """Whether a TRUSformer's maps show its relevancy, and not its ROI probabilities."""
    parameter: Parameter | None = None
    """The quantitative map that RF frames show, in place of a model's map."""
    opacity: float = 0.6
    roi_grid: bool = True
    dynamic_range_db: float = DYNAMIC_RANGE_DB
    white_db: float = 0.0
    probe_at_top: bool = True
    slices_in_3d: bool = True
    tool: Tool = Tool.VIEW
    layer: str = NEEDLE
    """What the brush and the polygon draw on a frame. In a volume it is always the gland."""
    brush_size: float = 4.0
    """The brush's diameter in mm, or in tens of pixels on an uncalibrated image."""
    sphere: bool = False
    """Whether the brush and the eraser are balls in a volume, and not discs in one plane."""
    playing: bool = False
    other_outline: bool = True
    uncertainty: bool = False
    by_model: bool = False
    """Whether tracks are coloured by model score, and not by pathology."""

    def scale_brush(self, factor: float) -> None:
        self.brush_size = min(max(self.brush_size * factor, BRUSH_LIMITS[0]), BRUSH_LIMITS[1])

    def swap_layer(self) -> None:
        self.layer = GLAND if self.layer == NEEDLE else NEEDLE
