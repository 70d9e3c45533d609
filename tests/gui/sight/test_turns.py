"""Rotating and flipping a pane changes what is on the screen, and nothing that is measured."""

import math
import random
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF

from tests.gui.conftest import Button
from tests.gui.sweeps.fans import write_fan
from tests.gui.viewer.test_planes import GRID, corner_volume
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.writing import write
from trusviewer.session.settings import Settings
from trusviewer.session.view.scene3d import PLANES

pytestmark = pytest.mark.usefixtures("no_3d")
TOWARD = {"L": (1, 0, 0), "P": (0, 1, 0), "S": (0, 0, 1)}
TOWARD |= {away: np.negative(TOWARD[to]) for away, to in zip("RAI", "LPS", strict=True)}
MOVES = {
    "Shift+R": {"top": "left", "right": "top", "bottom": "right", "left": "bottom"},
    "Shift+H": {"top": "top", "right": "left", "bottom": "bottom", "left": "right"},
    "Shift+V": {"top": "bottom", "right": "right", "bottom": "top", "left": "left"},
}
"""For each key, and each edge of a pane: the edge whose content comes there."""


def shade(pane, at):
    picture = pane.grab().toImage()
    return picture.pixelColor((at * picture.devicePixelRatio()).toPoint())


def middle(pane):
    return QPointF(pane.width() / 2, pane.height() / 2)


@pytest.mark.parametrize("seed", range(3))
def test_clicks_brush_letters_and_rulers_hold_under_every_turn(user, tmp_path, seed):
    """The truth is worked out from the letters on the screen and the file's header alone."""
    chance = random.Random(seed)
    order = chance.choice(list(permutations(np.eye(3))))
    axes = tuple(tuple(chance.choice((-1, 1)) * axis) for axis in order)
    write(tmp_path / "v.nrrd", volume := corner_volume(axes))
    case, grid = user.open(tmp_path / "v.nrrd"), volume.grid
    if seed % 2:
        user.menu("scanner_sagittal")
    bright = np.argwhere(volume.voxels_zyx == 200).mean(axis=0)[::-1]
    centre_lps = grid.point_lps((np.array(grid.size_xyz) - 1) / 2)
    half_voxel = np.abs(np.array(grid.axes_lps).T @ grid.step_xyz) / 2 + 1e-6
    user.session.display.brush_size = 3
    pane, seen = user.window.volume_view.panes[seed], set()
    while len(seen) < 8:
        case.move_crosshair(tuple(bright))
        pane.setFocus()
        before = pane.letters()
        user.press(keys := chance.choice(list(MOVES)))
        letters = pane.letters()
        assert letters == {edge: before[source] for edge, source in MOVES[keys].items()}
        if (arrangement := tuple(letters.values())) in seen:
            continue
        seen.add(arrangement)
        right, down = np.array(TOWARD[letters["right"]]), np.array(TOWARD[letters["bottom"]])
        in_plane, pixels_a_mm = (right + down) != 0, 1 / pane.units_per_pixel

        def at(x_mm, y_mm, scale=pixels_a_mm):
            return middle(pane) + QPointF(x_mm, y_mm) * scale

        for x, y in ((-2, -2), (-2, 2), (2, -2), (2, 2)):
            in_bright_corner = (x * right + y * down)[in_plane].min() > 0
            assert (shade(pane, at(x, y)).red() > 128) == in_bright_corner

        x, y = chance.uniform(-7, 7), chance.uniform(-7, 7)
        wanted = centre_lps + x * right + y * down
        user.press("V")
        user.click(pane, at(x, y))
        off = np.abs(grid.point_lps(case.view.crosshair_xyz) - wanted)
        assert (off <= half_voxel)[in_plane].all()

        user.press("B")
        user.click(pane, at(x, y))
        painted = grid.point_lps(np.argwhere(case.drawn.mask.inside_zyx)[:, ::-1])
        assert np.linalg.norm((painted - wanted)[:, in_plane], axis=1).max() <= 1.5 + 1e-6
        user.press("Ctrl+Z")

        user.press("M")
        user.drag(pane, at(x, y), at(x + 3, y - 4))
        (ruler,) = pane.rulers()
        ends = grid.point_lps(ruler.ends_xyz)
        assert ruler.text.endswith("5.0 mm")
        assert ends[0][in_plane] == pytest.approx(wanted[in_plane])
        assert ends[1] - ends[0] == pytest.approx(3 * right - 4 * down)
        user.press("Ctrl+Z")
        user.press("V")


def test_sagittal_is_as_on_a_scanner_until_that_is_turned_off(user, tmp_path):
    write(tmp_path / "v.nrrd", corner_volume(GRID.axes_lps))
    case = user.open(tmp_path / "v.nrrd")
    sagittal = user.window.volume_view.panes[1]
    assert sagittal.letters() == {"left": "S", "right": "I", "top": "A", "bottom": "P"}
    # An axial slice is then an upright line, in the axial pane's colour.
    x = sagittal.to_screen(sagittal.canvas.point(case.view.crosshair_xyz)).x()
    line = [shade(sagittal, QPointF(x + step, 60)) for step in (-1, 0, 1)]
    assert max(each.red() - each.blue() for each in line) > (PLANES[0][0] - PLANES[0][2]) / 3
    user.menu("scanner_sagittal")
    assert sagittal.letters() == {"left": "A", "right": "P", "top": "S", "bottom": "I"}
    assert not Settings.load().scanner_sagittal


def test_a_planes_buttons_turn_it_alone_and_the_next_case_is_upright(user, tmp_path):
    for name, step in (("a", 1.0), ("b", 1.1)):
        volume = corner_volume(GRID.axes_lps)
        grid = replace(volume.grid, step_xyz=(step, 1, 2))
        write(tmp_path / f"{name}.nrrd", replace(volume, grid=grid))
    user.open(tmp_path / "a.nrrd", tmp_path / "b.nrrd")
    view = user.window.volume_view

    def lefts():
        return "".join(pane.letters()["left"] for pane in view.panes)

    user.click(view.holders[2].buttons["flip_across"])
    user.click(view.holders[0].buttons["rotate"])
    assert (lefts(), view.panes[2].users_turn.in_words) == ("PSL", "Flipped left to right")
    for keys, expected in (("PgDown", "RSR"), ("PgUp", "PSL"), ("R", "RSR")):
        user.press(keys)
        user.wait()
        assert lefts() == expected


def test_a_turned_frame_keeps_its_millimetres_and_ends_a_stroke(user, tmp_path):
    pixels = np.full((1, 60, 200), 40, np.uint8)
    pixels[0, :30, :100] = 200
    write(tmp_path / "f.nrrd", Frame(pixels, (0.2, 0.5), SpacingSource.HEADER))
    case, pane = user.open(tmp_path / "f.nrrd"), user.window.frame_view.panes[0]
    user.click(user.window.toolbar.buttons["rotate"])
    bright = [shade(pane, middle(pane) + QPointF(x, -50)).red() > 128 for x in (-50, 50)]
    assert bright == [False, True]
    user.press("M")
    user.drag(pane, middle(pane), middle(pane) + QPointF(0, 10 / pane.units_per_pixel))
    (ruler,) = pane.rulers()
    assert (ruler.text[-7:], math.dist(*ruler.ends_xyz)) == ("10.0 mm", pytest.approx(50))

    user.press("B")
    corner, left = pane.to_screen((5, 5)), Button.LeftButton
    user.mouse(pane, QEvent.Type.MouseButtonPress, corner, left, left)
    user.press("Shift+H")
    edits = case.annotations.history
    user.mouse(pane, QEvent.Type.MouseMove, corner + QPointF(9, 9), held=left)
    user.mouse(pane, QEvent.Type.MouseButtonRelease, corner + QPointF(9, 9), left)
    assert (case.annotations.history is edits, edits.position) == (True, 2)


def test_a_sweeps_frame_and_an_rf_frame_keep_their_edges_named(user, tmp_path, rf_path):
    user.open(write_fan(tmp_path / "fan"))
    native = user.window.volume_view.native
    before = native.pane.edge_ends()
    user.click(native.buttons["rotate"])
    assert native.pane.edge_ends() == {"top": before["left"], "bottom": before["right"]}
    start = middle(native.pane)
    user.press("M")
    user.drag(native.pane, start, start + QPointF(6, 8) / native.pane.units_per_pixel)
    assert native.pane.rulers()[0].text.endswith("10.0 mm")

    user.open(rf_path)
    pane = user.window.frame_view.panes[0]
    user.press("Shift+R")
    assert pane.probe_edge == "right"
    assert pane.to_screen((5, 0)).x() > pane.to_screen((5, 20)).x()
