import gzip
import threading

import h5py
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF

from tests.biopsies import table
from tests.gui.drawn import path_of
from tests.gui.sweeps.fans import ANGLES, BEAD_AT, BEAD_FRAME, GLAND_ML, cut, write_fan
from trusviewer import api
from trusviewer.formats import choices
from trusviewer.formats.reading import read
from trusviewer.session import wording
from trusviewer.session.editing import calibration
from trusviewer.session.labels.findings import measurements_of
from trusviewer.session.view import layer_list

pytestmark = pytest.mark.usefixtures("no_3d")


@pytest.fixture
def native(user, tmp_path):
    user.open(write_fan(tmp_path / "fan"))
    pane = user.window.volume_view.native.pane
    pane.setFocus()
    return pane


def turn_to(user, pane, frame):
    user.wheel(pane, frame - pane.canvas.index)
    user.wait()
    assert pane.canvas.index == frame


def outlined(pane, point):
    return path_of(pane, "gland").contains(QPointF(*point))


def test_the_first_frame_shows_while_the_sweep_is_rebuilt(user, tmp_path, monkeypatch):
    release, rebuild = threading.Event(), choices.rebuild

    def held(sweep, progress):
        while not release.wait(0.01):
            progress(0.1)
        return rebuild(sweep, progress)

    monkeypatch.setattr(choices, "rebuild", held)
    pane = user.window.volume_view.native.pane
    user.window.open([write_fan(tmp_path / "fan")])
    user.until(pane.isVisible)
    assert user.case.volume is None
    assert np.array_equal(pane.backdrop.image.pixels, cut(ANGLES[0])[0])
    user.press("Esc")
    user.wait()
    assert user.window.notice.text() == "Loading was cancelled"
    release.set()
    user.session.select(user.case)
    user.wait()
    assert user.case.outline.volume_ml == pytest.approx(GLAND_ML, rel=0.02)
    row = user.window.worklist.topLevelItem(0)
    assert row.toolTip(2) == f"{row.text(2)}, probe radius 12.5 mm"


def test_the_frame_and_the_planes_follow_each_other(user, native):
    view = user.window.volume_view
    axial = view.panes[0]
    turn_to(user, native, BEAD_FRAME)
    assert np.array_equal(native.backdrop.image.pixels, cut(ANGLES[BEAD_FRAME])[0])
    assert view.native.slider.value() == BEAD_FRAME
    user.click_at(native, BEAD_AT)
    x, y, z = bead = user.case.view.crosshair_xyz
    assert user.case.volume.voxels_zyx[z, y, x] == 255
    user.move(native, native.to_screen(BEAD_AT))
    angle, depth = user.window.status.position.text().split(" mm")[0].split("°, ")
    assert (float(angle), float(depth)) == pytest.approx((ANGLES[BEAD_FRAME], 12), abs=0.5)

    line = path_of(axial, "native frame")
    assert line.length() == pytest.approx(24, abs=0.01)
    middle = line.pointAtPercent(0.5).toTuple()
    assert middle == pytest.approx(axial.canvas.point(bead), abs=0.3)

    for frame in (0, 42, BEAD_FRAME):  # The crosshair does not drift on the way.
        turn_to(user, native, frame)
    assert user.case.view.crosshair_xyz == bead
    user.press("Down")
    user.wait()
    assert native.canvas.index == BEAD_FRAME - 1
    turn_to(user, native, 3)
    user.click_at(axial, axial.canvas.point(bead))
    user.wait()
    assert native.canvas.index == BEAD_FRAME


def test_levels_are_shared_and_what_was_not_swept_stays_blank(user, native):
    axial, before = user.window.volume_view.panes[0], native.levels
    user.drag(native, QPointF(200, 300), QPointF(220, 20))
    assert axial.levels == native.levels != before
    assert axial.levels[0] < 0
    assert user.colour(axial, (2, 2)).value() == 0
    user.move(axial, axial.to_screen((2, 2)))
    assert user.window.status.position.text() == "Not covered by the sweep"


def test_a_ruler_on_a_frame_measures_its_pixels_and_stays_on_it(user, native):
    turn_to(user, native, 38)
    user.press("M")
    user.stroke(native, (5, 5), (11, 13))
    assert [ruler.text for ruler in native.rulers()] == ["10.0 mm"]
    turn_to(user, native, 37)
    assert native.rulers() == []
    user.stroke(user.window.volume_view.panes[0], (10, 10), (20, 14))
    assert [ruler.frame for ruler in measurements_of(user.case)] == [38, None]


@pytest.mark.parametrize("frame", [0, 21, 36])
def test_a_stroke_stays_on_its_frame_and_changes_the_volume(user, new_user, native, frame):
    turn_to(user, native, frame)
    before, surface = user.case.outline.volume_ml, user.case.outline.surface
    user.press("B")
    user.stroke(native, (6, 3), (24, 3))
    user.wait()
    assert all(outlined(native, (across, 3 + off)) for across in (6, 15, 24) for off in (-1.6, 1.6))
    assert not outlined(native, (15, 0.5))
    assert user.case.outline.surface is not surface
    # Pappus: the stroke's area, times the arc that its frame stands for.
    arc_mm = 33.5 * np.radians(ANGLES[frame + 1] - ANGLES[max(frame - 1, 0)]) / 2
    added_ml = (18 * 4 + 4 * np.pi) * arc_mm / 1000
    assert user.case.outline.volume_ml - before == pytest.approx(added_ml, rel=0.15)
    turn_to(user, native, frame + 1)
    assert not outlined(native, (15, 3))

    painted = user.case.outline.volume_ml
    user.press("Ctrl+Z")
    assert user.case.outline.volume_ml == before
    user.press("Ctrl+Y")
    user.wait()
    if frame == 21:
        assert new_user().open(user.session.study.path).outline.volume_ml == painted


def test_the_eraser_clears_the_outline_on_its_frame(user, native):
    turn_to(user, native, 22)
    assert outlined(native, (6, 13.5))
    user.press("E")
    user.click_at(native, (5, 13.5))
    assert (outlined(native, (6, 13.5)), outlined(native, (8, 13.5))) == (False, True)


def test_polygons_on_two_frames_are_filled_to_their_wedge(user, tmp_path):
    user.open(write_fan(tmp_path / "fan", labels=False))
    pane = user.window.volume_view.native.pane
    user.press("P")
    for frame in (12, 30):
        turn_to(user, pane, frame)
        user.click_at(pane, (6, 9), (24, 9), (24, 18), (6, 18), (6, 9))
    user.press("I")
    user.wait()
    turn_deg = (ANGLES[30] + ANGLES[31] - ANGLES[11] - ANGLES[12]) / 2
    wedge_ml = 18 * 9 * 23 * np.radians(turn_deg) / 1000
    assert user.case.outline.volume_ml == pytest.approx(wedge_ml, rel=0.03)


def test_the_outline_is_smooth_on_a_frame_that_grazes_it_and_a_speck_still_shows(user, native):
    turn_to(user, native, 9)
    (line,) = path_of(native, "gland").toSubpathPolygons()
    steps = np.diff([complex(*point.toTuple()) for point in line])
    assert abs(np.angle(steps / np.roll(steps, 1))).sum() < 1.3 * 2 * np.pi  # Convex is 2 pi.
    user.session.display.brush_size = 0.6
    user.press("B")
    user.click_at(native, (3.15, 3.15))
    assert outlined(native, (3.15, 3.15))


def test_an_hdf5_sweep_is_rebuilt_once_it_is_calibrated(user, tmp_path):
    with h5py.File(tmp_path / "p.h5", "w") as file:
        file["sweep"] = [cut(angle)[0] for angle in ANGLES]
    np.savez(tmp_path / "p.npz", roll=ANGLES)
    case = user.open(tmp_path / "p.h5")
    assert "is rebuilt in 3D once you calibrate it" in wording.geometry(case.image)
    calibration.set_spacing(user.session, case, (0.2, 0.2))
    user.wait()
    assert case.sweep.geometry.positions == pytest.approx(ANGLES)
    assert user.window.volume_view.native.isVisible()


@pytest.mark.parametrize("name", ["gland.nii.gz", "gland.seg.nrrd", "gland.stl"])
def test_the_outline_leaves_with_its_volume_and_no_identity(user, file_dialog, tmp_path, name):
    user.open(write_fan(tmp_path / "fan", patient="JONES77"))
    file_dialog(tmp_path / name, name.removeprefix("gland"))
    user.menu("save")
    facts, stored = api.describe(api.open(tmp_path / name)), (tmp_path / name).read_bytes()
    assert facts["volume_ml"] == pytest.approx(GLAND_ML, rel=0.02)
    assert b"JONES77" not in (gzip.decompress(stored) if name.endswith("gz") else stored)
    assert name.endswith("stl") or facts["probe_radius_mm"] == 12.5


def test_a_dropped_folder_of_labels_goes_on_the_open_sweep(user, tmp_path):
    folder = write_fan(tmp_path / "fan")
    (folder / "labels").rename(tmp_path / "later")
    assert user.open(folder / "frames").outline is None
    user.open((tmp_path / "later").rename(folder / "labels"))
    assert len(user.session.cases) == 1
    assert user.case.outline.volume_ml == pytest.approx(GLAND_ML, rel=0.02)


def test_a_frame_that_cannot_be_read_shows_no_other_in_its_place(user, native, tmp_path):
    (tmp_path / "fan/frames/IM005.dcm").unlink()
    user.wheel(native, 5 - native.canvas.index)
    user.wait()
    assert native.backdrop.image is None
    user.wheel(native, 1)
    user.wait()
    assert native.canvas.index == 6


def test_the_native_frame_is_saved_as_a_picture(user, native, file_dialog, tmp_path):
    turn_to(user, native, BEAD_FRAME)
    file_dialog(tmp_path / "frame.png")
    user.menu("picture_native")
    picture = Image.open(tmp_path / "frame.png").convert("L")
    at = native.to_screen(BEAD_AT) * (picture.width / native.width())
    assert picture.getpixel(at.toPoint().toTuple()) == 255


@pytest.mark.parametrize("kind", ["DICOM SEG (", "names the patient"])
def test_a_dicom_seg_is_refused_with_a_way_on_that_works(user, native, file_dialog, tmp_path, kind):
    file_dialog(tmp_path / "out/gland.dcm", kind)
    user.menu("save")
    (refusal,) = user.window.banner.lines
    assert "do not say where its frames lie in the patient. Write .seg.nrrd" in refusal
    assert not (tmp_path / "out").exists()
    file_dialog(tmp_path / "gland.seg.nrrd", "3D Slicer")
    user.menu("save")
    written = read(tmp_path / "gland.seg.nrrd")
    assert written.grid.coincides(user.case.volume.grid)
    assert written.volume_ml == pytest.approx(GLAND_ML, rel=0.03)


def test_the_panels_use_a_clinicians_words(user, native):
    assert user.window.findings.number.text() == "Anonymous case number: 1"
    user.move(native, native.to_screen((15, 13)))
    assert user.window.status.position.text().endswith("mm from the probe    brightness 60")
    user.press("B")
    user.stroke(native, (2, 2), (4, 2))
    user.wait()
    rows = layer_list.rows_of(user.case, user.session.display)
    assert [row.name for row in rows] == ["Gland", "File's outline"]


def test_the_pane_along_a_needle_comes_with_the_first_needle_but_not_while_drawing(user, tmp_path):
    cores = table(tmp_path / "t.csv", ["P1,LBL,3+4"], "patient_id,site,grade")
    user.open(write_fan(tmp_path / "P1"), cores)
    view = user.window.volume_view
    user.press("N")
    user.click_at(view.native.pane, (8, 20), (16, 10))
    user.wait()
    assert (len(user.case.tracks), view.needle.isVisible()) == (1, False)
    user.press("V")
    assert view.needle.isVisible()
