"""The layers of a whole-frame model's heatmap: on a frame, and through a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.figures.figure import Picture
from trusviewer.report import colours
from trusviewer.session.case import Case
from trusviewer.session.prediction.heatmaps import MappedSweep
from trusviewer.session.view.display import Display, Heatmap
from trusviewer.session.view.frame_map import FrameMap
from trusviewer.session.view.layers import ColourScale, LabelLayer, LayerSource, MapLayer, Style
from trusviewer.session.view.planes import Canvas
from trusviewer.session.view.sweep_canvas import SweepCanvas, section_of

_NAME = "Cancer probability"
_CLEAR_AT_ZERO = 0.3
"""The opacity of probability 0, as a share of that of 1. The map covers all the anatomy."""


def _palette() -> NDArray[np.uint8]:
    alpha = np.interp(np.arange(256), (0, 128), (255 * _CLEAR_AT_ZERO, 255))
    return np.c_[colours.heat_colours(), alpha.astype(np.uint8)]


@dataclass(frozen=True, eq=False)
class SweepMap(MapLayer):
    """A sweep's heatmap in its rebuilt planes and on its native frames."""

    mapped: MappedSweep
    gland_zyx: NDArray[np.bool_] | None
    """The map is drawn only within this outline, if there is one."""

    def picture(self, canvas: Canvas) -> Picture:
        levels, geometry = self.mapped.levels_zyx, self.mapped.geometry
        if isinstance(canvas, SweepCanvas):
            shown, drawn = np.rint(canvas.sample(levels)).astype(int), np.ones(canvas.shape, bool)
        else:
            shown = canvas.plane.cut(levels, canvas.index)
            covered = section_of(geometry).covered[..., None]
            drawn = canvas.cut(np.broadcast_to(covered, levels.shape))
        if self.gland_zyx is not None:
            drawn = drawn & canvas.cut(self.gland_zyx)
        pixels = self.scale.colours[shown]
        pixels[~drawn, 3] = 0
        return Picture(pixels, (0, 0, *canvas.extent))


def heatmaps(case: Case, display: Display) -> Iterator[MapLayer]:
    visible, model = display.heatmap is not Heatmap.NONE, LayerSource.MODEL
    results = case.results
    if case.shows_heatmap and results.mapped and results.reading:
        yield FrameMap.of(
            "heatmap",
            model,
            results.reading.shown,
            display.opacity,
            frames=[results.mapped.heatmap.time_index],
            palette=_palette(),
            visible=visible,
        )
    if case.shows_heatmap and results.mapped_sweep:
        yield SweepMap(
            "heatmap",
            model,
            Style(opacity=display.opacity),
            _NAME,
            ColourScale(_NAME, _palette(), "0", "1", middle="0.5"),
            results.mapped_sweep,
            case.outline.mask.inside_zyx if case.outline else None,
            visible=visible,
            panes_only=True,
            version=(results.mapped_sweep, case.state),
        )


def suspicious_region(case: Case, display: Display) -> Iterator[LabelLayer]:
    """For the 3D view: the part of a sweep's gland where the map reaches its model's threshold."""
    mapped, surface = case.results.mapped_sweep, case.results.suspicious_surface
    if mapped and surface and case.shows_heatmap and display.heatmap is not Heatmap.NONE:
        yield LabelLayer(
            "suspicious region",
            LayerSource.MODEL,
            Style(colours.ABOVE.colour),
            f"{_NAME} {mapped.heatmap.card.threshold:g} or more",
            None,
            surface,
            inner=True,
            version=surface,
        )
