"""Pictures of an outline against its truth: a slice, and the surface coloured by distance."""

import numpy as np

from trusviewer.domain.orientation import TOWARD, UNKNOWN
from trusviewer.domain.shapes import Point
from trusviewer.evaluation.glands.cohort import GlandSubject
from trusviewer.figures.contours import borders
from trusviewer.figures.figure import QUIET, WARNING, WHITE, Figure, Label, Line, Picture, grey
from trusviewer.render.splat import splat
from trusviewer.report import colours
from trusviewer.session.analysis.boards import Board
from trusviewer.session.analysis.gland_scene import GlandScene, distance_colours
from trusviewer.session.view.planes import Plane
from trusviewer.session.view.scene3d import Camera


def slice_figure(
    scene: GlandScene, which: int, plane: Plane, index: int, size: Point, letters: bool = True
) -> Figure:
    subject, figure = scene.subject, Figure(size, dark=True)
    assert subject.grid is not None
    ways = tuple(
        slice(None, None, -1 if flip else 1) for flip in (plane.flip_down, plane.flip_across)
    )
    window = scene.box_zyx[2 - plane.down], scene.box_zyx[2 - plane.across]
    truth, predicted = (
        plane.cut(each, index)[window][ways] for each in (scene.truth, scene.predicted[which])
    )
    step = subject.grid.step_xyz[plane.across], subject.grid.step_xyz[plane.down]
    extent = np.multiply(step, truth.shape[::-1])
    scale = float(min(size / extent))
    corner = (size - extent * scale) / 2
    if scene.voxels_zyx is not None:
        picture = grey(plane.cut(scene.voxels_zyx, index)[window][ways], *scene.levels)
        left, top, width, height = np.r_[corner, extent * scale].tolist()
        figure.add(Picture(picture, (left, top, width, height)))
    styles = (truth, "Truth", colours.GLAND, False), (predicted, "Prediction", colours.NEEDLE, True)
    for n, (inside, name, colour, dashed) in enumerate(styles):
        figure.add(
            *(Line(corner + line * scale, colour, 1.5, dashed) for line in borders(inside, step))
        )
        figure.add(Line([(6, 29 + 15 * n), (22, 29 + 15 * n)], colour, 1.5, dashed))
        figure.add(Label((27, 29 + 15 * n), name, colour, 10, 0, plate=True))
    if letters:
        figure.letters(*(subject.orientation.letter(*end) for end in plane.edge_ends().values()))
    if subject.grid.spacing_mm:
        figure.add_scale_bar(scale)
    return figure


def surface_figure(
    scene: GlandScene, which: int, camera: Camera, size: Point, fine: float = 1
) -> Figure:
    """Draw one model's surface, at a scale that all models share. `fine` is pixels per unit."""
    figure, shell = Figure(size, dark=True), scene.shells[which]
    if shell is None:
        figure.add(Label((size[0] / 2, size[1] / 2), "No surface to draw", QUIET))
        return figure
    every = np.vstack([each.vertices for each in scene.shells if each])
    middle = (every.min(axis=0) + every.max(axis=0)) / 2
    scale = 0.46 * min(size[0] - 30, size[1]) / np.linalg.norm(every - middle, axis=1).max()
    seen = (shell.vertices - middle) @ camera.rotation.T * (scale * fine) * (1, -1, 1)
    tints = np.full((len(seen), 3), 170.0)
    if shell.distances_mm is not None:
        tints = distance_colours()[
            np.rint(127 * (1 + shell.distances_mm / scene.limit_mm)).astype(int)
        ]
    facing = shell.normals @ camera.rotation[2]
    light = 0.55 + 0.45 * facing.clip(0, 1)
    in_front = shell.triangles[(facing > -0.1)[shell.triangles].any(axis=1)]
    pixels = round(size[0] * fine), round(size[1] * fine)
    centre = (size[0] - 30) * fine / 2, pixels[1] / 2, 0
    figure.add(
        Picture(splat(seen + centre, in_front, tints * light[:, None], pixels), (0, 0, *size))
    )
    if shell.distances_mm is not None:
        limit = scene.limit_mm
        figure.add_colour_bar(
            distance_colours(), [f"-{limit} mm, inside", "0", f"+{limit} mm, outside"], left=False
        )
    else:
        why = (
            "No prediction: this is the truth"
            if scene.subject.answers[which].failure
            else "Uncalibrated"
        )
        figure.add(Label((6, 29), why, WARNING, anchor=0, plate=True))
    _compass(figure, scene.subject, camera)
    return figure


def _compass(figure: Figure, subject: GlandSubject, camera: Camera) -> None:
    origin, orientation = np.array([34, figure.size[1] - 32]), subject.orientation
    for place, (axis, _) in enumerate(orientation.arrangement()):
        way = camera.rotation[:2, place] * (1, -1)
        if orientation.letters[axis] != UNKNOWN and abs(way).sum() > 0.2:
            x, y = (origin + 26 * way).tolist()
            figure.add(
                Line([origin, origin + 17 * way], QUIET),
                Label((x, y), TOWARD[place], WHITE),
            )


def case_board(
    scene: GlandScene, plane: Plane, index: int, size: Point, surfaces: list[Figure]
) -> Board:
    """Lay out a column for each model: its outline on one slice, above its surface."""
    board, count = Board(size, dark=True), len(scene.predicted)
    board.explanation = "One slice, above the predicted surface and its distance to the true one."
    each = panel_size(size, count)
    for n, surface in enumerate(surfaces):
        letter = f"{'AB'[n]}: " if count > 1 else ""
        cut, solid = (
            slice_figure(scene, n, plane, index, each),
            Figure(each, True, [*surface.items]),
        )
        cut.caption(f"{letter}Slice {index + 1}", scene.subject.simulated)
        solid.caption(f"{letter}Distance to the truth", False)
        board.place(cut, n * (each[0] + 2), 0)
        board.place(solid, n * (each[0] + 2), each[1] + 2)
    return board


def frame_board(scene: GlandScene, width: float) -> Board:
    """One frame, with its true outline and a model's. A second model's stands below."""
    grid, count = scene.subject.grid, len(scene.predicted)
    assert grid is not None
    plane = Plane("", 2, 0, 1, False, False)
    across, down = np.multiply(grid.size_xyz, grid.step_xyz)[:2].tolist()
    size = width, min(width * down / across, width)
    board = Board((width, count * (size[1] + 2) - 2), dark=True)
    board.explanation = "One frame, with the true outline and the predicted one."
    for n in range(count):
        figure = slice_figure(scene, n, plane, 0, size, letters=False)
        figure.caption(f"Model {'AB'[n]}" if count > 1 else "Frame", scene.subject.simulated)
        board.place(figure, 0, n * (size[1] + 2))
    return board


def panel_size(size: Point, models: int) -> Point:
    return (size[0] + 2) / models - 2, size[1] / 2 - 1
