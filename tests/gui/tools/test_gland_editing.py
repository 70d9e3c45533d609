import numpy as np
import pytest
from PySide6.QtCore import QEvent

from tests.gui.conftest import Button
from tests.gui.drawn import path_of
from tests.phantoms import l_mask, noise_volume
from trusviewer.domain.geometry import Grid
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write

GRID = Grid((80, 50, 30), (0.5, 1.0, 2.0), (3, 4, 5), ((0, -1, 0), (0, 0, 1), (-1, 0, 0)))


@pytest.fixture
def panes(user, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume(GRID))
    write(tmp_path / "w.nrrd", noise_volume())
    user.open(tmp_path)
    return user.window.volume_view.panes


def gland(user):
    return user.case.outline.mask.inside_zyx


def test_the_brush_paints_millimetres_in_the_plane_under_it(user, panes):
    user.press("B")
    user.window.tools.size_box.setValue(12)
    for pane in panes:
        user.click_at(pane, pane.canvas.point((30, 20, 10)))
        z, y, x = np.nonzero(gland(user))
        centre = [30, 20, 10]
        centre[pane.plane.normal] = user.case.view.crosshair_xyz[pane.plane.normal]
        offsets_mm = (np.c_[x, y, z] - centre) * GRID.step_xyz
        assert not offsets_mm[:, pane.plane.normal].any()
        assert np.linalg.norm(offsets_mm, axis=1).max() <= 6.001
        assert len(x) * np.prod(pane.canvas.step) == pytest.approx(36 * np.pi, rel=0.06)
        user.press("Ctrl+Z")
        assert user.case.outline is None


def test_draw_fill_smooth_and_keep_largest_and_the_figures_follow(user, panes):
    axial, findings = panes[0], user.window.findings
    user.press("P")
    for _ in range(2):
        user.click_at(axial, (10, 10), (30, 10), (30, 30), (10, 30), (10, 10))
        user.wheel(axial, 9)
    assert findings.figure.text() == "0.8 mL"
    user.press("I")
    user.wait()
    assert findings.figure.text() == "4.0 mL"
    assert user.case.outline.surface.volume_ml == pytest.approx(4, rel=0.1)

    user.press("B")
    user.click_at(axial, (50, 4))
    assert gland(user).sum() > 4000
    user.press("K")
    user.wait()
    assert gland(user).sum() == 4000
    block = gland(user).copy()
    user.press("O")
    user.wait()
    assert (gland(user) != block).any()
    assert gland(user).sum() == pytest.approx(4000, rel=0.02)


def test_250_strokes_undo_and_redo_after_reopening(user, panes, new_user, tmp_path):
    user.press("B")
    user.window.tools.size_box.setValue(0.2)
    for number in range(250):
        user.click_at(panes[0], (1 + 2 * (number % 25), 0.25 + number // 25))
    drawn = gland(user).copy()
    assert (drawn.sum(), user.window.close()) == (250, True)

    again = new_user()
    again.open(tmp_path / "v.nrrd")
    for _ in range(249):
        again.press("Ctrl+Z")
    assert gland(again).sum() == 1
    for _ in range(249):
        again.press("Ctrl+Shift+Z")
    assert np.array_equal(gland(again), drawn)


def test_a_stroke_that_a_case_change_interrupts_stays_on_its_own_case(user, panes):
    first, pane, left = user.case, panes[0], Button.LeftButton
    user.press("B")
    user.mouse(pane, QEvent.Type.MouseButtonPress, pane.to_screen((10, 10)), left, left)
    user.press("PgDown")
    user.mouse(pane, QEvent.Type.MouseMove, pane.to_screen((2, 5)), held=left)
    user.mouse(pane, QEvent.Type.MouseButtonRelease, pane.to_screen((2, 5)), left)
    user.wait()
    assert (user.case.outline, len(first.saving.record.history.edits)) == (None, 1)


def test_a_model_never_replaces_a_persons_outline(user, new_user, simulated_volumes):
    case = user.open(path := min((simulated_volumes / "images").iterdir()))
    pane = user.window.volume_view.panes[0]
    user.press("Ctrl+R")
    user.wait()
    automatic = gland(user).copy()
    user.press("E")
    user.click_at(pane, pane.canvas.point(case.view.crosshair_xyz))
    corrected = gland(user).copy()
    assert 0 < (automatic ^ corrected).sum() < 50
    for keys in ("Return", "Ctrl+R"):
        user.press(keys)
        user.wait()

    again = new_user()
    for each in (case, again.open(path)):
        assert [
            np.array_equal(o.mask.inside_zyx, m)
            for o, m in zip(each.outlines, (corrected, automatic), strict=True)
        ] == [True] * 2
        assert (each.review, each.outline.mask.review) == ("accepted", "accepted")
    assert "gland-compact" in again.window.findings.credit.text()
    assert not path_of(again.window.volume_view.panes[0], "other gland").isEmpty()
    again.menu("again")
    assert (np.array_equal(gland(again), automatic), again.case.review) == (True, "unreviewed")


@pytest.mark.parametrize(
    ("kind", "ending"), [("NIfTI", ".nii.gz"), ("NRRD", ".nrrd"), ("Slicer", ".seg.nrrd")]
)
def test_an_exported_outline_reads_back_voxel_for_voxel(
    user, panes, tmp_path, file_dialog, kind, ending
):
    write(tmp_path / "m.nrrd", l_mask(GRID))
    user.open(tmp_path / "m.nrrd")
    user.press("B")
    user.stroke(panes[1], (10, 10), (20, 25))
    file_dialog(tmp_path / "out", kind)
    user.menu("save")
    back = read(tmp_path / f"out{ending}")
    assert (np.array_equal(back.inside_zyx, gland(user)), back.grid.coincides(GRID)) == (True, True)

    for taken in ("out", "v.nrrd", "m.nrrd"):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        file_dialog(tmp_path / taken, kind)
        user.stroke(panes[1], (30, 10), (20, 25))
        user.menu("save")
        assert taken in user.window.banner.lines[0]
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("ahead", [True, False])
def test_a_first_stroke_never_changes_the_outline_that_it_copies(user, tmp_path, no_3d, ahead):
    write(tmp_path / "v.nrrd", noise_volume())
    write(tmp_path / "v_mask.nrrd", l_mask())
    case, pane = user.open(tmp_path), user.window.volume_view.panes[0]
    user.press("B")
    if not ahead:
        assert user.session.editor.spare.take(case.outline)
    for _ in range(2):
        user.stroke(pane, (3, 12), (3.5, 13))
        drawn, original = (each.mask.inside_zyx for each in case.outlines)
        assert np.array_equal(original, l_mask().inside_zyx)
        assert (drawn >= original).all()
        assert (
            case.outline.volume_ml == case.volume.grid.volume_ml(drawn.sum()) > l_mask().volume_ml
        )
        user.press("Ctrl+Z")
        user.wait()
        assert (case.drawn, drawn.any()) == (None, False)
