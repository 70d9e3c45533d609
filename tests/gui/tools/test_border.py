import numpy as np
import pytest
from PySide6.QtCore import QEvent

from tests.gui.conftest import Button
from tests.gui.drawn import path_of
from tests.phantoms import noise_volume
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.volume import Mask
from trusviewer.formats.writing import write
from trusviewer.session.editing import border

GRID = Grid((120, 70, 48), (0.5, 1.0, 1.25), (3, 4, 5), ((0, -1, 0), (0, 0, 1), (-1, 0, 0)))
MIDDLE = np.array([60, 35, 24])
RADIUS_MM = np.linalg.norm((np.indices(GRID.size_xyz).T - MIDDLE) * GRID.step_xyz, axis=3)
BALL = RADIUS_MM < 20

pytestmark = pytest.mark.usefixtures("no_3d")


def opened(user, folder, inside=BALL):
    write(folder / "v.nrrd", noise_volume(GRID))
    if inside is not None:
        write(folder / "v_mask.nrrd", Mask(inside, GRID))
    user.open(folder).move_crosshair(tuple(MIDDLE))
    return {pane.plane.normal: pane for pane in user.window.volume_view.panes}


def at(pane, *offset_mm):
    return pane.canvas.point(MIDDLE + np.divide(offset_mm, GRID.step_xyz))


def gland(user):
    return user.case.outline.mask.inside_zyx


def right_edge_mm(user, z=24):
    return (np.flatnonzero(gland(user)[z, 35])[-1] + 0.5 - 60) * 0.5


def test_clicks_hold_through_the_brush_undo_and_reopening(user, new_user, tmp_path):
    panes = opened(user, tmp_path)
    user.press("Shift+B")
    user.click_at(panes[2], at(panes[2], 24, 0, 0))
    assert right_edge_mm(user) == pytest.approx(24, abs=0.5)
    assert right_edge_mm(user, 27) > 21.5
    assert np.array_equal(gland(user)[..., :60], BALL[..., :60])
    user.press("B")
    user.click_at(panes[2], at(panes[2], -21, 0, 0))
    painted = gland(user).copy()
    assert user.window.close()

    user = new_user()
    panes = opened(user, tmp_path)
    user.press("Shift+B")
    user.click_at(panes[1], at(panes[1], 14, 0, 8))
    assert right_edge_mm(user) == pytest.approx(24, abs=0.5)
    assert gland(user).sum() < painted.sum()
    assert np.array_equal(gland(user)[..., :40], painted[..., :40])
    user.press("Ctrl+Z")
    assert (np.array_equal(gland(user), painted), len(border.points(user.case))) == (True, 1)
    user.press("E")
    user.click_at(panes[2], at(panes[2], 24, 0, 0))
    user.press("Ctrl+Shift+B")
    user.click_at(panes[2], at(panes[2], 24, 0, 0))
    assert border.points(user.case) == []


def test_every_plane_follows_a_drag_which_is_one_small_edit(user, tmp_path):
    panes, left = opened(user, tmp_path), Button.LeftButton
    pane, width = panes[2], path_of(panes[1], "gland").boundingRect()
    user.press("Shift+B")
    user.mouse(pane, QEvent.Type.MouseButtonPress, pane.to_screen(at(pane, 20, 0, 0)), left, left)
    for mm in (23, 29, 25):
        user.mouse(pane, QEvent.Type.MouseMove, pane.to_screen(at(pane, mm, 0, 0)), held=left)
        now = path_of(panes[1], "gland").boundingRect()
        grown = now.width() + now.height() - width.width() - width.height()
        assert grown == pytest.approx(mm - 20, abs=1)
    user.mouse(pane, QEvent.Type.MouseButtonRelease, pane.to_screen(at(pane, 25, 0, 0)), left)
    (edit,) = user.case.annotations.history.edits
    assert len(edit.patches) == 2  # The copy of the file's outline, and the move.
    user.stroke(pane, at(pane, 25, 0, 0), at(pane, 22, 5, 0))
    assert len(border.points(user.case)) == 1


def test_clicks_make_an_outline_where_there_is_none(user, tmp_path):
    panes = opened(user, tmp_path, None)
    user.press("Shift+B")
    user.click_at(panes[2], *(at(panes[2], x, y, 0) for x, y in ((20, 0), (-20, 0), (0, 20))))
    assert user.case.outline is None
    user.click_at(panes[2], at(panes[2], 0, -20, 0))
    assert (gland(user) != BALL).sum() < 0.04 * BALL.sum()
    user.click_at(panes[0], at(panes[0], 0, 0, 15), at(panes[0], 0, 0, -15))
    assert gland(user).sum() == pytest.approx(0.75 * BALL.sum(), rel=0.04)
    for _ in range(3):
        user.press("Ctrl+Z")
    assert (user.case.outline, len(border.points(user.case))) == (None, 3)


def test_clicks_outline_the_gland_on_a_frame(user, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (1, 300, 400), np.uint8)
    write(tmp_path / "f.nrrd", Frame(pixels, (0.1, 0.1), SpacingSource.HEADER))
    user.open(tmp_path / "f.nrrd")
    pane = user.window.frame_view.panes[0]
    user.press("Shift+B")
    user.click_at(pane, (10, 15), (30, 15), (20, 5))
    assert gland(user).sum() == pytest.approx(np.pi * 100**2, rel=0.1)
    user.click_at(pane, (20, 22))
    assert np.flatnonzero(gland(user)[0, :, 200])[[0, -1]] == pytest.approx([50, 219], abs=2)
    assert user.case.needle is None


def test_a_spherical_brush_paints_and_erases_millimetres_through_the_slices(user, tmp_path):
    pane = opened(user, tmp_path, None)[0]
    user.press("B")
    user.click(user.window.tools.sphere)
    user.window.tools.size_box.setValue(20.4)
    user.click_at(pane, at(pane, 0, 0, 0))
    assert np.array_equal(gland(user), RADIUS_MM < 10.2)
    user.press("E")
    user.window.tools.size_box.setValue(8.2)
    user.click_at(pane, at(pane, 0, 0, 0))
    assert np.array_equal(gland(user), (RADIUS_MM < 10.2) & (RADIUS_MM > 4.1))


def test_a_correction_of_two_slices_is_carried_to_those_between(user, tmp_path):
    pane = opened(user, tmp_path)[2]
    user.move(pane, pane.rect().center())
    user.press("B")
    user.window.tools.size_box.setValue(8)

    def widen(z):
        user.case.move_crosshair((60, 35, z))
        edge = right_edge_mm(user, z)
        user.stroke(pane, at(pane, edge - 1, -4, 0), at(pane, edge - 1, 4, 0))

    before = [right_edge_mm(user, z) for z in range(15, 36)]
    for slices in ((19, 25), (31,)):
        for z in slices:
            widen(z)
        user.press("I")
        user.wait()
    moves = np.subtract([right_edge_mm(user, z) for z in range(15, 36)], before)
    assert moves == pytest.approx([0] * 4 + [3] * 13 + [0] * 4, abs=0.6)
    assert np.array_equal(gland(user)[..., :60], BALL[..., :60])
