"""The layer that shows a map of values over a frame, such as a heatmap or Nakagami m."""

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.value_map import ValueMap
from trusviewer.figures.figure import Picture
from trusviewer.report import colours
from trusviewer.session.view.layers import ColourScale, LayerSource, MapLayer, Style
from trusviewer.session.view.planes import Canvas

_PICTURE_SIDE = 256
"""Cells are repeated up to about this many pixels, so that smooth scaling keeps their edges."""


@dataclass(frozen=True, eq=False)
class FrameMap(MapLayer):
    """A `ValueMap` in colours, with a colour bar in its units. Blank cells are clear."""

    map: ValueMap

    @classmethod
    def of(
        cls,
        key: str,
        source: LayerSource,
        values: ValueMap,
        opacity: float,
        *,
        frames: Container[int] | None = None,
        palette: NDArray[np.uint8] | None = None,
        title: str | None = None,
        visible: bool = True,
        panes_only: bool = False,
    ) -> Self:
        """`palette` is rows of RGB or RGBA from low to high; the default is the heatmaps'.

        Panes redraw the layer only when `values` is another object, so keep that object.
        """
        low, high = values.limits
        scale = ColourScale(
            values.label,
            colours.heat_colours() if palette is None else palette,
            f"{low:.3g}",
            f"{high:.3g}",
            middle=f"{(low + high) / 2:.3g}",
        )
        return cls(
            key,
            source,
            Style(opacity=opacity),
            values.name if title is None else title,
            scale,
            values,
            frames=frames,
            visible=visible,
            panes_only=panes_only,
            version=values,
        )

    def picture(self, canvas: Canvas) -> Picture:
        values, palette, (low, high) = self.map.values, self.scale.colours, self.map.limits
        share = np.nan_to_num((values - low) / (high - low)).clip(0, 1)
        cells = np.full((*values.shape, 4), 255, np.uint8)
        cells[..., : palette.shape[1]] = palette[np.rint(share * (len(palette) - 1)).astype(int)]
        cells[np.isnan(values)] = 0
        down, across = (max(_PICTURE_SIDE // count, 1) for count in values.shape)
        (left, top, width, height), (x, z) = self.map.box, canvas.step
        return Picture(
            cells.repeat(down, 0).repeat(across, 1), (left * x, top * z, width * x, height * z)
        )

    def describe(self, row: int, column: int) -> str:
        """The value under one of the frame's pixels, in words. Empty where the map is blank."""
        value = self.map.at(row, column)
        return "" if math.isnan(value) else f"{self.map.name} {self.map.text(value)}"
