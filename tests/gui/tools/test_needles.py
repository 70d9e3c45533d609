import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.formats.dicom.dicom_files import save, ultrasound
from tests.gui.drawn import has_map
from tests.phantoms import noise_volume, rf_samples
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.needle import scanner_guide
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.session import wording


def small_frames(folder, count):
    """30 mm across and 20 mm deep."""
    for number in range(count):
        pixels = rf_samples((800, 150), number)[None]
        write(
            folder / f"f{number:02d}.nrrd", Frame(pixels, (0.2, 0.025), SpacingSource.HEADER, True)
        )
    return folder


def ends(needle):
    return pytest.approx([*needle.entry_mm, *needle.tip_mm], abs=1e-3)


@pytest.fixture
def pane(user, tmp_path):
    user.open(small_frames(tmp_path / "frames", 4))
    return user.window.frame_view.panes[0]


def test_twenty_frames_take_two_clicks_and_a_key_each(new_user, tmp_path):
    user, folder = new_user(), small_frames(tmp_path, 20)
    user.open(folder)
    user.press("N")
    for number in range(20):
        assert (user.case.title, user.case.frame is not None) == (f"f{number:02d}", True)
        user.click_at(user.window.frame_view.panes[0], (28, 2), (4 + number / 2, 15))
        user.press("Return")
        assert user.case.frame is not None  # It was loaded ahead.
        user.wait()
    assert user.window.close()

    again = new_user()
    again.open(folder)
    assert [wording.worklist_row(case)[2] for case in again.session.cases] == ["accepted"] * 20
    for number in (0, 19):
        again.session.select(again.session.cases[number])
        again.wait()
        assert [28, 2, 4 + number / 2, 15] == ends(again.case.needle)
    assert (
        f"Accepted. Last edit by {again.session.settings.author_name}, 20"
        in again.window.findings.review.text()
    )


def test_handles_move_the_tip_the_entry_and_the_width_and_the_rois_follow(user, pane):
    user.press("N")
    user.click_at(pane, (5, 10), (25, 10))
    before = pane.rois.bag.positions
    user.stroke(pane, (25, 10), (28, 10))
    user.stroke(pane, (5, 10), (2, 10))
    user.stroke(pane, (15, 10 + user.case.needle.width_mm / 2), (15, 13))
    assert ends(user.case.needle) == [2, 10, 28, 10]
    assert user.case.needle.width_mm == pytest.approx(6)
    assert len(pane.rois.bag.positions) > 2 * len(before)
    assert "6.0 mm wide" in user.window.findings.needle.text()

    box = user.window.tools.size_box
    box.setFocus()
    box.selectAll()
    QTest.keyClicks(box, "4")
    QTest.keyClick(box, Qt.Key.Key_Return)
    assert (user.case.title, user.case.review, user.case.needle.width_mm) == (
        "f00",
        "unreviewed",
        pytest.approx(4),
    )
    pane.setFocus()
    for _ in range(4):
        user.press("Ctrl+Z")
    assert np.array_equal(pane.rois.bag.positions, before)
    user.press("Ctrl+Y")
    assert ends(user.case.needle) == [5, 10, 28, 10]


def test_a_half_placed_needle_does_not_follow_to_the_next_frame(user, pane):
    user.press("N")
    user.click_at(pane, (5, 10))
    user.press("PgDown")
    user.click_at(pane, (25, 10))
    assert user.case.needle is None
    user.press("Esc")
    user.click_at(pane, (3, 3), (20, 15))
    assert ends(user.case.needle) == [3, 3, 20, 15]


def test_the_four_review_states_are_kept_apart(user, pane):
    first, second, third, fourth = user.session.cases
    user.press("Return")
    assert "nothing to accept" in user.window.banner.lines[0]
    for keys in ("G", "Del", "PgDown", "X", "F", "G", "Return"):
        user.press(keys)
        user.wait()
    assert [case.review for case in (first, second, third, fourth)] == [
        "unreviewed",
        "no needle",
        "flagged",
        "accepted",
    ]
    assert (user.case, first.needle) == (first, None)

    user.session.select(fourth)
    user.wait()
    assert [55.5, -2, *scanner_guide().tip_mm] == ends(fourth.needle)
    user.press("N")
    user.click_at(pane, (5, 10), (25, 10))
    assert fourth.review == "unreviewed"
    user.press("Ctrl+Z")
    assert fourth.review == "accepted"


def test_polygon_brush_and_eraser_shape_a_needle_region(user, pane):
    def area():
        return user.case.needle.inside.sum() * 0.2 * 0.025

    user.press("P")
    user.click_at(pane, (4, 4), (14, 4), (14, 12), (4, 12))
    user.press("Return")
    assert (area(), user.case.title, user.case.review) == (pytest.approx(80), "f00", "unreviewed")
    user.press("B")
    user.click_at(pane, (22, 10))
    assert area() == pytest.approx(80 + 4 * np.pi, rel=0.01)
    user.press("E")
    user.press("[")
    user.stroke(pane, (9, 0), (9, 18))
    assert area() == pytest.approx(80 + 4 * np.pi - 8 * 3.2, rel=0.01)
    user.press("L")
    user.press("B")
    user.click_at(pane, (22, 10))
    assert user.case.outline.mask.inside_zyx.sum() * 0.005 == pytest.approx(
        1.6**2 * np.pi, rel=0.02
    )


def test_a_needle_is_copied_to_the_next_frame_and_to_a_selection(user, pane):
    cases, worklist = user.session.cases, user.window.worklist
    user.press("N")
    user.click_at(pane, (5, 10), (25, 12))
    user.press("C")
    user.wait()
    assert user.case is cases[1]
    at = worklist.visualItemRect(worklist.item_of(cases[3])).center()
    QTest.mouseClick(
        worklist.viewport(), Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier, at
    )
    user.press("Shift+C")
    user.wait()
    assert user.case is cases[1]
    for case, copied in zip(cases, (True, True, False, True), strict=True):
        user.session.select(case)
        user.wait()
        assert ends(case.needle) == [5, 10, 25, 12] if copied else case.needle is None


def test_each_picture_of_a_cine_has_its_own_needle_and_keeps_it_through_calibration(
    user, tmp_path, cli
):
    pictures = np.random.default_rng(0).integers(0, 256, (3, 60, 120), np.uint8)
    user.open(path := save(tmp_path / "a.dcm", ultrasound(pictures)))
    user.press("N")
    user.click_at(user.window.frame_view.panes[0], (10, 10), (100, 40))
    for keys, placed in (("C", True), ("Right", False)):
        user.press(keys)
        user.wait()
        assert (user.case.needle is not None) == placed
    assert cli("calibrate", path, "--spacing", "0.5").status == 0
    assert ends(user.open(path).needle) == [5, 5, 50, 20]


def test_a_needle_mask_is_loaded_and_exported_pixel_for_pixel(user, pane, tmp_path, file_dialog):
    region = np.zeros((800, 150), bool)
    region[100:400, 20:90] = True
    Image.fromarray(region).save(tmp_path / "needle.png")
    file_dialog(tmp_path / "needle.png")
    user.menu("needle_mask")
    file_dialog(tmp_path / "out", "NRRD")
    user.menu("export_needles")
    assert np.array_equal(read(tmp_path / "out.nrrd").inside_zyx[0], region)


def test_an_edit_outdates_the_score_and_scores_again(user, simulated_cores, tmp_path, slow_model):
    write(
        tmp_path / "a.nrrd", replace(read(min((simulated_cores / "frames").iterdir())), needle=None)
    )
    case, findings = user.open(tmp_path / "a.nrrd"), user.window.findings
    pane = user.window.frame_view.panes[0]
    slow_model.set()
    user.press("Ctrl+R")
    user.wait()
    slow_model.clear()
    user.press("N")
    user.click_at(pane, (4, 8), (24, 20))
    assert (findings.figure.text(), has_map(pane), case.busy) == ("", False, True)
    assert "Out of date" in findings.state.text()
    slow_model.set()
    user.wait()
    assert np.array_equal(case.shown_score.bag.positions, case.bag.positions)
    assert has_map(pane)

    user.press("Del")
    user.wait()
    assert (findings.figure.text(), "no needle" in findings.refusal.text()) == ("", True)
    user.press("Ctrl+Z")
    user.wait()
    shown = findings.figure.text()
    assert (bool(shown), findings.refusal.text()) == (True, "")
    user.open(tmp_path / "a.nrrd")  # From the study, with no model run.
    assert (findings.figure.text(), has_map(pane)) == (shown, True)


def test_a_track_is_placed_and_moved_in_any_plane_and_exported(user, tmp_path, file_dialog):
    write(tmp_path / "v.nrrd", noise_volume(Grid((40, 30, 20), (0.5, 1, 2), (3, 4, 5))))
    case, view = user.open(tmp_path / "v.nrrd"), user.window.volume_view
    axial, sagittal, _ = view.panes
    before = view.stage.picture
    user.press("N")
    user.click_at(axial, (2.25, 5.5))
    user.wheel(axial, 3)
    user.click_at(axial, (15.25, 25.5))
    user.stroke(sagittal, (25.5, 27), (20.5, 35))
    user.wait()
    (track,) = case.tracks
    assert [*track.base_xyz, *track.tip_xyz] == pytest.approx([4, 5, 10, 30, 20, 17])
    assert view.stage.picture != before

    for name in ("n.mrk.json", "n.csv"):
        file_dialog(tmp_path / name)
        user.menu("export_needles")
    (line,) = json.loads((tmp_path / "n.mrk.json").read_text())["markups"]
    assert np.allclose(
        [point["position"] for point in line["controlPoints"]], [[5, 9, 25], [18, 24, 39]]
    )
    (row,) = csv.DictReader((tmp_path / "n.csv").read_text().splitlines())
    assert float(row["length_mm"]) == pytest.approx(np.linalg.norm([13, 15, 14]))
    user.press("Del")
    assert case.tracks == []
