import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from tests.biopsies import pages
from tests.formats.dicom.dicom_files import save, ultrasound
from tests.gui.drawn import path_of
from tests.gui.sweeps.fans import GLAND_ML, PIXEL_MM, cut, write_fan
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats.writing import write
from trusviewer.session import wording

pytestmark = pytest.mark.usefixtures("no_3d")
EVEN = np.linspace(-36, 36, 37)


def declare(user, kind=None, for_all=False, edge="", **texts):
    """Fill the dialog in, and return its complaint."""
    user.press("Ctrl+Shift+K")
    dialog = QApplication.activeModalWidget()
    for box in filter(None, (kind and getattr(dialog, kind), for_all and dialog.for_all)):
        QTest.mouseClick(box, Qt.MouseButton.LeftButton, pos=QPoint(8, box.height() // 2))
    dialog.probe_edge.setCurrentText(edge)
    for name, text in texts.items():
        user.type(getattr(dialog, name), text, enter=False)
    user.click(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    complaint = dialog.error.text()
    dialog.close()
    user.wait()
    user.activate()
    return complaint


@pytest.fixture
def cine(user, tmp_path):
    pictures = np.array([cut(angle)[0] for angle in EVEN])
    save(tmp_path / "cine.dcm", ultrasound(pictures, FrameTime=50, PixelSpacing=[PIXEL_MM] * 2))
    return user.open(tmp_path / "cine.dcm")


def test_a_cine_becomes_a_fan_then_a_series_then_a_cine_again(user, cine):
    assert "angle must be a number" in declare(user, "fan", first="-36", last="x")
    assert "Enter the first angle" in declare(user, "fan")
    assert "must differ" in declare(user, "fan", first="5", last="5")
    assert "radius is from" in declare(user, "fan", first="-36", last="36", radius="nan")
    assert cine.frame
    assert declare(user, "fan", first="-36", last="36,0") == ""
    assert cine.sweep.geometry.positions == pytest.approx(EVEN)
    assert user.window.volume_view.native.isVisible()
    dark = np.count_nonzero((cine.volume.voxels_zyx < 90) & (cine.volume.voxels_zyx > 0))
    assert cine.volume.grid.volume_ml(dark) == pytest.approx(GLAND_ML, rel=0.03)
    assert cine.sweep.probe_edge_assumed
    assert declare(user, edge="The top") == ""
    assert (cine.sweep.geometry.probe_at_top, cine.sweep.probe_edge_assumed) == (True, False)
    assert declare(user, "stepper", step="0.5") == ""
    assert cine.sweep.geometry.positions[-1] == 18
    assert declare(user, "as_file") == ""
    assert (user.window.frame_view.isVisible(), len(cine.frame.pixels)) == (True, 37)


def test_a_cine_that_was_drawn_on_keeps_its_work(user, cine):
    user.press("B")
    user.stroke(user.window.frame_view.panes[0], (5, 5), (10, 5))
    assert "drawn on" in declare(user, "fan", first="-36", last="36")
    assert cine.needle
    user.press("Ctrl+Z")
    assert declare(user, "fan", first="-36", last="36") == ""
    assert cine.sweep
    user.stroke(user.window.volume_view.native.pane, (5, 5), (10, 5))
    assert "cannot move" in declare(user, "as_file")
    assert (bool(cine.drawn), user.window.banner.lines) == (True, [])


def test_a_stack_with_a_mask_becomes_a_fan(user, tmp_path, file_dialog):
    pictures, glands = map(np.array, zip(*map(cut, EVEN), strict=True))
    grid = Grid(pictures.shape[::-1], (PIXEL_MM, PIXEL_MM, 2.0))
    write(tmp_path / "stack.nrrd", Volume(pictures, grid))
    write(tmp_path / "stack_mask.nrrd", Mask(glands, grid))
    case = user.open(tmp_path / "stack.nrrd", tmp_path / "stack_mask.nrrd")
    user.press("A")
    assert declare(user, "fan", first="-36", last="36") == ""
    assert case.drawn.volume_ml == pytest.approx(GLAND_ML, rel=0.02)
    assert case.review is Review.UNREVIEWED
    assert declare(user, edge="The bottom") == ""
    assert "probe at the bottom" in wording.geometry(case.volume)
    user.press("A")
    file_dialog(tmp_path / "report.pdf")
    user.menu("report")
    text = " ".join(pages(tmp_path / "report.pdf"))
    assert f"{case.drawn.volume_ml:.1f} mL, accepted, probe radius 12.5 mm" in text
    assert "declared the frames a fan, in equal steps from -36.0° to +36.0°" in text
    assert "put the probe at the bottom" in " ".join(text.split())


def test_a_new_radius_keeps_the_work_on_the_frames_and_changes_the_volume(user, tmp_path):
    case = user.open(write_fan(tmp_path / "fan"))
    native = user.window.volume_view.native
    native.slider.setValue(21)
    user.wait()
    user.press("B")
    user.click_at(native.pane, (6, 3))
    before = case.outline.volume_ml
    assert declare(user, radius="15", for_all=True) == ""
    assert case.outline.volume_ml / before == pytest.approx(25.5 / 23, rel=0.01)
    assert user.window.panel.form.planimetric.text().endswith("probe radius 15 mm")
    native.slider.setValue(21)
    user.wait()
    assert path_of(native.pane, "gland").contains(QPointF(6, 3))
    user.press("Ctrl+Z")
    assert not path_of(native.pane, "gland").contains(QPointF(6, 3))
    other = user.open(write_fan(tmp_path / "other", angles=EVEN, patient="P2"))
    assert other.volume.grid.probe_radius_mm == 15


def test_calibrating_a_sweep_scales_its_frames(user, tmp_path):
    case = user.open(write_fan(tmp_path / "fan"))
    pane = user.window.volume_view.native.pane
    user.press("M")
    user.stroke(pane, (5, 5), (15, 5))
    frame = pane.canvas.index
    user.press("Ctrl+K")
    dialog = QApplication.activeModalWidget()
    user.type(dialog.length, "12", enter=False)
    user.click(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    assert dialog.error.text() == ""
    user.wait()
    assert case.sweep.geometry.spacing_mm == pytest.approx((0.24, 0.24))
    user.window.volume_view.native.slider.setValue(frame)
    user.wait()
    assert [ruler.text for ruler in pane.rulers()] == ["12.0 mm"]
