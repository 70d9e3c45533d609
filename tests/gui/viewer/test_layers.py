import numpy as np
import pypdfium2
import pytest

from tests import biopsies
from tests.formats.dicom.dicom_files import save, ultrasound
from tests.gui.drawn import path_of
from trusviewer.domain.volume import Mask
from trusviewer.render.mesh import surface_of
from trusviewer.render.renderer import Renderer
from trusviewer.session.view import case_layers
from trusviewer.session.view.layers import LabelLayer, LayerSource, Style

GREEN = (0, 255, 0)
CINE = np.full((3, 60, 120), 40, np.uint8)


@pytest.fixture
def add_label(monkeypatch):
    """Adds one entry to the list of layers: a green box, given as slices in z, y and x."""

    def add(box_zyx, **more):
        labels, made = case_layers.labels, {}

        def with_lesion(case, display):
            if (grid := case.image.grid) not in made:
                inside = np.zeros(grid.shape_zyx, bool)
                inside[box_zyx] = True
                mask = Mask(inside, grid)
                surface = surface_of(mask) if case.volume else None
                made[grid] = LabelLayer(
                    "lesion", LayerSource.READER, Style(GREEN, 3), "Lesion", mask, surface, **more
                )
            return [*labels(case, display), made[grid]]

        monkeypatch.setattr(case_layers, "labels", with_lesion)

    return add


def green_pixels(pdf):
    page = pypdfium2.PdfDocument(pdf.read_bytes())[0].render(2, rev_byteorder=True).to_numpy()
    return np.argwhere((abs(page[..., :3] - np.array(GREEN)) < 30).all(axis=-1))


def test_a_second_label_shows_in_the_planes_in_3d_and_in_the_pdf(
    user, tmp_path, add_label, file_dialog, monkeypatch
):
    scenes, blank = [], np.zeros((1, 1, 3), np.uint8)
    monkeypatch.setattr(Renderer, "draw", lambda _, scene: scenes.append(scene) or blank)
    add_label(np.s_[20:32, 18:52, 24:36], inner=True)
    case, view = user.open(biopsies.patient(tmp_path / "data")), user.window.volume_view
    case.move_crosshair((30, 40, 26))
    for pane in view.panes:
        low, high = pane.canvas.point((23.5, 17.5, 19.5)), pane.canvas.point((35.5, 51.5, 31.5))
        assert path_of(pane, "lesion").boundingRect().getCoords() == pytest.approx((*low, *high))
        assert not path_of(pane, "gland").isEmpty()
        assert user.colour(pane, (low[0], low[1] + 2)).getRgb()[:3] == GREEN

    user.wait()
    *_, solids = (scene.solids for scene in scenes if scene.solids)
    (lesion,) = [solid for solid in solids if solid.colour == GREEN]
    # The file's axes run toward the feet, the right and the back, at 1, 0.7 and 0.9 mm.
    assert np.ptp(lesion.vertices, axis=0) == pytest.approx((23.8, 10.8, 12), abs=1.5)
    assert (lesion.in_front, len(solids)) == (True, 5)  # With the gland and three tracks.

    file_dialog(pdf := tmp_path / "report.pdf", "PDF")
    user.menu("report")
    columns = np.unique(green_pixels(pdf)[:, 1])
    assert (np.diff(columns) > 20).sum() >= 2  # It is in each of three planes, side by side.


def test_a_second_label_shows_on_its_own_frames_and_in_their_pdf(
    user, tmp_path, add_label, file_dialog
):
    add_label(np.s_[:, 10:30, 40:90], frames=[0, 2])
    user.open(save(tmp_path / "a.dcm", ultrasound(CINE, FrameTime=20)))
    pane, seen = user.window.frame_view.panes[0], []
    for _ in CINE:
        seen.append(user.colour(pane, pane.canvas.point((39.5, 20))).getRgb()[:3] == GREEN)
        user.press("Right")
        user.wait()
    assert seen == [True, False, True]
    file_dialog(pdf := tmp_path / "report.pdf", "PDF")
    user.menu("report")
    height, width = np.ptp(green_pixels(pdf), axis=0)
    assert width / height == pytest.approx(50 / 20, rel=0.1)


def test_each_layer_says_where_it_came_from(user, tmp_path, no_3d):
    user.open(biopsies.patient(tmp_path / "data"))
    pane = user.window.volume_view.panes[0]
    assert {layer.source for layer in pane.layers} == {LayerSource.FILE}
    user.press("B")
    user.stroke(pane, (4, 30), (8, 30))
    sources = {layer.key: layer.source for layer in pane.layers}
    assert (sources["gland"], sources["other gland"]) == (LayerSource.READER, LayerSource.FILE)
