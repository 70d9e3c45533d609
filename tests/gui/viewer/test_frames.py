from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox

from tests.formats.dicom.dicom_files import region, save, ultrasound
from tests.gui.drawn import has_map, path_of
from tests.phantoms import rf_samples
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.gui.dialogs.calibrate_dialog import CalibrateDialog
from trusviewer.gui.viewer import marks
from trusviewer.report.colours import heat_colours
from trusviewer.session import wording
from trusviewer.session.loading.images import load
from trusviewer.session.loading.slices import as_annotated

PICTURES = np.add.outer(np.arange(5) * 20, np.add.outer(np.arange(60), np.arange(120) // 2)).astype(
    np.uint8
)


def confirm(user, dialog):
    user.click(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    user.wait()


def test_b_mode_at_true_aspect_with_its_needle_and_rois(user, rf_path):
    user.open(rf_path)
    pane, layers = user.window.frame_view.panes[0], user.window.findings.layers
    size = pane.to_screen((46.08, 28)) - pane.to_screen((0, 0))
    assert size.x() / size.y() == pytest.approx(46.08 / 28, rel=1e-3)
    assert len(pane.rois.bag.positions) == 56
    assert path_of(pane, "needle").boundingRect().getCoords() == pytest.approx(
        (21.8, 2.6, 46.08, 22.3), abs=0.1
    )
    user.press("T")
    assert pane.to_screen((0, 0)).y() > pane.to_screen((0, 28)).y()
    QTest.keyClick(layers.dynamic_range, Qt.Key.Key_End)
    assert pane.levels == (-90, 0)


def test_classify_shows_the_command_lines_score_and_both_maps(user, rf_path, cli):
    result = cli("classify", rf_path, "--json").json
    score = user.open(rf_path).shown_score
    findings, (cancer, benign) = user.window.findings, user.window.frame_view.panes
    assert (score, benign.isVisible()) == (None, False)
    user.click(findings.run)
    user.wait()
    assert findings.figure.text() == wording.probability(result["cancer_probability"])
    assert result["trained_on"] in findings.credit.text()
    assert "no evidence about patients" in findings.state.text()

    QTest.keyClick(findings.layers.opacity, Qt.Key.Key_End)
    user.press("Ctrl+G")
    covering = [
        roi for roi in result["rois"] if 10 < roi["row"] + 5 <= 15 and 32 < roi["column"] + 5 <= 37
    ]
    roi = result["rois"][20]

    def check(ending, top, words):
        for pane, name in ((cancer, "cancer"), (benign, "benign")):
            value = np.mean([each[name + ending] for each in covering])
            drawn = user.colour(pane, (0.54 + 32.5 * 0.99, 10.5 * 0.995)).getRgb()[:3]
            assert drawn == pytest.approx(heat_colours()[int(value / top * 255)], abs=4)
            assert len(set(user.colour(pane, (8, 20)).getRgb()[:3])) == 1
        centre = (0.54 + (roi["column"] + 2.5) * 0.99, (roi["row"] + 2.5) * 0.995)
        user.move(benign, benign.to_screen(centre))
        place = f"row {roi['row']}, column {roi['column']}. "
        assert place + words in user.window.status.position.text()

    values = [wording.probability(roi[name]) for name in ("cancer", "benign")]
    check("", 1, "ROI probability: cancer {}, benign {}".format(*values))
    QTest.keyClick(findings.layers.relevancy, Qt.Key.Key_Space)
    top = max(max(each["benign_relevancy"], each["cancer_relevancy"]) for each in result["rois"])
    values = [roi[f"{name}_relevancy"] / top for name in ("cancer", "benign")]
    check("_relevancy", top, "Relevancy: cancer {:.0%}, benign {:.0%} of the most".format(*values))


def test_a_real_frame_gets_no_score_and_is_told_how_to_train(user, rf_path):
    write(rf_path, replace(read(rf_path), simulated=False))
    user.open(rf_path)
    findings = user.window.findings
    user.click(findings.run)
    user.wait()
    assert (findings.figure.text(), has_map(user.window.frame_view.panes[0])) == ("", False)
    assert "trained only on simulation" in findings.refusal.text()
    assert findings.advice.buttons["train_cores"].isVisible()


def test_a_score_is_shown_only_on_its_own_frame(user, rf_path):
    frame = read(rf_path)
    write(
        rf_path,
        replace(
            frame, pixels=np.concatenate([frame.pixels, frame.pixels[:, ::-1]]), placement=None
        ),
    )
    user.open(rf_path)
    pane = user.window.frame_view.panes[0]
    for keys, scored in (("Ctrl+R", True), ("Right", False), ("Left", True)):
        user.press(keys)
        user.wait()
        assert (bool(user.window.findings.figure.text()), has_map(pane)) == (scored, scored)


def test_a_cine_steps_and_plays_and_offers_no_volume(user, tmp_path):
    case = user.open(save(tmp_path / "a.dcm", ultrasound(PICTURES, FrameTime=20)))
    view = user.window.frame_view
    assert (case.volume, user.window.findings.run.isVisible()) == (None, False)
    for _ in range(3):
        user.wheel(view.panes[0], 1)
    user.wait()
    assert np.array_equal(view.panes[0].backdrop.image.pixels, PICTURES[3])
    assert view.counter.text() == "4 / 5"
    seen = []
    case.changed.connect(lambda: seen.append(case.view.time_index))
    user.click(view.play)
    user.until(lambda: len(seen) >= 3)
    assert (seen[:3], view.play.text()) == ([4, 0, 1], "Pause")


def test_the_ruler_uses_each_regions_own_scale(user, tmp_path):
    regions = [region((0, 0, 58, 59), 0.01), region((61, 0, 119, 59), 0.03)]
    user.open(
        save(tmp_path / "a.dcm", ultrasound(PICTURES[:1], SequenceOfUltrasoundRegions=regions))
    )
    pane = user.window.frame_view.panes[0]
    user.press("M")
    for start, words in ((10, "2.0 mm"), (80, "6.0 mm"), (50, "not within one region")):
        user.drag(pane, pane.to_screen((start, 9)), pane.to_screen((start + 20, 9)))
        assert pane.rulers()[-1].text == words


def test_a_doppler_trace_has_no_scale_bar_and_no_millimetres(user, tmp_path, monkeypatch):
    regions = [region((0, 0, 119, 24), 0.03), region((0, 30, 119, 59), 0.01, spatial=3, units=4)]
    dataset = ultrasound(PICTURES[:1], SequenceOfUltrasoundRegions=regions)
    user.open(save(tmp_path / "duplex.dcm", dataset))
    pane, bars = user.window.frame_view.panes[0], []
    user.press("M")
    for depth_mm, words in ((3, "30.0 mm"), (14, "not within one region")):
        user.drag(pane, pane.to_screen((2, depth_mm)), pane.to_screen((32, depth_mm)))
        assert pane.rulers()[-1].text == words
    monkeypatch.setattr(marks, "scale_bar", lambda _, at, scale, __: bars.append((at, scale)))
    pane.grab()
    ((corner, mm_a_pixel),) = bars
    assert (pane.to_image(corner)[1] < 7.5, mm_a_pixel) == (
        True,
        pytest.approx(pane.units_per_pixel),
    )


def test_a_drawn_length_calibrates_and_is_remembered(user, tmp_path, cli):
    Image.fromarray(PICTURES[0]).save(path := tmp_path / "a.png")
    user.open(path)
    pane = user.window.frame_view.panes[0]
    user.press("M")
    user.drag(pane, pane.to_screen((10, 10)), pane.to_screen((50, 40)))
    assert (pane.rulers()[-1].text, pane.calibrated) == ("uncalibrated", False)
    user.press("Ctrl+K")
    dialog = user.window.findChild(CalibrateDialog)
    confirm(user, dialog)
    assert "needs a size" in dialog.error.text()
    QTest.keyClicks(dialog.length, "12,5")
    confirm(user, dialog)
    assert (pane.calibrated, pane.canvas.extent) == (True, (30, 15))
    assert cli("info", path, "--json").json["spacing_mm"] == [0.25, 0.25]


def test_a_cine_becomes_a_volume_on_request_and_back(user, tmp_path, cli):
    dataset = ultrasound(PICTURES, PixelSpacing=[1.25, 1.25], SpacingBetweenSlices=2)
    case = user.open(path := save(tmp_path / "a.dcm", dataset))
    user.press("Ctrl+K")
    dialog = user.window.findChild(CalibrateDialog)
    user.click(dialog.slices, QPoint(8, dialog.slices.height() // 2))
    confirm(user, dialog)
    assert (case.volume.grid.spacing_mm, len(user.window.views.shown.panes)) == ((1.25, 1.25, 2), 3)
    assert cli("info", path, "--json").json["kind"] == "volume"
    user.activate()
    user.press("Ctrl+K")
    buttons = user.window.findChildren(CalibrateDialog)[-1].buttons.buttons()
    user.click(next(button for button in buttons if button.text() == "Use the file's"))
    user.wait()
    assert (len(case.frame.pixels), user.window.views.shown) == (5, user.window.frame_view)


def test_an_annotated_image_keeps_its_kind(new_user, tmp_path, cli):
    path = save(tmp_path / "a.dcm", ultrasound(PICTURES))
    assert cli("calibrate", path, "--spacing", "0.5,0.5,2").status == 0
    user = new_user()
    case = user.open(path)
    user.press("B")
    user.stroke(user.window.views.shown.panes[0], (10, 3), (20, 8))
    user.wait()
    drawn = case.drawn.mask.inside_zyx.copy()
    user.press("Ctrl+K")
    dialog = user.window.findChild(CalibrateDialog)
    user.click(next(b for b in dialog.buttons.buttons() if b.text() == "Use the file's"))
    assert "has edits" in dialog.error.text()
    dialog.reject()
    assert np.array_equal(case.drawn.mask.inside_zyx, drawn)

    assert cli("calibrate", path, "--spacing", "file").status == 0
    volume = as_annotated(load(case.entry), case.saving.record).image
    assert (volume.voxels_zyx.shape, volume.grid.spacing_mm) == (drawn.shape, None)


def test_bare_rf_gets_its_needle_only_once_calibrated(user, tmp_path):
    np.save(tmp_path / "rf.npy", rf_samples())
    user.open(tmp_path / "rf.npy")
    pane = user.window.frame_view.panes[0]
    assert (pane.rois, path_of(pane, "needle").isEmpty()) == (None, True)
    user.press("Ctrl+K")
    dialog = user.window.findChild(CalibrateDialog)
    user.click(dialog.standard)
    confirm(user, dialog)
    assert len(pane.rois.bag.positions) == 56


def test_a_frames_mask_is_previewed_and_can_be_flipped(user, rf_path, tmp_path):
    Image.fromarray(np.uint8([[255, 0], [0, 0]])).save(tmp_path / "m.png")
    user.open(rf_path, tmp_path / "m.png")
    pane = user.window.frame_view.panes[0]
    assert path_of(pane, "gland").boundingRect().getCoords() == pytest.approx(
        (0, 0, 23.04, 14), abs=0.03
    )
    user.click(user.window.findings.mask_file.fits)
    user.wait()
    user.menu("flip")
    assert path_of(pane, "gland").boundingRect().getCoords() == pytest.approx(
        (0, 14, 23.04, 28), abs=0.03
    )
