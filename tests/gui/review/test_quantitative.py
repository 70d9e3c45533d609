import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialogButtonBox

from tests.rf.scatterers import frame_of, scan
from trusviewer import api
from trusviewer.domain.needle import Needle
from trusviewer.gui.dialogs.quantitative_dialogs import PhantomDialog
from trusviewer.rf.qus.maps import QusAnalysis
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.layers import MapLayer, for_figures, of_kind

pytestmark = pytest.mark.usefixtures("no_3d")


@pytest.fixture
def files(tmp_path):
    rf = scan(0, 40)
    rf[:, 64:] *= 10
    frames = {
        "tissue": frame_of(rf, scan(2, chance=0.02), needle=Needle((2, 3), (4, 7), 1)),
        "shallow": frame_of(scan(3)[:600]),
        "phantom": frame_of(scan(1)),
    }
    for name, frame in frames.items():
        api.save(tmp_path / f"{name}.nrrd", frame)
    return [tmp_path / f"{name}.nrrd" for name in frames]


def means(pane):
    lines = (line.removeprefix("Mean in the ").split() for line in pane.map.title.split("\n")[1:])
    return {words[0].rstrip(":"): float(words[1]) for words in lines}


def draw_round(user, pane, *points):
    left, places = Qt.MouseButton.LeftButton, [pane.to_screen(point) for point in points]
    user.mouse(pane, QEvent.Type.MouseButtonPress, places[0], left, left)
    for place in places[1:]:
        user.mouse(pane, QEvent.Type.MouseMove, place, held=left)
    user.mouse(pane, QEvent.Type.MouseButtonRelease, places[-1], left)
    user.wait()


def test_a_map_follows_the_picture_and_is_made_on_another_thread(user, files, monkeypatch):
    threads, real = [], QusAnalysis.map
    monkeypatch.setattr(
        QusAnalysis, "map", lambda *given: threads.append(threading.get_ident()) or real(*given)
    )
    user.open(files[0])
    pane, box = user.window.frame_view.panes[0], user.window.findings.quantitative
    assert user.colour(pane, (9, 5)).saturation() == 0
    box.parameter.setFocus()
    user.press("Down")
    user.wait()
    assert pane.map.scale.name == "Nakagami m"
    assert means(pane)["needle"] == pytest.approx(1, abs=0.1)
    assert user.colour(pane, (9, 5)).saturation() > 40
    user.move(pane, pane.to_screen((9, 5)))
    assert "Nakagami m " in user.window.status.position.text()
    user.wheel(pane, 1)
    user.wait()
    assert means(pane)["needle"] < 0.4
    assert threads
    assert threading.get_ident() not in threads
    user.menu("no_parameter")
    assert pane.map is None


def test_a_phantom_is_chosen_and_a_region_is_measured(user, files, file_dialog, tmp_path):
    tissue, shallow, phantom = files
    case = user.open(tissue)
    pane, box = user.window.frame_view.panes[0], user.window.findings.quantitative
    user.menu("scatterer-diameter")
    assert box.refusal.text() == pane.map_refusal
    assert "needs a reference phantom's RF; choose one in Image" in pane.map_refusal
    user.menu("phantom")
    dialog = user.window.findChild(PhantomDialog)
    ok = dialog.buttons.button(QDialogButtonBox.StandardButton.Ok)
    user.type(dialog.phantom, str(phantom), enter=False)
    user.type(dialog.fields["phantom_diameter_um"][0], "0", enter=False)
    user.type(dialog.fields["attenuation_db_cm_mhz"][0], "0,5", enter=False)
    user.click(ok)
    assert "both the tissue's attenuation and the phantom's" in dialog.problem.text()
    user.type(dialog.fields["phantom_attenuation_db_cm_mhz"][0], "0.5")
    user.wait()
    user.activate()
    assert pane.map.scale.name == "Scatterer diameter (µm)"
    assert means(pane)["needle"] == pytest.approx(40, rel=0.06)

    user.menu("midband-fit")
    history = case.annotations.history
    user.menu("Region")
    draw_round(user, pane, (8.5, 2), (11, 2), (11, 8), (8.5, 8))
    assert means(pane)["region"] - means(pane)["needle"] == pytest.approx(20, abs=1)
    assert case.annotations.history is history
    user.click_at(pane, (5, 5))
    user.wait()
    assert "region" not in means(pane)

    file_dialog(tmp_path / "saved", "NRRD")
    user.menu("save_map")
    saved = api.open(tmp_path / "saved.nrrd").pixels[0]
    np.testing.assert_array_equal(saved, pane.map.map.on_frame(saved.shape))
    user.open(shallow)
    assert pane.map is None
    assert "other settings" in box.refusal.text()
    assert not user.open(tmp_path / "saved.nrrd").load_error
    assert not box.isVisible()


def test_a_map_covers_the_heatmap_in_the_pane_and_not_in_the_report(user, rf_path):
    case = user.open(rf_path)
    user.menu("run")
    user.menu("nakagami-m")
    first, second = user.window.frame_view.panes
    assert (first.map.scale.name, second.isVisible()) == ("Nakagami m", False)
    printed = of_kind(for_figures(layers_of(case, user.session.display)), MapLayer)
    assert [layer.key for layer in printed] == ["cancer map", "benign map"]


def test_an_rf_frames_mask_row_is_labelled_and_lies_below_the_maps(user, simulated_cores):
    user.open(simulated_cores)
    user.session.select(next(case for case in user.session.cases if case.entry.outline))
    user.wait()
    details = user.window.findings
    assert details.mask_file.label.isVisible()
    assert details.mask_file.y() > details.quantitative.y() > details.layers.y()
