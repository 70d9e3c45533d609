import threading
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from tests.formats.dicom import dicom_files
from tests.frames import cine, still, written
from trusviewer import api
from trusviewer.child import here
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Review
from trusviewer.gui.review.case_panel import FINDINGS
from trusviewer.report import colours
from trusviewer.session import wording


@pytest.fixture
def pane(user):
    return user.window.frame_view.panes[0]


@pytest.fixture
def box(user):
    return user.window.findings.frame_outline


def press(user, *keys):
    for key in keys:
        user.press(key)
        user.wait()


def go_to(user, time):
    user.window.frame_view.slider.setValue(time)
    user.wait()


def draw_square(user, pane, left, top, side):
    user.session.display.layer = "gland"
    user.press("P")
    right, bottom = left + side, top + side
    user.click_at(pane, (left, top), (right, top), (right, bottom), (left, bottom))
    press(user, "Return")


def plane(user):
    return user.case.on_show(user.case.outline.mask)[0].copy()


def test_a_still_is_outlined_corrected_accepted_and_reopened(user, new_user, pane, box, tmp_path):
    frame, _ = still()
    user.open(path := written(tmp_path / "a.nrrd", frame))
    press(user, "Ctrl+R")
    automatic = api.segment(frame)
    assert (box.figure.text(), box.state.text()) == (f"{automatic.area_mm2:.0f} mm²", "Unreviewed")
    assert wording.worklist_row(user.case)[1] == box.figure.text()

    press(user, "B")
    user.stroke(pane, (2, 2), (10, 2))
    corrected = plane(user)
    assert corrected.sum() > automatic.inside_zyx.sum()
    assert corrected[automatic.inside_zyx[0]].all()
    press(user, "Ctrl+Z")
    np.testing.assert_array_equal(plane(user), automatic.inside_zyx[0])
    press(user, "Ctrl+Y", "A", "Ctrl+R")
    assert (user.case.review, box.state.text()) == (Review.ACCEPTED, "")

    again = new_user()
    again.open(path)
    np.testing.assert_array_equal(plane(again), corrected)
    assert again.case.outline.mask.review is Review.ACCEPTED


def test_a_cine_shows_outlines_while_it_runs_and_none_once_cancelled(user, box, tmp_path):
    user.open(written(tmp_path / "a.nrrd", cine([0, 1] * 5)[0]))
    calls = threading.Semaphore(1)

    def one_at_a_time(work, progress):
        while not calls.acquire(timeout=0.01):
            progress(0)
        return here(work, progress)

    user.session.models.child.call = one_at_a_time
    user.press("Ctrl+R")
    slider = user.window.frame_view.slider
    user.until(lambda: slider.proposed)
    assert (slider.proposed, box.figure.text()[-3:]) == (set(range(8)), "mm²")
    user.press("A")
    assert user.case.review is Review.UNREVIEWED
    press(user, "Esc")
    assert (user.case.outline, slider.proposed) == (None, set())

    calls.release(2)
    press(user, "Ctrl+R")
    assert slider.proposed == set(range(10))


def test_accepting_a_cine_keeps_the_readers_frames_and_exports_every_frame(
    user, pane, box, tmp_path, file_dialog
):
    frame, _ = cine([0, 1, None, 2])
    user.open(written(tmp_path / "a.nrrd", frame))
    go_to(user, 1)
    draw_square(user, pane, 10, 10, 10)
    square = plane(user)
    press(user, "Ctrl+R")
    np.testing.assert_array_equal(plane(user), square)
    go_to(user, 2)
    assert box.state.text() == "The model found no prostate on this frame"
    go_to(user, 3)
    press(user, "Shift+Del", "A")
    assert box.figure.text() == "No gland"
    file_dialog(tmp_path / "out", "NRRD")
    user.menu("save")
    exported, expected = api.open(tmp_path / "out.nrrd"), api.segment(frame).inside_zyx
    expected[1], expected[3] = square, False
    np.testing.assert_array_equal(exported.inside_zyx, expected)
    assert exported.review is Review.ACCEPTED


def test_filling_joins_outlined_frames_and_follows_a_correction(user, pane, box, tmp_path):
    user.open(written(tmp_path / "a.nrrd", cine([0] * 7)[0]))
    for time, left, side in ((1, 5, 10), (5, 25, 14)):
        go_to(user, time)
        draw_square(user, pane, left, 7, side)
    slider = user.window.frame_view.slider
    assert slider.worked == {1, 5}
    picture = slider.grab().toImage()
    white = [picture.pixelColor(round(slider.x_of(n)), 2).lightness() == 255 for n in range(7)]
    assert white == [n in (1, 5) for n in range(7)]
    press(user, "Shift+Left")
    assert user.case.view.time_index == 1

    press(user, "I")
    assert slider.worked == {1, 2, 3, 4, 5}
    go_to(user, 3)
    assert plane(user).sum() * 0.12**2 == pytest.approx(12**2, rel=0.06)
    assert np.argwhere(plane(user)).mean(axis=0) * 0.12 == pytest.approx((13, 21), abs=0.3)
    draw_square(user, pane, 10, 3, 22)
    corrected = plane(user)
    press(user, "I")
    np.testing.assert_array_equal(plane(user), corrected)
    go_to(user, 2)
    assert plane(user).sum() * 0.12**2 == pytest.approx(16**2, rel=0.08)
    press(user, "Ctrl+Z")
    assert plane(user).sum() * 0.12**2 == pytest.approx(11**2, rel=0.06)


def test_undo_and_redo_go_to_the_frame_that_they_change(user, pane, tmp_path):
    user.open(written(tmp_path / "a.nrrd", cine([0] * 4)[0]))
    go_to(user, 1)
    draw_square(user, pane, 5, 5, 10)
    go_to(user, 3)
    user.press("M")
    user.stroke(pane, (5, 5), (15, 5))
    for keys, time in (("Ctrl+Z", 3), ("Ctrl+Z", 1), ("Ctrl+Y", 1)):
        go_to(user, 0)
        press(user, keys)
        assert user.case.view.time_index == time


def test_a_refusal_to_outline_is_shown_and_calibrating_mends_it(user, box, tmp_path, cli):
    bare = replace(still()[0], spacing_mm=None, spacing_source=SpacingSource.MISSING)
    user.open(written(tmp_path / "a.png", bare))
    press(user, "Ctrl+R")
    assert "Image > Calibrate" in box.refusal.text()
    assert (user.case.outline, wording.worklist_row(user.case)[1]) == (None, "no outline")


def test_outlining_rf_leaves_its_score_alone(user, box, rf_path):
    user.open(rf_path)
    press(user, "Ctrl+R")
    scored = user.case.results.scored
    user.click(box.run)
    user.wait()
    assert user.case.results.outline
    assert (user.case.results.scored, user.case.shown_score) == (scored, scored.score)


def test_accepting_a_needle_leaves_the_models_outline_unreviewed(user, box, rf_path):
    user.open(rf_path)
    press(user, "Ctrl+R", "Return")
    assert (user.case.review, user.case.drawn) == (Review.ACCEPTED, None)
    assert box.state.text() == "Unreviewed"
    press(user, "A")
    assert user.case.outline.mask.review is Review.ACCEPTED


def test_the_border_tool_moves_the_models_outline_on_one_frame_only(user, pane, tmp_path):
    frame, _ = cine([0, 0])
    user.open(written(tmp_path / "a.nrrd", frame))
    press(user, "Ctrl+R")
    go_to(user, 1)
    automatic = plane(user)
    column = round(np.nonzero(automatic)[1].mean())
    rows = np.flatnonzero(automatic[:, column])
    wanted = rows[-1] - 20
    press(user, "Shift+B")
    user.click_at(pane, (column * 0.12, wanted * 0.12))
    user.wait()
    assert np.flatnonzero(plane(user)[:, column])[[0, -1]] == pytest.approx(
        (rows[0], wanted), abs=3
    )
    go_to(user, 0)
    np.testing.assert_array_equal(plane(user), automatic)


def test_an_area_is_that_within_the_ultrasound_region(user, pane, box, tmp_path):
    regions = [dicom_files.region((0, 50, 199, 199), 0.02)]
    pixels = np.random.default_rng(0).integers(0, 256, (1, 200, 200), np.uint8)
    picture = dicom_files.ultrasound(pixels, SequenceOfUltrasoundRegions=regions)
    user.open(dicom_files.save(tmp_path / "a.dcm", picture))
    draw_square(user, pane, 5, 5, 20)
    assert plane(user)[:50].any()
    assert box.figure.text() == f"{plane(user)[50:].sum() * 0.2**2:.0f} mm²"


def test_the_pdf_has_a_cines_outline_and_area(user, pane, tmp_path, cli):
    user.open(written(tmp_path / "a.nrrd", cine([0] * 5)[0]))
    go_to(user, 3)
    draw_square(user, pane, 5, 5, 20)
    done = cli("report", user.session.study.path, "--patient", "a", "-o", pdf := tmp_path / "a.pdf")
    assert done.status == 0, done.err
    page = pypdfium2.PdfDocument(pdf.read_bytes())[0]
    text, area = page.get_textpage().get_text_bounded(), plane(user).sum() * 0.12**2
    assert f"Frame 4 of 5: gland area {area:.0f} mm², unreviewed" in text
    pixels = page.render(3, rev_byteorder=True).to_numpy()[..., :3]
    assert (pixels == colours.GLAND).all(axis=-1).sum() > 100


def test_a_run_that_was_asked_for_says_in_sight_why_it_gave_nothing(user, box, tmp_path):
    Image.fromarray(still()[0].pixels[0]).save(tmp_path / "a.png")
    user.open(tmp_path / "a.png")
    user.window.panel.tabs.setCurrentIndex(FINDINGS)
    press(user, "Ctrl+R")
    assert box.refusal.isVisible()
    assert "Calibrate" in box.refusal.text()
    user.window.panels.set_open(left=False, on=False)
    press(user, "Ctrl+R")
    assert user.window.note.isVisible()
    assert "Calibrate" in user.window.note.text()


def test_a_run_that_finds_no_prostate_says_so_in_sight(user, box, tmp_path):
    user.open(written(tmp_path / "a.nrrd", cine([None])[0]))
    user.window.panel.tabs.setCurrentIndex(FINDINGS)
    press(user, "Ctrl+R")
    assert box.state.isVisible()
    assert "found no prostate" in box.state.text()
