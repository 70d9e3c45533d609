from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF

from tests.export.screens import Screen, rectangle, speckle
from tests.gui.researcher import start_job, train_page
from trusviewer import api
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Mask, Volume
from trusviewer.gui.dialogs import export_dialogs
from trusviewer.gui.dialogs.export_preview import ExportPreview
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder

pytestmark = pytest.mark.usefixtures("no_3d")


def shots(folder, *screens):
    folder.mkdir()
    for number, screen in enumerate(screens):
        Image.fromarray(screen.pixels()).save(folder / f"shot-{number}.png")
    return folder


def preview(user):
    user.wait()
    return next((d for d in user.window.findChildren(ExportPreview) if d.isVisible()), None)


def drag(user, dialog, start, end):
    to_screen = dialog.editor.to_screen().map
    user.drag(dialog.editor, *(to_screen(QPointF(x + 0.5, y + 0.5)) for x, y in (start, end)))


def test_a_layout_is_adjusted_and_approved_once(user, tmp_path, file_dialog):
    screens = [Screen().scan(values=speckle((360, 480), n)).write((8, 6)) for n in range(2)]
    screens[1].write((140, 200))
    user.open(shots(tmp_path / "in", *screens))
    file_dialog(tmp_path / "out")
    user.menu("export")
    dialog = preview(user)
    assert dialog.layouts.item(0).text().endswith("2 pictures: 1 held back")
    assert "case00002, 1 of 2. Held back, as there is text over" in dialog.caption.text()

    drag(user, dialog, (200, 100), (219, 119))
    assert not dialog.export.isEnabled()
    user.click(dialog.set_area, QPointF(8, dialog.set_area.height() / 2))
    left, top, right, bottom = dialog.editor.area
    drag(user, dialog, (240, bottom), (240, 299))
    assert dialog.editor.area == (left, top, right, 299)
    user.click(dialog.approve)
    assert dialog.layouts.item(0).text().endswith("approved")
    user.click(dialog.export)
    user.wait()
    file_dialog(tmp_path / "again")
    user.activate()
    user.menu("export")
    assert preview(user) is None

    gone = rectangle((360, 480), (200, 100, 219, 119)) | rectangle((360, 480), (0, 300, 479, 359))
    for folder in ("out", "again"):
        for number, screen in enumerate(screens, 1):
            after = api.open(tmp_path / folder / f"frames/case0000{number}.nrrd").pixels[0]
            assert not after[screen.ink | gone].any()
            assert np.array_equal(after[230:300], screen.pixels()[230:300])


def test_pictures_of_tissue_export_with_no_question(user, tmp_path, file_dialog):
    user.open(shots(tmp_path / "in", Screen().scan()))
    file_dialog(tmp_path / "out")
    user.menu("export")
    assert preview(user) is None
    assert (tmp_path / "out/frames/case00001.nrrd").exists()


def test_training_waits_for_a_look_and_its_copy_is_blanked(user, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "enqueue", RunFolder.remember)
    screens = [Screen().scan(values=speckle((360, 480), n)).write((140, 200)) for n in range(4)]
    grid = Grid((480, 360, 4), (0.2, 0.2, 2.0))
    api.save(tmp_path / "v.nrrd", Volume(np.stack([each.pixels() for each in screens]), grid))
    gland = np.stack([rectangle((360, 480), (200, 100, 280, 180))] * 4)
    api.save(tmp_path / "v_mask.nrrd", Mask(gland, grid))
    user.open(tmp_path / "v.nrrd", tmp_path / "v_mask.nrrd")
    user.menu("accept")
    page = train_page(user)
    start_job(user, page.new_job, "adapt", ["epochs=2"])
    assert "Preview what an export holds" in page.new_job.problem.text()

    export_dialogs.preview_export(user.window, user.session)
    user.click((dialog := preview(user)).approve)
    user.click(dialog.close_button)
    user.activate()
    user.click(page.new_job.start)
    user.wait()
    (copy,) = map(api.open, page.job.run.request().data.glob("images/*"))
    assert not copy.voxels_zyx[:, screens[0].ink].any()
    assert np.array_equal(copy.voxels_zyx[2, 230:], screens[2].pixels()[230:])


@pytest.mark.parametrize("slices", [1, 3])
def test_a_saved_pane_has_no_banner_unless_asked(user, tmp_path, file_dialog, slices):
    screen = Screen().scan().bar((0, 0, 479, 30), 120).write((8, 6))
    path = shots(tmp_path / "in", screen) / "shot-0.png"
    if slices > 1:
        grid = replace(api.open(path).grid, size_xyz=(480, 360, slices))
        api.save(path := tmp_path / "v.nrrd", Volume(np.stack([screen.pixels()] * slices), grid))
    user.open(path)
    pane = next(each for each in user.window.views.shown.panes if each.canvas.plane.normal == 2)
    on_bar = np.multiply((400, 15), pane.canvas.step)
    on_tissue = np.multiply((200, 250), pane.canvas.step)
    for kind, blanked in (("Picture (", True), ("scanner's text", False)):
        pane.setFocus()
        file_dialog(tmp_path / "figure.png", kind)
        user.menu("picture")
        with Image.open(tmp_path / "figure.png") as saved:
            bar, tissue = (
                saved.getpixel((pane.to_screen(at) * saved.width / pane.width()).toTuple())[0]
                for at in (on_bar, on_tissue)
            )
        assert (bar == 0, tissue > 0) == (blanked, True)
        assert user.colour(pane, on_bar).red() > 100
