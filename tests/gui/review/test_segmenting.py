import os
import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from tests.formats.discovery.test_discovery import tcia_folder
from tests.gui.drawn import path_of
from tests.phantoms import l_mask, noise_volume, oblique_grid
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.inference.model import Model
from trusviewer.render.mesh import surface_of
from trusviewer.session.settings import Settings


@pytest.fixture
def scans(simulated_volumes):
    return sorted((simulated_volumes / "images").iterdir())


def yellow_pixels(stage):
    picture = stage.picture
    rgb = np.frombuffer(picture.constBits(), np.uint8).reshape(picture.height(), -1)[
        :, : 3 * picture.width()
    ]
    red, green, blue = rgb.reshape(-1, 3).astype(int).T
    return int(((green - blue > 40) & (abs(red - green) < 25)).sum())


def test_the_surface_keeps_the_masks_place_and_volume():
    grid = oblique_grid((140, 60, 30))
    offsets = (np.indices(grid.size_xyz).T - (60, 32, 13)) * grid.step_xyz
    mask = l_mask(grid)
    mask.inside_zyx[:] = ((offsets / (11, 9, 13)) ** 2).sum(axis=3) < 1
    surface = surface_of(mask)
    assert surface.volume_ml == pytest.approx(mask.volume_ml, rel=0.02)
    ends = surface.vertices_lps.min(axis=0), surface.vertices_lps.max(axis=0)
    assert np.mean(ends, axis=0) == pytest.approx(grid.point_lps((60, 32, 13)), abs=0.2)


def test_segment_shows_what_the_command_line_writes(user, scans, cli, tmp_path):
    case, findings, view = user.open(scans[0]), user.window.findings, user.window.volume_view
    assert yellow_pixels(view.stage) < 200
    user.click(findings.run)
    user.wait()
    result = cli("segment", scans[0], "-o", tmp_path / "m.nii", "--json").json
    assert np.array_equal(case.outline.mask.inside_zyx, read(tmp_path / "m.nii").inside_zyx)
    assert not result["cut_off"]
    assert (findings.figure.text(), findings.state.text()) == (
        f"{result['volume_ml']:.1f} mL",
        "Unreviewed",
    )
    assert result["trained_on"] in findings.credit.text()
    assert not any(path_of(pane, "gland").isEmpty() for pane in view.panes)
    assert yellow_pixels(view.stage) > 3000

    before = view.stage.picture
    user.drag(view.stage, QPointF(100, 100), QPointF(200, 120))
    user.wait()
    assert view.stage.picture != before


def test_scrolling_and_cancel_work_during_a_slow_model(user, scans, slow_model):
    case, status = user.open(scans[0]), user.window.status
    user.press("Ctrl+R")
    user.until(lambda: status.progress.value() == 30)
    slice_before = case.view.crosshair_xyz[2]
    user.wheel(user.window.volume_view.panes[0], 3)
    assert (case.view.crosshair_xyz[2], case.busy) == (slice_before + 3, True)
    user.click(status.cancel)
    user.wait()
    assert (case.outline, status.cancel.isVisible(), user.window.findings.run.isEnabled()) == (
        None,
        False,
        True,
    )


def test_a_late_result_lands_on_its_own_case(user, scans, slow_model):
    first = user.open(*scans)
    user.press("Ctrl+R")
    for _ in range(4):  # Far enough for the first volume to leave memory.
        user.press("PgDown")
        user.until(lambda: user.case.volume)
    slow_model.set()
    user.wait()
    assert (user.case.title, user.case.outline, user.window.findings.figure.text()) == (
        "sim7-00005",
        None,
        "",
    )
    assert all(path_of(pane, "gland").isEmpty() for pane in user.window.volume_view.panes)
    assert first.loaded is None
    user.session.select(first)
    user.wait()
    assert first.outline.mask.grid == read(scans[0]).grid
    assert user.window.findings.figure.text() == f"{first.outline.volume_ml:.1f} mL"


def test_a_result_is_dropped_when_its_file_changes(user, scans, tmp_path):
    case = user.open(path := shutil.copy(scans[0], tmp_path))
    user.press("Ctrl+R")
    user.wait()
    assert case.outline
    shutil.copy(scans[1], path)
    case = user.open(path)
    assert (user.session.cases, case.outline, case.volume.grid) == (
        [case],
        None,
        read(scans[1]).grid,
    )


def test_closing_during_inference_stops_it(user, scans, slow_model):
    case = user.open(scans[0])
    user.press("Ctrl+R")
    user.until(lambda: user.window.status.progress.value() == 30)
    assert user.window.close()
    user.wait()
    assert (case.outline, case.results.running.cancelled) == (None, True)


def test_after_a_broken_model_the_old_result_is_marked_as_old(user, scans, tmp_path):
    user.open(scans[0])
    user.press("Ctrl+R")
    user.wait()
    broken = shutil.copytree(Model.find("gland-compact").folder, tmp_path / "broken")
    os.truncate(broken / "weights.safetensors", 100)
    user.session.use_model(broken)
    user.press("Ctrl+R")
    user.wait()
    assert "damaged" in user.window.findings.refusal.text()
    assert "earlier run" in user.window.findings.refusal.text()


def test_the_device_setting_is_kept_and_obeyed(user, scans, monkeypatch):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    case = user.open(scans[0])
    user.window.commands.by_name["mps"].trigger()
    user.press("Ctrl+R")
    user.wait()
    assert (Settings.load().device, case.outline) == ("mps", None)
    assert "no device 'mps'" in user.window.findings.refusal.text()


def test_without_opengl_the_planes_still_work(new_user, scans, monkeypatch):
    monkeypatch.setenv("MESA_GL_VERSION_OVERRIDE", "2.1")
    user = new_user(renderer=None)
    user.open(scans[0])
    user.press("Ctrl+R")
    user.wait()
    view = user.window.volume_view
    assert "OpenGL" in view.stage.failure
    assert not path_of(view.panes[0], "gland").isEmpty()


def test_a_dropped_mask_goes_on_the_open_volume_or_is_refused(user, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume())
    write(tmp_path / "m.nrrd", l_mask())
    write(tmp_path / "far.nrrd", l_mask(oblique_grid(degrees=(180, 0, 0))))
    case = user.open(tmp_path / "v.nrrd")
    assert user.open(tmp_path / "m.nrrd") is case
    user.open(tmp_path / "far.nrrd")
    assert (case.outline.origin, len(user.session.cases)) == ("From m.nrrd", 1)
    assert "far.nrrd: it does not overlap" in user.window.banner.lines[0]


def test_a_tcia_download_opens_as_a_patient(user, tmp_path):
    case, window = user.open(tcia_folder(tmp_path)), user.window
    assert [window.worklist.topLevelItem(n).text(0).partition("0007")[2] for n in range(3)] == [
        " (1/2)",
        " (2/2)",
        " Surface",
    ]
    assert (case.outline.volume_ml, len(case.labels)) == (pytest.approx(10.5**3 / 1000), 1)
    assert window.panel.headline.text() == "1 of 2 positive"
    user.press("PgDown")
    user.wait()
    assert (window.panel.headline.text(), len(user.case.tracks)) == ("0 of 1 positive", 1)
    user.press("PgDown")
    user.wait()
    assert (window.findings.figure.text(), window.findings.run.isVisible()) == ("5.8 mL", False)


@pytest.mark.real_data
def test_every_real_file_opens_with_its_right_answer(user, real_data):
    folders = ("biopsy", "dicom", "micro-frames", "rf", "slicer", "trus-volumes")
    user.open(*(real_data / name for name in folders))
    findings, shown = user.window.findings, {}
    for case in [case for case in user.session.cases if case.entry.source or case.entry.outline]:
        user.session.select(case)
        user.wait()
        shown[case.title[:12]] = findings.size_and_spacing.text() + findings.figure.text()
    # The two Slicer segmentations are of a chest.
    assert ["is the gland: it holds 'ribs" in line for line in user.window.banner.lines] == [
        True
    ] * 2
    expected = {
        "case000065": "0.8 mm (file header)46.3 mL",
        "case000068": "33.8 mL",
        "JPGLosslessP": "0.25477 mm",
        "OBXXXX1A": "0.26229 mm",
        "examples_ybr": "30 frames\nUncalibrated",
        "MouseLiverRF": "RF, 1536",
        "Surface": "114.1 mL",
        "Prostate-MRI": "114.1 mL",
    }
    assert {name: words for name, words in expected.items() if words not in shown[name]} == {}
