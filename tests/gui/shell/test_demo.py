import os
import subprocess
import sys

import numpy as np
from PIL import Image

from tests.cli.test_commands import MAIN
from tests.gui.drawn import has_map
from tests.phantoms import noise_volume
from trusviewer.formats.writing import write
from trusviewer.render.scene_description import Decal
from trusviewer.session import wording
from trusviewer.session.view import scene3d


def run(*arguments):
    """As on a server: in a process of its own, with no display."""
    hidden = ("DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    return subprocess.run(
        [sys.executable, MAIN, *arguments], env=environment, capture_output=True, text=True
    )


def test_the_demo_has_a_volume_a_surface_and_twelve_heatmaps(user):
    user.window.commands.by_name["demo"].trigger()
    user.wait()
    window, (volume, *cores) = (
        user.window,
        sorted(user.session.cases, key=lambda c: bool(c.entry.core)),
    )
    assert (user.case, len(volume.entry.cores), window.cores.topLevelItemCount()) == (
        volume,
        12,
        12,
    )
    assert volume.outline.surface.volume_ml > 10
    assert "Simulated" in window.panel.warning.text()
    assert "not known" not in wording.orientation(volume.volume)
    maps = {core.entry.core: core.results.scored.score.cancer for core in cores}
    (whole,) = (values for core, values in maps.items() if core.involvement_percent == 100)
    assert whole.min() > 0.7
    assert all(0 < values.mean() < 0.5 for core, values in maps.items() if not core.grade.cancer)
    assert (window.size().toTuple(), window.panel.headline.text()) == (
        (1366, 768),
        "5 of 12 positive",
    )
    user.click(
        window.panel.map, window.panel.map.to_screen(window.panel.map.figure.spots["SIM-SWEEP_LBL"])
    )
    user.wait()
    inset = window.volume_view.frame
    assert (user.case, inset.case.title, has_map(inset)) == (volume, "SIM-SWEEP_LBL", True)
    assert inset.case.outline is inset.case.loaded.outline  # Not the frame model's.
    assert inset.framing.upside_down  # The probe is at the bottom, as in the sweep's frames.
    assert len(volume.tracks) == 12
    sides = [track.tip_xyz[1] < volume.volume.grid.size_xyz[1] / 2 for track in volume.tracks]
    assert volume.volume.orientation.letters[1] == "R"
    assert sides == [core.entry.core.side == "Left" for core in cores]
    solids = scene3d.solids(volume.volume, window.volume_view.stage._layers)
    (heatmap,) = [each for each in solids if isinstance(each, Decal)]
    (needle,) = [track for track in volume.tracks if track.name == "SIM-SWEEP_LBL"]
    corner, right, below = heatmap.corners
    normal = np.cross(right - corner, below - corner)
    assert abs((scene3d.ends(volume.volume, needle) - corner) @ normal).max() < 1e-6
    assert not window.panel.tabs.currentWidget().verticalScrollBar().isVisible()
    user.press("W")
    user.wait()
    assert (user.case.title, window.strip.count()) == ("SIM-SWEEP_LBL", 12)
    user.click(window.strip, window.strip.visualItemRect(window.strip.item(7)).center())
    user.wait()
    assert (user.case, has_map(window.frame_view.panes[0])) == (cores[7], True)
    assert user.session.reader.core_key == cores[7].title
    sizes = window.views.size(), window.size()
    user.press("B")
    user.wait()
    assert (window.views.size(), window.size()) == sizes


def test_a_screenshot_needs_no_display(tmp_path):
    write(tmp_path / "v.nrrd", noise_volume())
    done = run(tmp_path / "v.nrrd", "--screenshot", tmp_path / "a.png")
    assert (done.returncode, done.stderr) == (0, "")
    picture = np.asarray(Image.open(tmp_path / "a.png").convert("L"))
    assert picture.shape == (768, 1366)
    assert picture[100:300, 490:560].std() > 25


def test_the_window_refuses_in_one_line(tmp_path):
    (tmp_path / "bad.nii").write_text("junk")
    bad, blind = run("view", tmp_path / "bad.nii", "--screenshot", tmp_path / "a.png"), run()
    assert [(done.returncode, done.stderr.count("\n")) for done in (bad, blind)] == [(1, 1)] * 2
    assert "bad.nii" in bad.stderr
    assert "no display" in blind.stderr


def test_the_launch_imports_nothing_that_is_slow_and_can_wait():
    script = "import sys, trusviewer.cli.commands.view, trusviewer.gui.shell.launch\n"
    listed = subprocess.check_output([sys.executable, "-c", script + "print(*sys.modules)"])
    libraries = {"torch", "scipy", "matplotlib", "pyqtgraph", "vtkmodules", "pydicom", "h5py"}
    own = {"trusviewer.evaluation", "trusviewer.jobs.recipes"}
    assert not (libraries | own) & set(listed.decode().split())
