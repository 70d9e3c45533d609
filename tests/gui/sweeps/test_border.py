import numpy as np
import pytest
from PySide6.QtCore import QPointF

from tests.gui.drawn import path_of
from tests.gui.sweeps.fans import write_fan
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.session.editing import border, calibration

pytestmark = pytest.mark.usefixtures("no_3d")


def test_a_click_on_a_sweeps_frame_moves_the_border_on_its_neighbours_too(user, tmp_path):
    case = user.open(write_fan(tmp_path / "fan"))
    native = user.window.volume_view.native

    def top_mm(frame):
        native.slider.setValue(frame)
        user.wait()
        path = path_of(native.pane, "gland")
        return next(y for y in np.arange(0, 20, 0.1) if path.contains(QPointF(15, y)))

    beside, here, size = top_mm(20), top_mm(18), case.outline.volume_ml
    user.press("Shift+B")
    user.click_at(native.pane, (15, here - 2))
    assert top_mm(18) == pytest.approx(here - 2, abs=0.4)
    assert top_mm(20) < beside - 0.8
    assert case.outline.volume_ml > size

    def dot():
        (point,) = border.points(case)
        return np.array(case.sweep.geometry.from_mm(case.volume.grid.point_lps(point)))

    clicked, back = dot(), SweepChoices(probe_radius_mm=12.5, probe_at_top=False)
    for change in (SweepChoices(probe_radius_mm=20), SweepChoices(probe_at_top=True), back):
        calibration.set_sweep(user.session, case, change)
        user.wait()
        assert dot() == pytest.approx(clicked)
    user.press("Ctrl+Z")
    assert top_mm(18) == pytest.approx(here, abs=0.3)
