"""Display settings that hold for every case."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from psygnal import SignalGroupDescriptor

from trusviewer.rf.bmode import DYNAMIC_RANGE_DB


class Heatmap(StrEnum):
    BOTH = "Cancer and benign"
    CANCER = "Cancer"
    BENIGN = "Benign"
    NONE = "None"


@dataclass
class Display:
    events: ClassVar[SignalGroupDescriptor] = SignalGroupDescriptor()

    overlays: bool = True
    heatmap: Heatmap = Heatmap.BOTH
    opacity: float = 0.6
    roi_grid: bool = True
    dynamic_range_db: float = DYNAMIC_RANGE_DB
    white_db: float = 0.0
    probe_at_top: bool = True
    slices_in_3d: bool = True
    ruler: bool = False
    playing: bool = False
