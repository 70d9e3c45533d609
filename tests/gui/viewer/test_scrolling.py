import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF
from PySide6.QtWidgets import QApplication

from tests.phantoms import noise_volume
from trusviewer.formats.writing import write
from trusviewer.render.renderer import Renderer
from trusviewer.session.view import scene3d


def test_the_3d_picture_skips_steps_but_ends_on_the_last(user, tmp_path, monkeypatch):
    shots, blank = [], np.zeros((1, 1, 3), np.uint8)
    monkeypatch.setattr(Renderer, "draw", lambda _, shot: shots.append(shot) or blank)
    write(tmp_path / "v.nrrd", noise_volume())
    case, pane = user.open(tmp_path / "v.nrrd"), user.window.volume_view.panes[0]
    shots.clear()
    for _ in range(3):
        pane.stepped.emit(-1)
    user.wait()
    assert len(shots) == 2
    for drawn, wanted in zip(shots[-1].sheets, scene3d.sheets(case, case.volume), strict=True):
        assert np.array_equal(drawn.grey, wanted.grey)


def lay_out_what_waits():
    """A request rises one parent a round. Other events stay queued, since they may lay out too."""
    for _ in range(12):
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def test_dragging_the_levels_does_not_lay_the_window_out_again(user, tmp_path, no_3d):
    write(tmp_path / "v.nrrd", noise_volume())
    user.open(tmp_path / "v.nrrd")
    kinds = []

    class Watcher(QObject):
        def eventFilter(self, _, event):
            kinds.append(event.type())
            return False

    pane, label = user.window.volume_view.panes[0], user.window.tools.levels.width_label
    user.move(pane, QPointF(100, 100))
    user.wait()
    before = label.text()
    lay_out_what_waits()
    user.window.installEventFilter(watcher := Watcher())
    pane.levels_dragged.emit(10, 90)
    lay_out_what_waits()
    user.window.removeEventFilter(watcher)
    assert (before != label.text(), label.text()) == (True, "Window 80")
    assert user.window.status.position.text() == "Window 80, level 50"
    assert QEvent.Type.LayoutRequest not in kinds


def test_leaving_a_pane_wipes_its_position_but_no_message(user, tmp_path, no_3d):
    write(tmp_path / "v.nrrd", noise_volume())
    user.open(tmp_path / "v.nrrd")
    pane, foot = user.window.volume_view.panes[0], user.window.status.position
    user.move(pane, pane.rect().center())
    assert foot.text()
    QApplication.sendEvent(pane, QEvent(QEvent.Type.Leave))
    assert foot.text() == ""
    user.session.noted.emit("3 of 4 images reviewed")
    QApplication.sendEvent(pane, QEvent(QEvent.Type.Leave))
    assert foot.text() == "3 of 4 images reviewed"
