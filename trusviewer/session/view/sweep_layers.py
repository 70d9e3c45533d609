"""The layers that show how a sweep lies in the planes that were rebuilt from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.sweep import Floats, SweepGeometry
from trusviewer.figures.contours import Polylines, borders
from trusviewer.figures.figure import BLACK, QUIET, WHITE, Picture
from trusviewer.session.angled_frames import AngledFrame
from trusviewer.session.view.layers import Layer, LayerSource, MapLayer, Style
from trusviewer.session.view.planes import Canvas
from trusviewer.session.view.sweep_canvas import SweepCanvas, section_of

FRAME_COLOUR = WHITE


@dataclass(frozen=True, eq=False)
class UnsweptLayer(Layer):
    """Blanks what a sweep did not cover, whatever the window and level, and marks its edge."""

    geometry: SweepGeometry

    def _covered(self, canvas: Canvas) -> NDArray[np.bool_]:
        covered = section_of(self.geometry).covered[..., None]
        return canvas.cut(np.broadcast_to(covered, self.geometry.grid.shape_zyx))

    def lines(self, canvas: Canvas) -> Polylines:
        return borders(self._covered(canvas), canvas.step)

    def picture(self, canvas: Canvas) -> Picture:
        pixels = np.full((*canvas.shape, 4), (*BLACK, 255), np.uint8)
        pixels[self._covered(canvas), 3] = 0
        return Picture(pixels, (0, 0, *canvas.extent))


@dataclass(frozen=True, eq=False)
class NativeFrameLayer(Layer):
    """The line along which the native frame on show crosses a rebuilt plane."""

    frame: SweepCanvas

    def lines(self, canvas: Canvas) -> Polylines:
        corners = self.frame.corners_xyz
        beyond = corners[:, canvas.plane.normal] - canvas.index
        crossings = []
        for start, end in ((0, 1), (1, 2), (2, 3), (3, 0)):
            if (beyond[start] < 0) != (beyond[end] < 0):
                share = beyond[start] / (beyond[start] - beyond[end])
                crossing = corners[start] + share * (corners[end] - corners[start])
                crossings.append(canvas.point(crossing))
        return [np.array(crossings)] if crossings else []


def around(frame: SweepCanvas, overlays: bool) -> list[Layer]:
    """The layers that a rebuilt plane draws under a case's own."""
    geometry, source = frame.geometry, LayerSource.FILE
    edge, line = Style(QUIET, 0.5), Style(FRAME_COLOUR, 1.0, opacity=0.85)
    return [
        UnsweptLayer("unswept", source, edge, geometry, version=geometry),
        NativeFrameLayer("native frame", source, line, frame, visible=overlays, version=frame),
    ]


@dataclass(frozen=True, eq=False)
class PlacedMap(Layer):
    """The map of a biopsy frame, which the 3D view shows where that frame stands in the sweep."""

    map: MapLayer
    canvas: Canvas
    """The frame's own."""
    frame: AngledFrame
    geometry: SweepGeometry

    def standing(self) -> tuple[NDArray[np.uint8], Floats] | None:
        """Its colours, and as voxel indices its top left, top right and bottom left corners."""
        if (picture := self.map.picture(self.canvas)) is None:
            return None
        left, top, width, height = picture.box
        corners = [(left, top), (left + width, top), (left, top + height)]
        faded = picture.faded(self.style.opacity)
        return faded.pixels, self.frame.indices_xyz(self.geometry, corners)
