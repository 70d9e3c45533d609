from functools import partial

import numpy as np
import pydicom
import pytest
from PySide6.QtWidgets import QApplication

from tests.biopsies import pages
from tests.gui.sweeps.fans import ANGLES, BEAD_FRAME, cut, write_biopsy, write_fan
from trusviewer.figures.figure import Label
from trusviewer.report.tables import records
from trusviewer.session.loading import changes
from trusviewer.session.review.reporting import Report
from trusviewer.study.moving import plan_image_move

pytestmark = pytest.mark.usefixtures("no_3d")


def words_on(core_map):
    return {item.text for item in core_map.figure.items if isinstance(item, Label)}


def name_edge(user, pane, edge, side):
    user.click(pane, pane.edge_boxes()[edge].center())
    user.choose(QApplication.activePopupWidget(), side)
    user.wait()


def test_a_frames_needle_stands_where_it_was_fired_and_follows_an_edit(user, tmp_path):
    sweep = user.open(write_biopsy(tmp_path / "in"))
    tracks = {track.name: track for track in sweep.tracks}
    x, y, z = np.rint(tracks["one"].tip_xyz).astype(int)
    assert sweep.volume.voxels_zyx[z, y, x] == 255
    for key in ("two", "one"):
        user.click(
            user.window.panel.map,
            user.window.panel.map.to_screen(user.window.panel.map.figure.spots[key]),
        )
    user.wait()
    native = user.window.volume_view.native.pane
    assert native.canvas.index == BEAD_FRAME
    assert native.canvas.point(tracks["one"].base_xyz) == pytest.approx((23, 18), abs=0.01)
    assert (bool(native.track_line(tracks["one"])), native.track_line(tracks["two"])) == (
        True,
        None,
    )

    for key in ("W", "N"):
        user.press(key)
        user.wait()
    user.stroke(user.window.frame_view.panes[0], (20, 8), (15, 4))
    user.press("W")
    user.wait()
    moved = next(track for track in sweep.tracks if track.name == "one")
    assert native.canvas.point(moved.tip_xyz) == pytest.approx((15, 8), abs=0.01)


def test_sides_stay_unknown_until_the_user_names_them(user, tmp_path):
    user.open(write_biopsy(tmp_path / "in"))
    core_map, view = user.window.panel.map, user.window.volume_view
    assert not {"L", "R", "Base", "Other"} & words_on(core_map)
    (x1, _), (x2, _) = (core_map.figure.spots[key] for key in ("one", "two"))
    assert x1 > x2  # As in the axial plane.
    assert [row.core.side for row in user.session.reader.sheet.rows] == ["", ""]

    name_edge(user, view.panes[0], "right", "Patient's right")
    name_edge(user, view.native.pane, "left", "base")
    assert {"L", "R", "Base"} <= words_on(core_map)
    assert core_map.figure.spots["one"][0] < core_map.figure.spots["two"][0]
    report = Report(user.session.study)
    ((biopsy, cores),) = records(report.write(None, report.biopsies), keep_identity=False)
    placed = [(core["angle_deg"], core["site_by_position"]) for core in cores]
    assert placed == [(ANGLES[BEAD_FRAME], "RAL"), (-10, "LBM")]
    assert biopsy["probe_radius_mm"] == 12.5

    report = Report(user.session.study)
    report.write(tmp_path / "report.pdf", report.biopsies)
    text = " ".join(pages(tmp_path / "report.pdf"))
    assert "At -10.0°: left base medial, by position" in text
    assert f"Frame {BEAD_FRAME + 1} / 43" in text


def test_a_label_is_never_overruled_or_mixed_with_unknown_sides(user, tmp_path):
    user.open(write_biopsy(tmp_path / "in", sites=("LBL", "")))
    core_map = user.window.panel.map
    assert {"L", "R", "The scan's left and right are not known"} <= words_on(core_map)
    assert [row.side for row in user.session.reader.sheet.rows] == ["Left", ""]
    labels = {item.text: item.at for item in core_map.figure.items if isinstance(item, Label)}
    labelled, unlabelled = (core_map.figure.spots[key][1] for key in ("one", "two"))
    assert labelled == pytest.approx(labels["Base"][1])  # By its position it is at the apex.
    assert unlabelled > labels["Apex"][1] + 14


def test_frames_are_not_placed_where_there_are_two_sweeps(user, tmp_path):
    sweep = user.open(write_biopsy(tmp_path / "in"))
    second = user.open(write_fan(tmp_path / "again", False, ANGLES + 1, patient="P2"))
    assert (len(sweep.tracks), second.tracks) == (2, [])
    move = partial(plan_image_move, image_id=second.scan.id, to="", biopsy_id=sweep.scan.biopsy_id)
    changes.change(user.session, move)
    user.wait()
    assert second.tracks == []
    assert (len(sweep.biopsy.cases), sweep.tracks) == (4, [])
    assert "2 frames not placed in a sweep: there are 2 sweeps" in user.window.panel.warning.text()


def test_with_no_table_a_still_stands_in_the_sweep_of_its_patient_and_day(user, tmp_path):
    folder = write_fan(tmp_path / "in", labels=False)
    for path in (folder / "frames").iterdir():
        header = pydicom.dcmread(path)
        header.StudyDate = "20260301"
        header.save_as(path)
    for number, (patient, day) in enumerate([("P1", "0301"), ("P1", "0302"), ("P2", "0301")]):
        header.PatientID, header.StudyDate, header.SliceLocation = patient, f"2026{day}", number
        header.SeriesInstanceUID = header.SOPInstanceUID = f"1.2.{number}"
        header.set_pixel_data(cut(number)[0], "MONOCHROME2", 8)
        header.save_as(folder / f"still{number}.dcm")
    user.open(folder)
    (sweep,) = [case for case in user.session.cases if case.entry.source.slices]
    for case in user.session.cases:
        if case is not sweep:
            user.session.select(case)
            user.wait()
            user.press("N")
            user.click_at(user.window.frame_view.panes[0], (20, 20), (10, 10))
    user.session.select(sweep)
    user.wait()
    assert [frame.angle_deg for frame in sweep.placed_frames.values()] == [0]
    assert len(sweep.tracks) == 1
