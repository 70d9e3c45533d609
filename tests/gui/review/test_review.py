"""One selection everywhere, and a left core on the left."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from tests import biopsies
from tests.biopsies import LEFT, RIGHT, SCRAMBLED, TARGET, UNPLACED
from tests.phantoms import noise_volume, oblique_grid
from trusviewer.figures.figure import Label, Picture
from trusviewer.formats.writing import write
from trusviewer.report import colours

_OBLIQUE = replace(
    oblique_grid((80, 70, 60), (8, -6, 9)), step_xyz=(0.9, 0.8, 1.1), origin_lps=(0, 0, 0)
)
OBLIQUE = replace(_OBLIQUE, origin_lps=tuple((-30, 0, 0) - _OBLIQUE.point_lps((40, 35, 30))))


def pixels(widget):
    picture = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    rows = np.array(picture.constBits()).reshape(picture.height(), -1, 4)
    return rows[..., :3].astype(int)


def across(widget, look, above=1.0):
    """How far across the widget that colour is, at any brightness, from 0 to 1."""
    seen = pixels(widget)
    seen = seen[: int(len(seen) * above)]
    hue = seen / np.maximum(seen.max(axis=2, keepdims=True), 1)
    columns = np.nonzero(
        (abs(hue - np.divide(look.colour, max(look.colour))).max(axis=2) < 0.04)
        & (seen.max(axis=2) > 110)
    )[1]
    return np.median(columns) / seen.shape[1]


def click_row(user, number):
    table = user.window.cores
    at = table.visualItemRect(table.topLevelItem(number - 1)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=at)
    user.wait()


def labels(figure):
    return {item.text: item.at for item in figure.items if isinstance(item, Label)}


@pytest.mark.parametrize("grid", [SCRAMBLED, OBLIQUE, None], ids=["scrambled", "oblique", "table"])
def test_a_left_core_is_on_the_patients_left_in_every_view(user, tmp_path, grid):
    user.open(biopsies.patient(tmp_path, grid) if grid else biopsies.table(tmp_path / "t.csv"))
    view, core_map = user.window.volume_view, user.window.panel.map
    click_row(user, 3)
    click_row(user, 1)
    assert labels(core_map.figure)["R"][0] < labels(core_map.figure)["L"][0]
    assert across(core_map, colours.BENIGN) < 0.55 < across(core_map, colours.SIGNIFICANT)
    for pane in view.panes[::2]:
        assert (pane.letters()["right"], across(pane, colours.SIGNIFICANT) > 0.55) == ("L", True)
    for key, left_is_right in (("F3", True), ("F7", True), ("F4", False)):
        user.press(key)
        user.wait()
        assert (across(view.stage, colours.SIGNIFICANT, above=0.75) > 0.5) == left_is_right
        assert (view.stage.camera.rotation[0, 0] > 0.99) == left_is_right  # The marker's L.
    if grid:  # The tissue there is the left core's, in the sagittal plane and along the needle.
        x, y, z = user.case.view.crosshair_xyz
        assert user.case.volume.voxels_zyx[z, y, x] == 250
        for number, brightness in ((1, 255), (2, 55)):
            click_row(user, number)
            (picture,) = [
                item.pixels for item in view.needle.figure.items if isinstance(item, Picture)
            ]
            row, column = np.array(picture.shape) // 2
            assert picture[row, round(0.75 * column) : round(1.25 * column)] == pytest.approx(
                brightness, abs=6
            )
            found = labels(view.needle.figure)
            assert found["A"][0] < found["Tip"][0] < found["18.0 mm"][0] < found["P"][0]


def test_clicking_a_core_anywhere_selects_it_everywhere(user, tmp_path):
    case, window = user.open(biopsies.patient(tmp_path)), user.window
    view, core_map = window.volume_view, window.panel.map

    def selected():
        user.wait()
        number = list(case.biopsy.cores).index(user.session.reader.core_key) + 1
        assert window.cores.selectedItems()[0].text(0) == str(number)
        assert window.panel.form.core.title.text().startswith(f"Core {number}")
        assert any(f"ore {number}" in text for text in labels(view.needle.figure))
        return user.session.reader.core_key, case.volume.grid.point_lps(case.view.crosshair_xyz)[
            ::2
        ]

    assert selected()[0] == LEFT  # The worst.
    user.click(core_map, core_map.to_screen(core_map.figure.spots[TARGET]))
    assert selected() == (TARGET, pytest.approx([-24, -9], abs=0.6))
    user.click(view.stage, view.stage.track_lines()[LEFT].center())
    assert selected() == (LEFT, pytest.approx([-16, 8], abs=0.6))
    (right,) = [track for track in case.tracks if track.name == RIGHT]
    user.click(view.panes[2], view.panes[2].track_line(right).center())
    assert selected() == (RIGHT, pytest.approx([-38, 0], abs=0.8))
    user.press(".")
    assert selected()[0] == TARGET
    click_row(user, 4)
    assert selected() == (UNPLACED, pytest.approx([-24, -9], abs=0.6))
    assert (UNPLACED in core_map.figure.spots, UNPLACED in view.stage.track_lines()) == (
        True,
        False,
    )
    assert list(labels(view.needle.figure)) == ["Core 4 has no coordinates"]
    before = pixels(view.stage)
    user.press("Y")
    user.wait()
    assert (pixels(view.stage) != before).any()


def test_any_pane_saves_as_a_large_picture_with_no_identity(user, tmp_path, file_dialog):
    user.open(biopsies.patient(tmp_path / "data"))
    user.press(".")
    view = user.window.volume_view
    for pane in (view.panes[2], view.stage, view.needle, user.window.panel.map):
        user.wait()
        pane.setFocus()
        file_dialog(tmp_path / "figure.png")
        user.menu("picture")
        with Image.open(tmp_path / "figure.png") as saved:
            assert (saved.width, set(saved.info) - {"dpi"}) == (1500, set())
            small = saved.convert("RGB").resize(pixels(pane).shape[1::-1], Image.Resampling.BOX)
        assert abs(np.asarray(small) - pixels(pane)).mean() < 5


def test_calipers_give_the_ellipsoid_and_the_density(user, tmp_path):
    case, form = user.open(biopsies.patient(tmp_path)), user.window.panel.form
    assert [float(field.text()) for field in form.diameters] == pytest.approx([50, 35, 40], abs=1)
    user.press("D")
    axial = user.window.volume_view.panes[0]
    end = max(
        (axial.canvas.point(end) for end in case.diameters[1]), key=lambda p: axial.to_screen(p).x()
    )
    before = float(form.diameters[0].text())
    user.drag(
        axial, axial.to_screen(end), axial.to_screen(end) - QPointF(10 / axial.units_per_pixel, 0)
    )
    assert float(form.diameters[0].text()) == pytest.approx(before - 10, abs=0.06)
    for field, text in zip(form.diameters, ("50", "35,0", "40"), strict=True):
        user.type(field, text)
    assert (form.ellipsoid.text(), form.density.text()) == (
        "36.7 mL, measured",
        "0.164 ng/mL/mL, by the ellipsoid",
    )
    user.click(form.accept)
    assert (
        form.planimetric.text().endswith("accepted"),
        "accepted outline" in form.density.text(),
    ) == (True, True)
    user.click(form.reject)
    assert (form.planimetric.text(), case.outline, case.review) == (
        "Outline rejected",
        None,
        "unreviewed",
    )
    user.press("Del")
    assert form.density.text() == "None: no volume"
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    assert (case.review, case.outline.volume_ml) == ("accepted", pytest.approx(36.65, abs=0.2))


@pytest.mark.real_data
def test_tcia_patient_0396(user, real_data):
    user.open(real_data / "biopsy" / "tcia-cores.csv")
    worklist, panel = user.window.worklist, user.window.panel
    user.type(worklist.search, "0396")
    user.wait()
    assert [worklist.topLevelItem(0).text(n) for n in (1, 2)] == ["2", "11 of 17"]
    assert (panel.headline.text(), len(user.case.tracks)) == ("11 of 17 positive", 17)
    assert "Highest grade group 2" in panel.figures.text()
    assert (panel.form.psa.text(), panel.form.volume.text(), panel.form.density.text()[:5]) == (
        "12.2",
        "42.65",
        "0.286",
    )
    assert user.window.size().toTuple() == (1366, 768)


def test_the_planes_have_the_needles_room_until_a_core_has_one(user, tmp_path):
    write(tmp_path / "P7.nrrd", noise_volume(SCRAMBLED))
    cores = biopsies.table(tmp_path / "t.csv", ["P7,L apex,3+4"], "patient_id,site,grade")
    user.open(tmp_path / "P7.nrrd", cores)
    view = user.window.volume_view
    assert (len(user.case.biopsy.cores), view.needle.isVisible()) == (1, False)
    size = view.panes[0].size()
    user.press("N")
    user.click_at(view.panes[0], (10, 10))
    user.wait()
    assert view.panes[0].size() == size
    user.click_at(view.panes[0], (20, 20))
    user.wait()
    assert view.needle.isVisible()
