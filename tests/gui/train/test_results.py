import json

import numpy as np
from PIL import Image
from PySide6.QtWidgets import QScrollArea

from tests.gui.researcher import choose_job, train_page
from tests.gui.sight.test_small_screens import SCREENS, check
from tests.training.finished_run import finished_run
from trusviewer.formats.documents import write_document
from trusviewer.inference.library import user_folder
from trusviewer.inference.model import Model
from trusviewer.jobs.history import State
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import TRAINER, RunFolder


def test_a_constant_model_is_named_so_and_its_use_is_not_highlighted(user, tmp_path):
    truth = np.arange(30) % 2
    finished_run(tmp_path / "flat", truth, 0.350 + 0.002 * truth)
    finished_run(tmp_path / "good", truth, np.linspace(0, 0.5, 30) + 0.4 * truth)
    page = train_page(user)
    user.until(lambda: len(page.jobs.listed) == 2)
    choose_job(user, page, "flat")
    use = page.next_steps.use
    assert page.view.warning.text().startswith("Constant: ")
    assert "from 0.350 to 0.352" in page.view.warning.text()
    assert (use.text(), use.property("role")) == ("Use it anyway", "")
    choose_job(user, page, "good")
    assert not page.view.warning.isVisible()
    assert " to 1.00)" in page.view.results.text()
    assert (use.text(), use.property("role")) == ("Use this model", "primary")


def listed_run(name):
    """A run of the window's own, with the folder for its copy of the images."""
    (copy := user_folder("training-data") / name).mkdir(parents=True)
    run = RunFolder(user_folder("runs").resolve() / name)
    run.ask_for(new_request("frame-heatmap", copy, Preset.COMPACT, []), resume=False)
    run.remember()
    return run, copy


@SCREENS
def test_a_running_job_is_seen_whole_without_scrolling(user, size):
    run, _ = listed_run("running")
    Image.new("L", (520, 420)).save(run.sample)
    with run.claimed(TRAINER):
        for epoch in (1, 2):
            scores = {"auroc": 0.5 + epoch / 10, "loss": 1 / epoch}
            run.report("epoch", part="", epoch=epoch, epochs=9, loss=1 / epoch, validation=scores)
        run.report("progress", stage="Training", fraction=0.25, seconds_left=600)
        user.window.resize(size)
        page = train_page(user)
        user.until(lambda: page.job and page.job.state is State.RUNNING)
        check(user, size)
        view = page.view
        assert view.status.text() == "Training: 25%, about 10 min left"
        assert all(each.isVisible() for each in (view.curves.loss, view.curves.score, view.sample))
        assert view.sample.pixmap().height() <= view.sample.height()
        assert view.findChild(QScrollArea).verticalScrollBar().maximum() == 0


def test_a_failure_names_a_copied_image_by_its_case_number(user):
    run, copy = listed_run("failed")
    run.refuse(f"{copy}: 1 problem in the data: | {copy}/frames/case00014.nrrd: it is blank")
    page = train_page(user)
    user.until(lambda: page.job)
    assert page.view.status.text() == "Failed: 1 problem in the data:\ncase00014: it is blank"


def test_a_model_that_tested_worse_than_its_start_is_not_highlighted(user, tmp_path):
    for name, dice in (("worse", 0.906), ("better", 0.95)):
        run = finished_run(tmp_path / name, [0, 1], [0.2, 0.8])
        test = {"frames": 1, "missed": 0, "dice_before": 0.93, "dice": dice}
        card = Model.bundled("frame-compact").card.model_copy(update={"name": name, "test": test})
        write_document(run.model / "card.json", card)
        (run.path / "test.json").write_text(json.dumps({"a": test}))
    page = train_page(user)
    user.until(lambda: len(page.jobs.listed) == 2)
    choose_job(user, page, "worse")
    assert page.view.warning.text().startswith("It tested worse")
    assert page.next_steps.use.property("role") == ""
    choose_job(user, page, "better")
    assert page.next_steps.use.property("role") == "primary"
