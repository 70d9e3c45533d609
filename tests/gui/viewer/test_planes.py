import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tests.gui.conftest import Button, Modifier
from tests.gui.drawn import path_of
from tests.phantoms import l_mask, noise_volume
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import scale_bar_mm
from trusviewer.formats.writing import write

GRID = Grid((40, 30, 20), (0.5, 1.0, 2.0), (3, 4, 5))


def corner_volume(axes):
    """Bright only in the patient's left, posterior, superior eighth."""
    grid = replace(GRID, axes_lps=axes)
    points = grid.point_lps(np.indices(grid.size_xyz).T)
    return Volume(
        np.where((points > points.mean(axis=(0, 1, 2))).all(axis=3), 200, 40).astype(np.uint8), grid
    )


@pytest.fixture
def panes(user, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume(GRID))
    user.open(tmp_path / "v.nrrd")
    return user.window.volume_view.panes


def test_a_dropped_file_opens(user, tmp_path):
    assert "Drop a scan" in user.window.notice.text()
    write(path := tmp_path / "<b>v.mha", noise_volume())
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    at, common = (
        QPointF(600, 300),
        (Qt.DropAction.CopyAction, data, Button.LeftButton, Modifier.NoModifier),
    )
    QApplication.sendEvent(user.window, QDragEnterEvent(at.toPoint(), *common))
    QApplication.sendEvent(user.window, QDropEvent(at, *common))
    user.wait()
    title = user.window.panel.title
    assert (title.text(), title.textFormat()) == ("<b>v", Qt.TextFormat.PlainText)
    assert user.window.volume_view.isVisible()


def test_a_bad_file_is_listed_and_the_rest_open(user, tmp_path):
    write(tmp_path / "good.nrrd", noise_volume())
    (tmp_path / "bad.nii").write_text("junk")
    assert user.open(tmp_path / "bad.nii", tmp_path / "good.nrrd").title == "good"
    assert ["bad.nii: not a NIfTI" in line for line in user.window.banner.lines] == [True]


@pytest.mark.parametrize(
    "axes",
    [
        ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
        ((0, 0, -1), (-1, 0, 0), (0, 1, 0)),
        ((0, -1, 0), (0, 0, 1), (1, 0, 0)),
    ],
)
def test_each_letter_is_on_the_side_that_it_names(user, tmp_path, axes):
    write(tmp_path / "v.nrrd", volume := corner_volume(axes))
    case = user.open(tmp_path / "v.nrrd")
    case.move_crosshair(tuple(np.argwhere(volume.voxels_zyx == 200).mean(axis=0)[::-1]))
    user.press("S")
    expected = {"Axial": "RLAP", "Sagittal": "SIAP", "Coronal": "RLSI"}
    for pane in user.window.volume_view.panes:
        letters = pane.letters()
        assert "".join(letters.values()) == expected[pane.plane.title]
        centre = QPointF(pane.rect().center())
        for across, down in (
            ("left", "top"),
            ("left", "bottom"),
            ("right", "top"),
            ("right", "bottom"),
        ):
            at = centre + QPointF(40 if across == "right" else -40, 40 if down == "bottom" else -40)
            bright = user.colour(pane, pane.to_image(at)).red() > 128
            assert bright == ({letters[across], letters[down]} <= set("LPS"))


def test_planes_are_at_true_aspect_and_the_ruler_measures(user, panes):
    user.menu("scanner_sagittal")
    user.press("M")
    for pane, extent in zip(panes, [(20, 30), (30, 40), (20, 40)], strict=True):
        size = pane.to_screen(extent) - pane.to_screen((0, 0))
        assert abs(size.x() / size.y()) == pytest.approx(extent[0] / extent[1], rel=1e-3)
        user.drag(pane, pane.to_screen((2, 3)), pane.to_screen((8, 11)))
        assert pane.rulers()[-1].text == "10.0 mm"
    assert [scale_bar_mm(0.1, pixels) for pixels in (100, 199, 499, 9)] == [10, 10, 20, 0.5]


def test_a_click_picks_the_voxel_under_it(user, panes):
    axial, sagittal, _ = panes
    user.click(axial, axial.to_screen((7.5 * 0.5, 21.5)))
    assert user.case.view.crosshair_xyz == (7, 21, 10)
    user.move(sagittal, sagittal.to_screen((4.5, 3.5 * 2)), Modifier.ShiftModifier)
    assert user.case.view.crosshair_xyz == (7, 4, 3)
    assert user.window.status.position.text().startswith("L 6.5  P 8.0  S 11.0 mm")
    assert np.array_equal(axial.backdrop.image.pixels, user.case.volume.voxels_zyx[3])


@pytest.mark.parametrize("scale", ["1.5", "2"])
def test_clicks_land_in_the_same_place_on_a_dense_screen(scale):
    twenty = Path(__file__).parents[1] / "tools" / "test_needles.py"
    tests = [f"{__file__}::test_a_click_picks_the_voxel_under_it"]
    tests += [f"{twenty}::test_twenty_frames_take_two_clicks_and_a_key_each"] * (scale == "2")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *tests],
        env={**os.environ, "QT_SCALE_FACTOR": scale},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout


def test_wheel_and_arrows_step_slices_and_stop_at_the_end(user, panes):
    user.wheel(panes[0], 2)
    user.wheel(panes[1], -0.5)
    user.wheel(panes[1], -0.5)
    panes[2].setFocus()
    user.press("Up")
    assert user.case.view.crosshair_xyz == (19, 16, 12)
    user.wheel(panes[0], 99)
    assert user.case.view.crosshair_xyz[2] == 19


def test_dragging_sets_the_window_of_all_planes(user, panes):
    before, crosshair = user.case.view.levels, user.case.view.crosshair_xyz
    user.drag(panes[0], QPointF(100, 100), QPointF(160, 140))
    (low, high) = panes[2].levels
    assert high - low > before[1] - before[0]
    assert low + high > sum(before)
    assert user.case.view.crosshair_xyz == crosshair
    user.press("Ctrl+J")
    assert panes[1].levels == before


def test_pan_zoom_and_reset(user, panes):
    pane, start, end = panes[0], QPointF(150, 120), QPointF(190, 150)
    home, scale = pane.to_image(start), pane.units_per_pixel
    for how in ({"button": Button.MiddleButton}, {"keys": Modifier.ShiftModifier}):
        user.drag(pane, start, end, **how)
        assert pane.to_image(end) == pytest.approx(home)
        user.press("R")
    user.drag(pane, start, end, Button.RightButton)
    assert pane.to_image(start) == pytest.approx(home)
    assert (zoomed := pane.units_per_pixel) < scale
    user.wheel(pane, 1, Modifier.ControlModifier)
    assert pane.units_per_pixel == pytest.approx(zoomed / 1.2)
    user.press("R")
    assert pane.units_per_pixel == pytest.approx(scale)


def test_a_double_click_maximises_and_restores(user, panes):
    width, scale = panes[1].width(), panes[1].units_per_pixel
    for shown, factor in (([False, True, False], 2), ([True] * 3, 1)):
        user.mouse(
            panes[1],
            QEvent.Type.MouseButtonDblClick,
            QPointF(99, 99),
            Button.LeftButton,
            Button.LeftButton,
        )
        user.wait()
        assert [pane.isVisible() for pane in panes] == shown
        assert panes[1].width() == pytest.approx(factor * width, abs=4)
        assert panes[1].units_per_pixel == pytest.approx(scale / factor, rel=0.03)


def test_no_side_is_named_until_the_user_names_it(user, tmp_path, cli):
    grid = replace(GRID, orientation_source=OrientationSource.UNIT_SFORM)
    write(path := tmp_path / "v.nii", noise_volume(grid))
    user.open(path)
    panes = user.window.volume_view.panes

    def letters():
        return {letter for pane in panes for letter in pane.letters().values()}

    user.move(panes[0], panes[0].to_screen((5, 5)))
    assert letters() == {"?"}
    assert [pane.plane.title for pane in panes] == ["Plane A", "Plane B", "Plane C"]
    assert "from the image's corner" in user.window.status.position.text()

    menu = user.window.findings.orient.menu()
    menu.popup(user.window.pos())
    side_fire = next(each.menu() for each in menu.actions() if "Side-fire" in each.text())
    side_fire.popup(menu.pos())
    user.choose(side_fire, "Left and right not known")
    assert (letters(), panes[0].plane.title, panes[0].plane.normal) == (set("?APSI"), "Axial", 0)
    user.click(panes[0], panes[0].edge_boxes()["right"].center())
    user.choose(QApplication.activePopupWidget(), "Patient's right")
    user.wait()
    assert (panes[0].letters()["left"], panes[0].plane.flip_across) == ("R", True)
    assert cli("info", path, "--json").json["orientation"] == "SRP"


def test_the_outline_is_drawn_round_its_voxels(user, tmp_path):
    write(tmp_path / "b.nrrd", noise_volume(GRID))
    write(tmp_path / "a.nii.gz", l_mask(GRID))
    case = user.open(tmp_path / "a.nii.gz", tmp_path / "b.nrrd")
    assert ([each.title for each in user.session.cases], case.view.crosshair_xyz[2]) == (["b"], 3)
    path = path_of(user.window.volume_view.panes[0], "gland")
    assert path.boundingRect().getCoords() == (4 * 0.5, 3, 14 * 0.5, 17)
    assert user.window.findings.figure.text() == "0.1 mL"
    user.press("S")
    assert path_of(user.window.volume_view.panes[0], "gland").isEmpty()


def test_what_is_left_on_the_screen_after_moves_is_what_a_full_repaint_gives(user, tmp_path, no_3d):
    write(tmp_path / "b.nrrd", noise_volume(GRID))
    write(tmp_path / "a.nii.gz", l_mask(GRID))
    user.open(tmp_path / "a.nii.gz", tmp_path / "b.nrrd")
    axial, *_ = panes = user.window.volume_view.panes

    def the_screen_is_right():
        """The X server may lag, or show another window on top. Waiting repaints no stale pixel."""
        user.window.raise_()
        screen = user.window.screen().grabWindow(user.window.winId()).toImage()
        for pane in panes:
            whole = pane.grab().toImage()
            corner = pane.mapTo(user.window, pane.rect().topLeft()) * whole.devicePixelRatio()
            shown = screen.copy(whole.rect().translated(corner)).convertToFormat(whole.format())
            assert shown == whole

    for keys, move in (
        ("V", lambda: user.wheel(panes[1], 3)),
        ("V", lambda: user.click_at(axial, (15, 20))),
        ("V", lambda: user.stroke(axial, (5, 5), (9, 9))),
        ("B", lambda: user.stroke(axial, (15, 20), (12, 22))),
    ):
        user.press(keys)
        user.wait()
        move()
        user.wait()
        user.qtbot.waitUntil(the_screen_is_right)


def test_a_picture_finer_than_the_screen_is_averaged_and_stays_in_place(user, tmp_path):
    stripes = np.zeros((1, 2999, 301), np.uint8)
    stripes[0, 1500:, 150:] = 200 * (np.arange(1499) % 2)[:, None]
    write(tmp_path / "fine.png", Frame(stripes, (0.1, 0.01), SpacingSource.HEADER))
    user.open(tmp_path / "fine.png")
    pane = user.window.frame_view.panes[0]
    inside = [user.colour(pane, (16, depth)).red() for depth in np.linspace(15.2, 27, 40)]
    assert inside == pytest.approx([100] * 40, abs=25)
    assert [user.colour(pane, at).red() for at in ((16, 14.8), (14.8, 16))] == [0, 0]
