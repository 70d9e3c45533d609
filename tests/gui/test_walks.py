"""Each user's job from start to finish, step by step as the guides in docs/ tell it.

With TRUSVIEWER_PICTURES=docs they also take the guides' pictures, and train for long enough
to have something to show.
"""

import os
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageQt

from tests.biopsies import pages
from tests.gui.researcher import Researcher, choose_job, start_job, train_page
from tests.training.tiny import tiny
from trusviewer.domain.progress import unwatched
from trusviewer.jobs import process
from trusviewer.jobs.history import State
from trusviewer.session.loading.demo import demo_paths
from trusviewer.simulate.folders import write_core_folder, write_volume_folder
from trusviewer.simulate.volumes import Site
from trusviewer.training.runner import run_training

PICTURES = os.environ.get("TRUSVIEWER_PICTURES")


def keep(picture, name):
    path = Path(PICTURES, f"{name}.png")
    path.parent.mkdir(exist_ok=True)
    picture, palette = picture.convert("RGB"), Image.new("P", (1, 1))
    # A palette halves the file. Left to itself it has too few greys for tissue.
    colours = picture.quantize(192, Image.Quantize.MAXCOVERAGE, kmeans=1).getpalette()
    palette.putpalette([*np.repeat(np.linspace(0, 255, 64, dtype=int), 3), *colours])
    picture.quantize(palette=palette, dither=Image.Dither.NONE).save(path, optimize=True)


def photograph(user, name):
    user.wait()
    if PICTURES:
        user.window.note.hide()  # It answers an earlier key, and would soon go by itself.
        keep(ImageQt.fromqpixmap(user.window.grab()), name)


def new_study(user, file_dialog, folder, images):
    file_dialog(folder / "study.trus")
    user.menu("new")
    file_dialog(images)
    user.menu("folder")


def train(user, recipe, for_a_picture):
    page = train_page(user)
    start_job(user, page.new_job, recipe, for_a_picture if PICTURES else tiny(recipe))
    assert page.job.state is State.FINISHED, page.job.standing
    page.view.place.clear()  # A temporary folder has no place in a picture.
    return page


def brush_the_edge(user):
    """One stroke outward from the outline, in the axial plane."""
    pane, inside = user.window.volume_view.panes[0], user.case.outline.mask.inside_zyx
    voxels_xyz, normal = np.argwhere(inside)[:, ::-1], pane.plane.normal
    in_plane = voxels_xyz[voxels_xyz[:, normal] == user.case.view.crosshair_xyz[normal]]
    across, down = pane.canvas.point(in_plane[in_plane[:, pane.plane.across].argmin()])
    before = user.case.outline.volume_ml
    user.press("B")
    user.stroke(pane, (across + 0.8, down - 3), (across + 0.8, down + 3))
    user.wait()
    assert user.case.outline.volume_ml > before


@pytest.fixture
def user(user, monkeypatch):
    # Each trainer's process would take seconds to start; test_training.py covers those.
    monkeypatch.setattr(process, "enqueue", lambda run: (run.remember(), run_training(run)))
    user.session.change_settings(author="Demo reader")
    return user


def test_a_clinician_reviews_a_patient_and_prints_the_report(
    user, file_dialog, tmp_path, opened_outside
):
    window, panel = user.window, user.window.panel
    user.open(*demo_paths(unwatched))
    assert panel.form.run.text() == "Segment and classify"
    user.click(panel.form.run)
    photograph(user, "screenshot")
    assert not panel.form.run.isVisible()

    for key in ("Ctrl+I", "Q", "Shift+Q"):
        user.press(key)
    photograph(user, "pictures/outline")
    brush_the_edge(user)
    for key in ("Q", "V", "Ctrl+I"):
        user.press(key)
    user.click(panel.form.accept)
    volume = f"{user.case.outline.volume_ml:.1f} mL, accepted, probe radius 12.5 mm"
    assert panel.form.planimetric.text() == volume

    user.click(window.cores, window.cores.visualItemRect(window.cores.topLevelItem(0)).center())
    seen = []
    for _ in range(12):
        user.wait()
        seen.append(window.volume_view.frame.case.title)
        user.press(".")
    assert seen == [row.core.core_id for row in user.session.reader.sheet.rows]
    user.click(panel.map, panel.map.to_screen(panel.map.figure.spots["SIM-SWEEP_LAL"]))
    for key in ("Alt+4", "W"):
        user.press(key)
    photograph(user, "pictures/core")
    assert window.strip.currentRow() == seen.index("SIM-SWEEP_LAL")

    for key in ("W", "Ctrl+D"):
        user.press(key)
        user.wait()
    user.type(window.focusWidget(), "7.2")
    user.click(panel.sign)
    file_dialog(report := tmp_path / "report.pdf")
    user.click(panel.report)
    user.wait()
    assert (opened_outside, window.banner.lines) == ([report], [])
    text = " ".join(pages(report))
    for words in ("Signed off by Demo reader", "5 of 12", volume, "7.2 ng/mL", "Simulated"):
        assert words in text
    if PICTURES:
        page = pypdfium2.PdfDocument(report.read_bytes())[0]
        keep(page.render(1.5, crop=(0, 190, 0, 0)).to_pil(), "pictures/report")


def test_frames_are_annotated_and_a_classifier_is_trained_inspected_and_compared(
    user, file_dialog, tmp_path, simulated_cores
):
    if PICTURES:
        write_core_folder(simulated_cores := tmp_path / "cores", 320, seed=7)
    new_study(user, file_dialog, tmp_path, simulated_cores)
    user.press("N")
    for number in range(20):
        needle = user.case.needle
        entry = np.add(needle.entry_within(user.case.frame.extent), np.multiply(needle.heading, 3))
        user.click_at(
            user.window.views.shown.panes[0],
            entry,
            np.add(needle.tip_mm, needle.heading * np.array(-3)),
        )
        assert user.case.needle.length_mm < needle.length_mm
        if number == 9:
            photograph(user, "pictures/needle")
        user.press("Return")
        user.wait()
    assert user.window.status.position.text().startswith("20 of ")

    form = train_page(user).new_job
    assert (form.recipe.currentText(), form.from_study.isChecked()) == ("trusformer-compact", True)
    assert "20 accepted" in form.from_study.text()
    train(user, "roi-supervised", ["epochs=1"])
    page = train(user, "trusformer-compact", ["epochs=6"])
    photograph(user, "pictures/train")

    user.click(page.next_steps.errors)
    user.wait()
    me = Researcher(user)
    alone = me.analysis.assessment
    assert me.space.pages["Errors"].isVisible()
    assert me.listed("Outcome")[0].startswith("False")
    assert "trained on" in alone.census
    photograph(user, "pictures/errors")
    worst = me.open_case
    me.click(me.space.table.buttons["review"])
    assert (user.window.workspaces.name, user.case.title) == ("Review", worst)

    choose_job(user, train_page(user), "trusformer-compact-1")
    user.click(page.next_steps.compare)
    user.wait()
    both = me.analysis.assessment
    assert [each.name for each in both.cohort.predictors] == [
        "roi-supervised-1",
        "trusformer-compact-1",
    ]
    assert me.space.pages["Compare"].isVisible()
    assert both.sample.rows.tolist() == alone.sample.rows.tolist()  # The same test patients.


def test_outlines_are_corrected_and_the_model_is_adapted_compared_and_used(
    user, file_dialog, tmp_path
):
    scanner, count = tmp_path / "scanner", 10 if PICTURES else 3
    write_volume_folder(scanner, count, seed=11, site=Site(scanner=5))
    new_study(user, file_dialog, tmp_path, scanner / "images")
    user.menu("batch")
    for _ in range(count):
        # The simulator's own mask stands in for all but the last stroke of a thorough correction.
        file_dialog(scanner / "masks" / f"{user.case.title}.nii.gz")
        user.menu("mask")
        brush_the_edge(user)
        user.press("Return")
        user.wait()
    assert user.window.status.position.text() == f"{count} of {count} images reviewed"

    assert train_page(user).new_job.recipe.currentText() == "adapt"
    page = train(user, "adapt", ["epochs=3", "draws_per_case=8", "test_share=0.3"])
    user.click(page.next_steps.compare)
    user.wait()
    me = Researcher(user)
    assessment = me.analysis.assessment
    assert [each.name for each in assessment.cohort.predictors] == ["gland-compact", "adapt-1"]
    test = assessment.cohort.predictors[1].model.card.test
    dice = [next(iter(assessment.estimates(which).values())).value for which in (0, 1)]
    assert dice == pytest.approx([test["dice_before"], test["dice"]], abs=0.002)
    assert f"Dice {test['dice_before']:.3f} " in page.view.results.text()
    photograph(user, "pictures/compare")

    user.click(train_page(user).next_steps.use)
    user.menu("run")
    assert user.case.results.outline.origin.startswith("By adapt-1")
