from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QColorDialog

from tests.biopsies import SCRAMBLED, patient, table
from tests.formats.dicom import dicom_files
from tests.gui.conftest import Button
from tests.gui.drawn import has_map, path_of
from tests.gui.sweeps.fans import write_fan
from tests.labels.files import ball, segmentation
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Review
from trusviewer.formats.writing import write
from trusviewer.gui.dialogs import report_dialogs
from trusviewer.session.editing import calibration
from trusviewer.session.view import figures, scene3d
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.display import Tool

pytestmark = pytest.mark.usefixtures("no_3d")


def panel(user):
    if not user.window.panel.layers.isVisible():
        user.press("Shift+L")
    user.wait()
    return user.window.panel.layers


def listed(user):
    tree = panel(user).list
    items = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return {item.text(0): item.text(1) for item in items}


def click_row(user, name, tick=False):
    tree = panel(user).list
    item = tree.topLevelItem(list(listed(user)).index(name))
    tree.scrollToItem(item)
    row = tree.visualItemRect(item)
    at = QPoint(row.left() + 10, row.center().y()) if tick else row.center()
    QTest.mouseClick(tree.viewport(), Button.LeftButton, pos=at)
    user.wait()


def pick(choice, text):
    choice.setCurrentText(text)
    choice.activated.emit(choice.currentIndex())
    choice.textActivated.emit(text)


def at(pane, point_lps):
    return pane.canvas.point(SCRAMBLED.index_xyz(point_lps))


def voxels(user, number=0):
    inside = user.case.label_on_show(user.case.labels[number])
    return 0 if inside is None else int(inside.sum())


@pytest.fixture
def axial(user, tmp_path):
    user.open(patient(tmp_path / "in"))
    return user.window.volume_view.panes[0]


def test_a_lesion_is_drawn_named_scored_saved_and_reported(user, axial, new_user, cli):
    case = user.case
    user.press("A")
    gland = case.outline.mask.inside_zyx.copy()
    case.move_crosshair(SCRAMBLED.index_xyz((-16, 3, 8)))
    user.press("Ctrl+L")
    user.press("Ctrl+Shift+B")
    user.window.tools.size_box.setValue(10)
    user.click_at(axial, at(axial, (-16, 3, 8)))
    assert (listed(user)["Lesion 1"], user.window.tools.layer.currentText()) == (
        "0.52 mL",
        "on Lesion 1",
    )
    form = panel(user).form
    assert form.figures.text().splitlines() == [
        "Longest diameter 9.9 mm",
        "Left, posterior lateral base",
        "Cores through it: 1 (9.9 mm)",
    ]
    user.type(form.name, "<b>Roe")
    pick(form.score, "PRI-MUS 4")
    user.wait()
    assert case.review is Review.ACCEPTED
    assert np.array_equal(case.outline.mask.inside_zyx, gland)

    layers, (region,) = layers_of(case, user.session.display), case.labels
    assert path_of(axial, region.label.key).contains(QPointF(*at(axial, (-16, 3, 8))))
    assert region.label.colour in [solid.colour for solid in scene3d.solids(case.volume, layers)]
    along = figures.along_needle(case, layers, case.tracks[0], None, (200, 200))
    assert region.label.colour in [getattr(item, "colour", None) for item in along.items]

    study = user.session.study.path
    (lesion,) = cli("report", study, "--json", "--keep-identity").json["biopsies"][0]["lesions"]
    assert (lesion["name"], lesion["pri_mus"], lesion["side"]) == ("<b>Roe", 4, "left")
    other = new_user()
    other.open(study)
    assert listed(other)["<b>Roe"] == "0.52 mL"
    click_row(other, "<b>Roe")
    assert other.case.view.crosshair_xyz == case.view.crosshair_xyz
    other.click(panel(other).delete)
    assert "<b>Roe" not in listed(other)
    for name, size in (("<b>Roe", "0.52 mL"),) * 2 + (
        ("Lesion 1", "0.52 mL"),
        ("Lesion 1", "not drawn"),
    ):
        other.press("Ctrl+Z")
        assert listed(other)[name] == size


def test_every_tool_works_on_the_chosen_label_and_on_nothing_else(user, axial):
    gland_ml = user.case.outline.volume_ml
    user.press("Ctrl+L")
    user.press("P")
    for _ in range(2):
        user.click_at(axial, (14, 9), (21, 9), (21, 18), (14, 18), (14, 9))
        user.wheel(axial, 4)
    assert voxels(user) == 2 * 100
    user.press("I")
    assert (listed(user)["Lesion 1"], voxels(user)) == ("0.32 mL", 5 * 100)
    user.wheel(axial, -4)
    user.press("E")
    user.click_at(axial, (17, 13))
    assert voxels(user) < 490

    user.press("Shift+B")
    pick(user.window.tools.layer, "on a new lesion")
    user.click_at(axial, (40, 20), (45, 25), (40, 30), (35, 25))
    fitted = voxels(user, 1)
    assert fitted * 0.63 == pytest.approx(4 / 3 * np.pi * 125, rel=0.15)
    user.click_at(axial, (46, 19))
    assert voxels(user, 1) > fitted
    assert (user.case.drawn, user.case.outline.volume_ml) == (None, gland_ml)
    click_row(user, "Gland")
    user.press("B")
    user.click_at(axial, (3, 3))
    assert user.case.drawn.volume_ml > gland_ml


def test_a_files_lesion_is_edited_without_the_file_and_exported(user, tmp_path, file_dialog):
    folder = patient(tmp_path / "in")
    (folder / "P7_mask.nrrd").unlink()
    inside = ball((-16, 3, 8), 5)
    parts = (ball((-30, 0, 0), 19), "Prostate"), (inside, "Tumor Roe", "", (9, 8, 250))
    file = segmentation(tmp_path / "P7.seg.nrrd", SCRAMBLED, *parts)
    user.open(folder)
    file_dialog(file)
    user.menu("mask")
    user.menu("load_labels")
    assert list(listed(user)) == ["Gland", "Tumor Roe", "Needles"]
    click_row(user, "Tumor Roe")
    axial = user.window.volume_view.panes[0]
    user.press("E")
    user.click_at(axial, at(axial, (-16, 3, 8)))
    erased = inside.sum() - voxels(user)
    assert 10 < erased < 30
    for kind, name in (("(*.seg.nrrd", "Lesion 1"), ("as typed", "Tumor Roe")):
        file_dialog(out := tmp_path / f"{name}.seg.nrrd", kind)
        user.menu("export_labels")
        (lesion,) = api.measure_labels(folder / "P7.nrrd", out)
        assert (lesion.name, lesion.colour, lesion.side) == (name, (9, 8, 250), "left")
        assert lesion.volume_ml == pytest.approx((inside.sum() - erased) * 0.00063)
    user.press("Ctrl+Z")
    assert (user.case.labels[0].from_file, voxels(user)) == (True, inside.sum())


def test_the_list_hides_colours_and_fills(user, axial, monkeypatch):
    middle, crosshair = at(axial, (-25, 6, 0)), user.case.view.crosshair_xyz
    grey = user.colour(axial, middle)
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor(255, 0, 0))
    user.click(panel(user).colour)
    panel(user).opacity.setValue(100)
    assert user.colour(axial, middle) == QColor(255, 0, 0)
    click_row(user, "Gland", tick=True)
    assert (user.colour(axial, middle), user.case.view.crosshair_xyz) == (grey, crosshair)
    user.press("B")
    user.click_at(axial, (3, 3))
    assert user.colour(axial, middle) == QColor(255, 0, 0)  # No edit is made unseen.


def test_the_list_hides_and_fades_a_models_maps(user, rf_path):
    user.open(rf_path)
    user.menu("classify")
    first, second = user.window.frame_view.panes
    cancer, benign = (name for name in listed(user) if name.startswith(("Cancer", "Benign")))
    click_row(user, benign, tick=True)
    assert (has_map(first), second.isVisible()) == (True, False)
    click_row(user, cancer)
    panel(user).opacity.setValue(20)
    assert first.map.style.opacity == 0.2
    click_row(user, cancer, tick=True)
    assert not has_map(first)


def test_a_cines_lesion_is_filled_between_frames_and_found_again(user, tmp_path):
    frames = np.full((8, 60, 80), 90, np.uint8)
    cine = dicom_files.ultrasound(frames, FrameTime=50, PixelSpacing=[0.5, 0.25])
    user.open(dicom_files.save(tmp_path / "cine.dcm", cine))
    pane = user.window.frame_view.panes[0]
    user.press("Ctrl+L")
    user.press("P")
    for time, right in ((1, 8), (5, 12)):
        user.session.show_time(time)
        user.wait()
        user.click_at(pane, (4, 10), (right, 10), (right, 16), (4, 16), (4, 10))
    user.press("I")
    assert listed(user) == {"Gland": "not drawn", "Lesion 1": "48.0 mm²"}
    (lesion,) = user.session.reader.sheet.lesions
    assert (lesion.frames, lesion.side, lesion.volume_ml) == ((1, 2, 3, 4, 5), None, None)
    user.session.show_time(7)
    click_row(user, "Lesion 1")
    assert user.case.view.time_index == 5


def test_a_sweeps_lesion_and_ruler_lie_on_its_frames(user, tmp_path):
    user.open(write_fan(tmp_path / "fan"))
    native = user.window.volume_view.native.pane
    native.setFocus()
    frame = native.canvas.index
    user.press("M")
    user.stroke(native, (5, 5), (11, 13))
    user.press("Ctrl+L")
    user.click_at(native, (15, 15))
    user.wheel(native, 9)
    user.wait()
    key = user.case.view.label_key
    assert (path_of(native, key).isEmpty(), native.rulers()) == (True, [])
    click_row(user, "Ruler 1")
    assert (native.canvas.index, len(native.rulers())) == (frame, 1)
    assert path_of(native, key).contains(QPointF(15, 15))
    (lesion,) = user.session.reader.sheet.lesions
    assert (lesion.side, lesion.longest_mm) == (None, pytest.approx(4, abs=0.5))


def test_rulers_are_named_listed_gone_to_and_reported(
    user, axial, cli, file_dialog, tmp_path, monkeypatch
):
    user.press("M")
    for step in range(5):
        user.stroke(axial, (20, 20 + step / 2), (30 + step, 20 + step / 2))
    axial.repaint()
    assert len(axial.ruler_labels) == 5
    assert not any(a.intersects(b) for a, b in combinations(axial.ruler_labels, 2))
    index = axial.canvas.index
    user.wheel(axial, 7)
    click_row(user, "Ruler 2")
    assert axial.canvas.index == index
    user.type(panel(user).form.name, "Ruler 1")
    assert user.window.banner.lines == ["Not renamed: that name is taken"]
    user.type(panel(user).form.name, "Roe")
    click_row(user, "Ruler 1")
    user.click(panel(user).delete)
    assert list(listed(user).items())[2:4] == [("Roe", "11.0 mm"), ("Ruler 3", "12.0 mm")]
    assert axial.rulers()[0].text == "Roe: 11.0 mm"
    for option, name in (((), "Ruler 1"), (("--keep-identity",), "Roe")):
        (biopsy,) = cli("report", user.session.study.path, "--json", *option).json["biopsies"]
        first = biopsy["measurements"][0]
        assert (first["name"], first["length_mm"]) == (name, 11)

    saved, enlarged = [], report_dialogs._enlarged
    spy = lambda pane, scale: saved.append(pane.rulers()[0].text) or enlarged(pane, scale)  # noqa: E731
    monkeypatch.setattr(report_dialogs, "_enlarged", spy)
    file_dialog(tmp_path / "figure.png", "Picture (")
    user.menu("picture_Axial")
    assert (saved, axial.rulers()[0].text) == (["11.0 mm"], "Roe: 11.0 mm")


def test_delete_takes_what_is_chosen_and_leaves_no_voxel(user, axial):
    user.press("M")
    user.stroke(axial, (20, 20), (30, 20))
    user.press("Ctrl+L")
    user.click_at(axial, (40, 25))
    user.press("Del")
    assert list(listed(user)) == ["Gland", "Needles", "Ruler 1"]
    assert not any(map(user.case.annotations.count, user.case.annotations.reach))
    click_row(user, "Ruler 1")
    user.press("Del")
    assert list(listed(user)) == ["Gland", "Needles"]


def test_a_new_calibration_rescales_a_label_and_blinding_hides_a_files(user, tmp_path):
    folder = patient(tmp_path / "in")
    parts = (ball((-30, 0, 0), 19), "Prostate"), (inside := ball((-16, 3, 8), 5), "Tumor")
    segmentation(folder / "P7_mask.nrrd", SCRAMBLED, *parts)
    user.open(folder)
    calibration.set_spacing(user.session, user.case, (2.0, 1.4, 1.8))
    user.wait()
    (lesion,) = user.session.reader.sheet.lesions
    assert lesion.volume_ml == pytest.approx(8 * inside.sum() * 0.00063)
    assert lesion.longest_mm == pytest.approx(20, abs=0.5)
    user.press("Ctrl+B")
    assert "Tumor" not in listed(user)


def test_a_lesion_on_a_cores_frame_is_reported_with_its_needle(user, tmp_path, cli):
    for name in ("c1", "c2"):
        write(
            tmp_path / f"{name}.nrrd",
            Frame(np.full((1, 60, 80), ord(name[1]), np.uint8), (0.25, 0.5), SpacingSource.HEADER),
        )
    table(tmp_path / "cores.csv", ["P1,c1,Benign", "P1,c2,3+4"], "patient_id,core_id,grade")
    user.open(tmp_path)
    user.session.select(user.session.cases[1])
    user.wait()
    pane = user.window.frame_view.panes[0]
    user.press("N")
    user.click_at(pane, (2, 4), (14, 20))
    user.press("Ctrl+L")
    user.press("P")
    user.click_at(pane, (5, 2), (11, 2), (11, 28), (5, 28), (5, 2))
    user.wait()
    (lesion,) = cli("report", user.session.study.path, "--json").json["biopsies"][0]["lesions"]
    assert (lesion["area_mm2"], lesion["frame_of_core"], lesion["side"]) == (156, 2, None)
    assert lesion["cores"] == [{"core": 2, "length_mm": 10}]


def test_hiding_names_for_a_picture_leaves_its_pixels_blanked(
    user, axial, file_dialog, tmp_path, monkeypatch
):
    blank = lambda image: replace(image, voxels_zyx=np.zeros_like(image.voxels_zyx))  # noqa: E731
    monkeypatch.setattr("trusviewer.export.deidentify.for_figure", blank)
    white = {}
    for kind in ("Picture (", "scanner's text"):
        file_dialog(path := tmp_path / f"{len(white)}.png", kind)
        user.menu("picture_needle")
        white[kind] = (np.asarray(Image.open(path).convert("L")) > 240).mean()
    assert white["Picture ("] < 0.01 < 0.05 < white["scanner's text"]


def test_a_new_lesion_after_border_is_painted_with_the_brush(user, axial):
    user.session.display.tool = Tool.BORDER
    user.press("Ctrl+L")
    user.stroke(axial, (14, 9), (21, 9))
    user.wait()
    assert listed(user)["Lesion 1"].endswith(" mL")
