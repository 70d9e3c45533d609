"""Display settings that hold for every case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar

from psygnal import SignalGroupDescriptor

from trusviewer.domain.label import Rgb
from trusviewer.rf.bmode import DYNAMIC_RANGE_DB
from trusviewer.rf.qus.parameters import Parameter
from trusviewer.study.markup import NEEDLE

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


class Layout(StrEnum):
    """How a volume's panes share the window."""

    ALL = "All panes"
    LARGE = "One large pane over three"
    BIPLANE = "Axial over sagittal"
    AXIAL = "Axial alone"
    SAGITTAL = "Sagittal alone"
    CORONAL = "Coronal alone"
    STAGE = "3D alone"


DRAWING_TOOLS = (Tool.BORDER, Tool.BRUSH, Tool.ERASER, Tool.POLYGON)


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
    scanner_sagittal: bool = True
    """Whether the sagittal plane has the probe below and the base on the left."""
    layout: Layout = Layout.ALL
    slices_in_3d: bool = True
    tool: Tool = Tool.VIEW
    layer: str = NEEDLE
    """What the brush and the polygon draw on a frame, unless a label is chosen."""
    brush_size: float = 4.0
    """The brush's diameter in mm, or in tens of pixels on an uncalibrated image."""
    sphere: bool = False
    """Whether the brush and the eraser are balls in a volume, and not discs in one plane."""
    playing: bool = False
    other_outline: bool = True
    uncertainty: bool = False
    by_model: bool = False
    """Whether tracks are coloured by model score, and not by pathology."""
    layer_colours: Mapping[str, Rgb] = field(default_factory=dict)
    """The colours chosen in the layer list, by layer. A label's is stored with it instead."""
    layer_opacities: Mapping[str, float] = field(default_factory=dict)
    """The opacities chosen in the layer list, of outlines' fills and of the uncertainty."""
    plain_names: bool = False
    """Whether labels and rulers are named as in a de-identified export."""

    @property
    def rf_levels(self) -> tuple[float, float]:
        """The decibels that are black and white in the B-mode of RF."""
        return self.white_db - self.dynamic_range_db, self.white_db

    def scale_brush(self, factor: float) -> None:
        self.brush_size = min(max(self.brush_size * factor, BRUSH_LIMITS[0]), BRUSH_LIMITS[1])
