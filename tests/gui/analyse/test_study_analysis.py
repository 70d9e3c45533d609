"""The cases in Review as a cohort: it must say what Review and an export of them say."""

import shutil

import numpy as np
import pytest

from tests.evaluation import cohorts
from tests.gui.researcher import Researcher
from trusviewer.evaluation.predictors import Predictor
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.inference.library import user_folder
from trusviewer.inference.model import DEFAULT_CORE_MODEL
from trusviewer.session import wording
from trusviewer.session.editing import calibration
from trusviewer.session.exporting.study_export import StudyExport


def analyse_them(user):
    me = Researcher(user)
    me.click(me.space.sources.buttons["open_cases"])
    return me


def test_cores_are_scored_as_they_were_annotated(user, simulated_cores, tmp_path):
    for path in sorted(simulated_cores.glob("frames/*"))[:4]:
        shutil.copy(path, tmp_path)
    user.open(tmp_path, shutil.copy(simulated_cores / "metadata.csv", tmp_path))
    moved, empty, corrected, untouched = [case for case in user.session.cases if case.entry.core]
    user.session.select(moved)
    user.wait()
    (entry, tip), pane = (
        (moved.needle.entry_mm, moved.needle.tip_mm),
        user.window.views.shown.panes[0],
    )
    user.press("N")
    user.stroke(pane, tip, np.add(tip, 0.3 * np.subtract(entry, tip)))
    user.menu("run")
    for key in ("Return", "X", "Ctrl+E"):
        user.press(key)
        user.wait()
    user.type(user.window.focusWidget(), "5+5")

    me = analyse_them(user)
    scores = dict(zip(me.listed(), me.listed("Score"), strict=True))
    assert len(scores) == 4
    (subject,) = [s for s in me.analysis.assessment.cohort.subjects if s.entry.name == moved.title]
    assert subject.answers[0].maps.bag.positions.tolist() == moved.bag.positions.tolist()
    assert float(scores[moved.title]) == pytest.approx(
        moved.results.scored.score.cancer_probability, abs=1e-3
    )
    assert scores[empty.title] == ""
    assert scores[untouched.title] != ""
    assert me.listed("Grade")[me.listed().index(corrected.title)] == "GG5"

    first, before = me.open_case, user.session.study.scans()
    me.click(me.space.table.buttons["review"])
    assert (user.case.title, user.session.study.scans()) == (first, before)

    me = Researcher(user)
    me.analysis.analyse(StudyExport(user.session.study, tmp_path / "out").run().folder)
    me.wait()
    assert sorted(filter(None, me.listed("Score"))) == sorted(filter(None, scores.values()))


def test_only_accepted_outlines_are_truth_and_their_model_is_said_to_be_flattered(
    user, simulated_volumes, no_3d
):
    user.open(*sorted(simulated_volumes.glob("images/*"))[:3])
    accepted, _, unopened = user.session.cases
    user.menu("batch")
    assert wording.worklist_row(unopened)[1] == "done"
    assert "no accepted outline" in analyse_them(user).space.notice.text()

    user.press("Ctrl+1")
    user.press("A")
    me = analyse_them(user)
    assert (me.listed(), me.listed("Dice")) == ([accepted.title], ["1.000"])
    assert "began as this model's outline" in me.space.headline.cautions.text()


def test_a_calibration_made_on_another_machine_counts(user, simulated_volumes, no_3d):
    case = user.open(*simulated_volumes.glob("*/sim7-00001.nii.gz"))
    calibration.set_spacing(user.session, case, tuple(1.1 * np.array(case.volume.grid.spacing_mm)))
    user.wait()
    user.menu("accept")
    shutil.rmtree(user_folder("choices"))
    (subject,) = analyse_them(user).analysis.assessment.cohort.subjects
    assert subject.true_ml == pytest.approx(case.outline.volume_ml)


def test_a_model_of_an_export_knows_the_studys_patients_or_says_that_it_cannot_tell(
    user, simulated_cores, tmp_path
):
    cores = cohorts.cores_of(simulated_cores)
    folder = cohorts.framed_cohort(tmp_path, simulated_cores, [cores[0], cores[4], cores[5]])
    pseudonym = ExportKey.load().patient(cores[0].patient.casefold())
    model = cohorts.model_that_saw(tmp_path / "mine", DEFAULT_CORE_MODEL, [f"patient {pseudonym}"])
    user.open(folder)
    me = analyse_them(user)
    assert "Cannot tell" not in me.space.headline.cautions.text()
    me.analysis.analyse(me.analysis.source, [Predictor.of_model(model)])
    me.wait()
    assert "Left out: 1 trained on" in me.space.headline.census.text()
    assert "Cannot tell whether the model trained on these" in me.space.headline.cautions.text()
