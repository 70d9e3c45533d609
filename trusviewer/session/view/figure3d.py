"""The report's 3D picture. It is drawn without OpenGL, so that a report needs no display."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.orientation import AWAY, TOWARD, UNKNOWN
from trusviewer.domain.shapes import Point
from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import BLACK, QUIET, WHITE, Figure, Label, Line, Picture
from trusviewer.render.scene_description import Body, Tube
from trusviewer.render.splat import splat, vertex_normals
from trusviewer.session.view import scene3d
from trusviewer.session.view.layers import Layer

_PIXELS_A_UNIT, _FILL, _OUTER_SHADE = 2, 0.8, 0.5
_LIGHT = np.array([-0.35, 0.5, 0.79])
"""The direction of the light: to the screen's right, up, and toward the viewer."""


def figure_3d(volume: Volume, layers: Sequence[Layer], size: Point) -> Figure | None:
    """The labels' surfaces and the needles, as the 3D pane first shows them. None without any.

    The gland is drawn as if it were clear: the lesions and the needles within it show through.
    """
    solids, rotation = scene3d.solids(volume, layers), scene3d.Camera().rotation
    bodies = [each for each in solids if isinstance(each, Body) and len(each.triangles)]
    tubes = [each for each in solids if isinstance(each, Tube)]
    if not (bodies or tubes):
        return None
    seen = np.vstack([*(b.vertices for b in bodies), *(t.ends for t in tubes)]) @ rotation.T
    middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
    scale = _FILL * float(np.min(np.divide(size, np.ptp(seen, axis=0)[:2].clip(10))))

    def placed(points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Across, down and toward the viewer, in the figure's units."""
        centred = (points @ rotation.T - middle) * (scale, -scale, scale)
        return np.asarray(np.add(centred, (size[0] / 2, size[1] / 2, 0)))

    width, height = (round(side * _PIXELS_A_UNIT) for side in size)
    picture = np.zeros((height, width, 3), np.uint8)
    for body in sorted(bodies, key=lambda b: (b.in_front, placed(b.vertices)[:, 2].mean())):
        facing = vertex_normals(body.vertices, body.triangles) @ rotation.T @ _LIGHT
        shade = (0.3 + 0.7 * facing.clip(0)) * (1 if body.in_front or not tubes else _OUTER_SHADE)
        vertices = placed(body.vertices) * _PIXELS_A_UNIT
        drawn = splat(vertices, body.triangles, shade[:, None] * body.colour, (width, height))
        picture = np.where(drawn.any(axis=2, keepdims=True), drawn, picture)
    figure = Figure(size, dark=True, items=[Picture(picture, (0, 0, *size))])
    for tube in sorted(tubes, key=lambda t: placed(t.ends)[:, 2].mean()):
        ends, thickness = placed(tube.ends)[:, :2], 1.4 * tube.radius * scale
        figure.add(Line(ends, BLACK, thickness + 1.2), Line(ends, tube.colour, thickness))
    _add_axes(figure, volume, rotation)
    figure.caption("3D", volume.simulated)
    return figure


def _add_axes(figure: Figure, volume: Volume, rotation: NDArray[np.float64]) -> None:
    origin, orientation = np.subtract(figure.size, 40), volume.orientation
    for place, (axis, _) in enumerate(orientation.arrangement()):
        if orientation.letters[axis] != UNKNOWN:
            way = rotation[:2, place] * (1, -1)
            for sign, letter in ((1, TOWARD[place]), (-1, AWAY[place]))[: 2 if place == 0 else 1]:
                x, y = (origin + 32 * sign * way).tolist()
                figure.add(Line([origin, origin + 22 * sign * way], QUIET))
                figure.add(Label((x, y), letter, WHITE))
