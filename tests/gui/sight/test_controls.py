"""The toolbar, the sliders and the layouts; messages; and keys that cannot act."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, QRect

from tests.gui.conftest import Button
from tests.gui.viewer.test_planes import GRID
from tests.phantoms import noise_volume
from trusviewer.formats.writing import write
from trusviewer.gui.shell.reasons import reason_of
from trusviewer.gui.widgets.icons import keys_of
from trusviewer.session.view.display import Layout, Tool

pytestmark = pytest.mark.usefixtures("no_3d")


@pytest.fixture
def view(user, tmp_path):
    write(tmp_path / "a.nrrd", noise_volume(GRID))
    write(tmp_path / "xb.nrrd", noise_volume(replace(GRID, size_xyz=(30, 30, 9))))
    user.open(tmp_path / "a.nrrd", tmp_path / "xb.nrrd")
    return user.window.volume_view


def slide(user, slider, value):
    user.click(slider, QPointF(slider.x_of(value), slider.height() / 2))


def test_each_toolbar_button_has_a_picture_and_names_its_keys(user, view):
    buttons = user.window.toolbar.buttons
    pictures = {name: button.icon().pixmap(20).toImage() for name, button in buttons.items()}
    assert not any(picture.isNull() for picture in pictures.values())
    assert len({bytes(picture.constBits()) for picture in pictures.values()}) == len(buttons)
    for name, button in buttons.items():
        keys = keys_of(user.window.commands.by_name["next_layout" if name == "layout" else name])
        assert keys
        assert f"({keys}" in button.toolTip()
    user.click(buttons[Tool.BRUSH])
    user.stroke(view.panes[0], (5, 5), (9, 9))
    assert user.case.drawn
    user.click(buttons["undo"])
    assert not user.case.drawn


def test_each_plane_has_a_slider_that_leads_and_follows(user, view):
    for pane, holder in zip(view.panes, view.holders, strict=True):
        slide(user, holder.slider, 3)
        assert user.case.view.crosshair_xyz[pane.plane.normal] == 3
        user.wheel(pane, 2)
        last = GRID.size_xyz[pane.plane.normal] - 1
        assert (holder.slider.value(), holder.slider.maximum()) == (5, last)
    user.press("PgDown")
    user.wait()
    assert (view.holders[0].slider.maximum(), user.case.view.crosshair_xyz) == (8, (15, 15, 4))


def test_the_window_and_level_sliders_lead_and_follow(user, view, rf_path):
    controls, (low, high) = user.window.tools.levels, user.case.view.levels
    slide(user, controls.width_slider, -100)
    assert np.diff(view.panes[1].levels) == pytest.approx((high - low) / 8)
    slide(user, controls.level_slider, 100)
    assert np.mean(view.panes[1].levels) == pytest.approx((low + high) / 2 + high - low)
    user.click(user.window.toolbar.buttons["levels"])
    assert (controls.width_slider.value(), controls.level_slider.value()) == (0, 0)
    user.drag(view.panes[0], QPointF(100, 100), QPointF(160, 60))
    assert controls.level_slider.value() < 0 < controls.width_slider.value()
    user.open(rf_path)
    slide(user, controls.width_slider, -100)
    assert (user.session.display.dynamic_range_db, controls.width_label.text()) == (20, "Window 20")


def test_the_layout_picker_shows_the_panes_that_it_names(user, view):
    def in_sight():
        user.wait()
        cells = dict(zip("ASC3", (*view.panes, view.stage), strict=True))
        return "".join(name for name, cell in cells.items() if cell.isVisible())

    menu = user.window.toolbar.buttons["layout"].menu()
    menu.popup(user.window.geometry().center())
    user.choose(menu, "One large")
    assert in_sight() == "ASC3"
    assert view.panes[0].width() > 2.9 * view.panes[1].width()
    shown = []
    for _ in Layout:
        user.press("Shift+Z")
        shown.append(in_sight())
        assert user.window.focusWidget().isVisible()
    assert shown == ["AS", "A", "S", "C", "3", "ASC3", "ASC3"]


def test_no_message_moves_or_covers_a_pane_under_a_stroke(user, view):
    window, pane, left = user.window, view.panes[2], Button.LeftButton

    def places():
        user.wait()
        return [QRect(p.mapTo(window, p.rect().topLeft()), p.size()) for p in view.panes]

    user.press("B")
    before = places()
    user.mouse(pane, QEvent.Type.MouseButtonPress, pane.to_screen((5, 5)), left, left)
    user.session.problems.emit([f"Problem {n}: {'long ' * 40}" for n in range(9)])
    user.session.autosaver.failed[user.case] = "The disk is full"
    user.session.autosaver.changed.emit()
    user.session.comparison.turn(True)
    assert places() == before
    assert (window.banner.isVisible(), window.unsaved.isVisible()) == (True, True)
    corner = QRect(window.messages.mapTo(window, pane.rect().topLeft()), window.messages.size())
    assert not any(corner.intersects(place) for place in before)
    assert window.worklist.mapTo(window, window.worklist.rect().bottomLeft()).y() < corner.top()
    assert not window.readers.isVisible()
    user.session.autosaver.failed.clear()
    user.mouse(pane, QEvent.Type.MouseButtonRelease, pane.to_screen((5, 5)), left)
    assert window.readers.isVisible()


def said(user, keys):
    user.window.note.hide()
    user.press(keys)
    return user.window.note.text() if user.window.note.isVisible() else ""


def test_every_key_that_cannot_act_says_why(user, tmp_path, rf_path):
    commands = user.window.commands
    keyed = [row for row in commands.rows if row.keys and row.needs]
    assert [row.name for row in keyed if not reason_of(row)] == []
    write(tmp_path / "v.nrrd", noise_volume(GRID))
    for paths in ([], [tmp_path / "v.nrrd"], [rf_path]):
        if paths:
            user.open(*paths)
        user.window.views.setFocus()
        idle = [row for row in keyed if not commands.by_name[row.name].isEnabled()]
        assert len(idle) > 10
        for row in idle:
            for keys in row.keys.split():
                words = said(user, keys)
                assert words.endswith(reason_of(row) if paths else "open a scan first"), keys


def test_a_key_that_changes_nothing_says_so(user, view):
    assert said(user, "PgUp") == "This is the first listed case"
    assert said(user, "Del") == "There is nothing here to delete"
    assert said(user, "Q").endswith("on. It shows on a model's outline of a volume")
    assert said(user, "Ctrl+U") == "Ctrl+U does nothing here. F1 lists the keys"
    assert [said(user, keys) for keys in ("Up", "S", "Z", "Z")] == [""] * 4
    user.window.worklist.setFocus()  # It would take the letter as the start of `xb`.
    assert said(user, "X") == "No needle, and go on: this is for frames and cines"
    assert user.case.title == "a"
    user.window.worklist.search.setFocus()
    assert (said(user, "X"), user.window.worklist.search.text()) == ("", "x")
    user.press("Ctrl+2")
    user.window.workspaces.currentWidget().setFocus()
    assert said(user, "B") == "Brush: this is for the Review workspace (Ctrl+1)"
    assert said(user, "PgDown").startswith("Next listed case: analyse a cohort")


def test_on_a_wide_screen_each_slider_stays_beside_its_own_label(user, view):
    user.window.resize(1920, 1080)
    user.wait()
    controls = user.window.tools.levels
    assert user.window.tools.width() > 1000
    for label, slider in (
        (controls.width_label, controls.width_slider),
        (controls.level_label, controls.level_slider),
    ):
        words_end = label.x() + label.fontMetrics().horizontalAdvance(label.text())
        assert 0 <= slider.x() - words_end < 35
