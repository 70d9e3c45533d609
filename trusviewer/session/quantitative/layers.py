"""The layers of a quantitative map, and of the region in which its mean is read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from trusviewer.figures.contours import Polylines
from trusviewer.session.case import Case
from trusviewer.session.quantitative.shown_map import Region
from trusviewer.session.view.display import Display
from trusviewer.session.view.frame_map import FrameMap
from trusviewer.session.view.layers import Layer, LayerSource, Style
from trusviewer.session.view.planes import Canvas


@dataclass(frozen=True, eq=False)
class RegionLayer(Layer):
    region: Region

    def lines(self, canvas: Canvas) -> Polylines:
        return self.region.border(canvas.step)


@cache
def palette() -> NDArray[np.uint8]:
    """Blue to yellow, so that a measurement is not taken for a model's heatmap."""
    from matplotlib import colormaps

    return np.asarray(colormaps["viridis"](np.linspace(0, 1, 256), bytes=True))[:, :3]


def quantitative_layers(case: Case, display: Display) -> Iterator[Layer]:
    if shown := case.view.quantitative:
        yield FrameMap.of(
            "quantitative map",
            LayerSource.FILE,
            shown.map,
            display.opacity,
            palette=palette(),
            title="\n".join([shown.map.name, *shown.means]),
            panes_only=True,
        )
    if region := case.view.region:
        yield RegionLayer(
            "region", LayerSource.READER, Style(), region, panes_only=True, version=region
        )
