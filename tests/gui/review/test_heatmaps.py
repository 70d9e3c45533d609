"""Whole-frame heatmaps in the window: from annotating B-mode to a model's errors, and sweeps."""

import json
import shutil

import numpy as np
import pypdfium2
import pytest
from PySide6.QtGui import QImage

from tests.bmode_cores import (
    OFF_PATCH,
    ON_PATCH,
    QUICK,
    WELL_TESTED,
    bmode_frame,
    sweep_with_a_patch,
    write_cores,
)
from tests.gui.researcher import Researcher, start_job, train_page
from trusviewer import api
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.domain.volume import Mask
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.formats.writing import write
from trusviewer.gui.review.case_panel import CasePanel
from trusviewer.gui.review.image_details import ImageDetails
from trusviewer.report import colours, words
from trusviewer.report.tables import records
from trusviewer.session import wording
from trusviewer.session.case import Change
from trusviewer.session.editing import calibration
from trusviewer.session.loading.images import outline_of
from trusviewer.session.loading.records import restore
from trusviewer.session.review.reporting import Report
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.layers import LabelLayer, MapLayer, of_kind

pytestmark = pytest.mark.usefixtures("no_job_outlives_its_test")


def details(user):
    return user.window.findChild(ImageDetails)


def maps(user):
    return of_kind(layers_of(user.case, user.session.display), MapLayer)


def draw(user, needle):
    user.press("N")
    user.click_at(user.window.views.shown.panes[0], needle.entry_mm, needle.tip_mm)


def warmth(user, point):
    colour = user.colour(user.window.views.shown.panes[0], point)
    return colour.red() - colour.blue()


def test_frames_are_annotated_trained_on_mapped_and_their_errors_found(user, tmp_path):
    user.open(write_cores(tmp_path / "cores", 14, needles=False, misgraded=[13]))
    user.click(details(user).classify)
    user.wait()
    assert "scores RF frames only" in details(user).refusal.text()
    for _ in range(13):  # The last frame, which shows a mimic, is left for the trained model.
        draw(user, ON_PATCH)
        user.press("Return")
        user.wait()
    assert [case.review for case in user.session.cases] == [*["accepted"] * 13, "unreviewed"]

    page = train_page(user)
    assert page.new_job.recipe.currentText() == "frame-heatmap"
    form = page.new_job.form
    form.fields["backbone"].setCurrentIndex(0)
    assert form.changes() == ["backbone=timm/resnet18.a1_in1k"]
    form.fields["backbone"].clearEditText()
    start_job(user, page.new_job, "frame-heatmap", [*QUICK, WELL_TESTED])
    user.until(page.next_steps.isVisible)
    assert not page.next_steps.compare.isVisible()  # The bundled classifier reads only RF.
    user.click(page.next_steps.use)
    user.activate()
    assert user.case.title == "c13"
    assert warmth(user, (12, 11)) == 0
    user.press("Ctrl+R")
    user.wait()
    assert warmth(user, (12, 11)) > warmth(user, (30, 20)) + 20
    draw(user, ON_PATCH)
    score = user.case.shown_score.cancer_probability
    user.wait()

    user.click(train_page(user).next_steps.errors)
    user.wait()
    me = Researcher(user)
    assert (me.listed()[0], me.listed("Outcome")[0]) == ("c13", "False positive")
    assert np.isclose(me.analysis.assessment.cohort.scores, score, atol=1e-5).any()
    me.click(me.space.table.buttons["review"])
    assert (user.window.workspaces.name, user.case.title) == ("Review", "c13")


def test_a_needle_is_scored_at_once_from_the_stored_map(new_user, heatmap_runs, tmp_path):
    write(path := tmp_path / "bare.nrrd", frame := bmode_frame(101, True, needle=None))
    user = new_user()
    user.session.use_model(heatmap_runs.plain)
    case = user.open(path)
    user.menu("classify")
    assert (len(maps(user)), case.shown_score) == (1, None)
    assert details(user).advice.buttons["Needle"].isVisible()

    user.session.models.child.call = None  # No model may run from here on.
    heatmap = api.heatmap(frame, heatmap_runs.plain)
    scores = []
    for needle in (ON_PATCH, OFF_PATCH):
        draw(user, needle)
        scores.append(case.shown_score.cancer_probability)
        assert scores[-1] == pytest.approx(heatmap.score(case.needle).cancer_probability)
        assert details(user).figure.text() == words.probability(scores[-1])
    assert scores[0] > 0.5 > scores[1]
    user.press("Ctrl+Z")
    assert case.shown_score.cancer_probability == scores[0]

    user.session.display.layer = "gland"
    user.press("B")
    user.stroke(user.window.views.shown.panes[0], (10, 7), (10, 12))
    assert case.shown_score.within_gland
    assert np.isnan(maps(user)[0].map.at(60, 80))
    within = case.shown_score.cancer_probability
    assert within != scores[0]
    user.wait()
    assert new_user().open(path).shown_score.cancer_probability == within


def test_a_new_psa_outdates_a_map_and_blinding_hides_it(user, heatmap_runs):
    user.session.use_model(heatmap_runs.clinical)
    case = user.open(heatmap_runs.cores)
    user.menu("classify")
    first, reader = case.shown_score.cancer_probability, user.session.reader
    reader.enter(case.biopsy, WHOLE, Topic.PSA, "90")
    assert (maps(user), case.shown_score, reader.sheet.rows[0].probability) == ([], None, None)
    user.menu("classify")
    assert case.shown_score.heatmap.clinical.psa_ng_ml == 90
    assert case.shown_score.cancer_probability > first
    user.session.change_settings(blinded=True)
    assert (maps(user), case.shown_score) == ([], None)


def test_a_study_run_scores_unopened_frames_and_a_sign_off_holds(user, heatmap_runs, tmp_path):
    user.session.change_settings(author="A reader")
    user.session.use_model(heatmap_runs.plain)
    user.open(write_cores(tmp_path / "cores", 4))
    user.menu("batch")
    user.until(lambda: not user.session.batch.active)
    scores = [case.results.scored.score.cancer_probability for case in user.session.cases]
    assert [score > 0.5 for score in scores] == [False, True] * 2
    user.menu("sign")
    report = Report(user.session.study)
    (sheet,) = report.write(tmp_path / "report.pdf", report.of_patient("P00"))
    assert sheet.rows[0].probability == pytest.approx(scores[0])
    assert sheet.signature
    assert not sheet.changed_since


def test_a_sweeps_map_shows_in_its_planes_and_in_3d(new_user, heatmap_runs, tmp_path):
    user, sweep = new_user(), sweep_with_a_patch(tmp_path / "sweep")
    case = user.open(sweep)
    box = details(user).sweep_map
    user.click(box.run)
    user.wait()
    assert box.warning.text().endswith("a map needs a frame-heatmap model")
    user.until(lambda: box.visibleRegion().boundingRect().height() == box.height())
    assert not case.results.refusal

    def violet_pixels():
        user.wait()
        picture = user.window.volume_view.stage.picture.convertToFormat(
            QImage.Format.Format_RGBA8888
        )
        red, green, blue, _ = np.reshape(picture.constBits(), (-1, 4)).astype(int).T
        return np.count_nonzero((blue > green + 40) & (red > green + 10))

    assert violet_pixels() == 0
    user.session.use_model(heatmap_runs.plain)
    user.click(box.run)
    assert violet_pixels() > 200

    def region():
        """The points of the region's surface, as their angles, columns and rows."""
        user.wait()
        layers = of_kind(layers_of(case, user.session.display), LabelLayer)
        (surface,) = [layer.surface for layer in layers if layer.inner]
        at, column, row = case.sweep.geometry.from_mm(surface.vertices_lps)
        return np.c_[case.sweep.geometry.position_of(at), column, row]

    middle = region().mean(axis=0)
    assert middle == pytest.approx((20, 30, 26), abs=6)
    calibration.set_sweep(user.session, case, SweepChoices(probe_radius_mm=15))
    assert region().mean(axis=0) == pytest.approx(middle, abs=1)
    again = new_user().open(sweep).results.mapped_sweep
    assert np.array_equal(again.levels_zyx, case.results.mapped_sweep.levels_zyx)

    inside = np.zeros(case.volume.grid.shape_zyx, bool)
    inside[..., 30:] = True
    case.results.outline = outline_of(Mask(inside, case.volume.grid), "By a model")
    case.notify_changed(Change.RESULTS)
    assert region()[:, 1].min() == pytest.approx(29.5, abs=1)


def test_a_useless_models_warning_takes_the_place_of_its_scores(user, cli, heatmap_runs, tmp_path):
    model = shutil.copytree(heatmap_runs.plain / "model", tmp_path / "model")
    card = json.loads((model / "card.json").read_text())
    card["test"] |= {"lowest_score": 0.62, "highest_score": 0.63}
    (model / "card.json").write_text(json.dumps(card))
    said = "Do not rely on this model. Constant"
    user.session.use_model(model)
    user.open(cores := write_cores(tmp_path / "cores", 1))
    user.menu("classify")
    assert said in details(user).state.text()
    assert said in user.window.findChild(CasePanel).warning.text()
    report = Report(user.session.study)
    (sheet,) = report.write(pdf := tmp_path / "report.pdf", report.of_patient("P00"))
    pages = pypdfium2.PdfDocument(pdf.read_bytes())
    printed = " ".join(page.get_textpage().get_text_range() for page in pages)
    assert said in printed
    assert "core 1 (" not in printed.replace("\N{NO-BREAK SPACE}", " ")
    record, case = records([sheet], False)[0][1][0], user.case
    assert (record["model_warning"][:8], record["model_probability"]) == ("Constant", None)
    assert words.score(sheet.rows[0]) == wording.worklist_row(case)[1] == "unreliable"
    assert (sheet.top_scored, colours.by_model(sheet.rows[0])) == (None, colours.UNSCORED)
    assert "heatmap" not in [layer.key for layer in layers_of(case, user.session.display)]
    command = "classify", cores / "frames/c00.nrrd", "--model", model
    assert said in cli(*command).out
    assert '"warning": "Constant' in cli(*command, "--json").out


def test_a_refusal_for_want_of_an_age_lasts_until_one_is_typed(user, heatmap_runs, tmp_path):
    rows = ["patient_id,core_id,grade,psa,age", "A,c00,Benign,5,73", "A,c01,3+4,5,74"]
    (write_cores(tmp_path / "cores", 2) / "metadata.csv").write_text("\n".join(rows))
    user.session.use_model(heatmap_runs.clinical)
    case = user.open(tmp_path / "cores")
    user.menu("classify")
    case.unload()
    case.take(restore(user.session.study, case.scan))
    case.notify_changed(Change.IMAGE)
    assert "conflict, giving the ages 73 and 74" in details(user).refusal.text()
    user.click(details(user).advice.buttons["age"])
    age = user.window.findChild(CasePanel).form.age
    assert age.hasFocus()
    user.type(age, "74")
    user.wait()
    assert not case.results.refusal
    user.menu("classify")
    assert case.shown_score.heatmap.clinical.age_years == 74
    assert user.session.study.scans()[0].clinical().age_years == 74
