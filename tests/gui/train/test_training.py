import threading

import pytest
from PySide6.QtWidgets import QMessageBox

from tests.gui.researcher import choose_job, start_job, train_page
from tests.training.tiny import tiny
from trusviewer.inference.library import known_runs, user_folder
from trusviewer.jobs import process
from trusviewer.jobs.history import State
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import SUPERVISOR, RunFolder
from trusviewer.session.training import job_watch

pytestmark = pytest.mark.usefixtures("no_job_outlives_its_test")


def test_a_job_starts_outlives_its_window_stops_resumes_and_is_used(
    new_user, cli, simulated_volumes, file_dialog
):
    user = new_user()
    page = train_page(user)
    file_dialog(simulated_volumes)
    user.click(page.new_job.browse)
    settings = [*tiny("gland-compact"), "epochs=60", "test_share=0"]
    start_job(user, page.new_job, "gland-compact", settings)
    start_job(user, page.new_job, "gland-compact", settings)
    user.until(lambda: page.jobs.listed[1].state is State.RUNNING)
    assert page.job.state is State.QUEUED
    user.click(page.stop)
    user.until(lambda: page.job.state is State.STOPPED)
    assert not page.job.epochs
    user.window.close()

    user = new_user()
    page = train_page(user)
    choose_job(user, page, "gland-compact-1")
    user.until(lambda: page.job.epochs)
    user.click(page.stop)
    user.until(page.resume.isEnabled)
    assert page.view.status.text().startswith("Stopped")
    (losses,) = (
        each for each in page.view.curves.loss.canvas.chart.series if each.label == "training"
    )
    assert 0 < len(losses.x) < 60
    assert not page.view.sample.pixmap().isNull()

    user.click(page.resume)
    user.until(page.next_steps.isVisible)
    assert "epoch 60/60" in page.view.log.toPlainText()
    assert "Trained on 5 simulated volumes only" in page.view.results.text()
    user.click(page.next_steps.use)
    assert user.session.settings.gland_model == str(page.job.run.model)
    assert "gland-compact-1" in [each["name"] for each in cli("models", "list", "--json").json]


def test_a_study_is_trained_on_only_once_an_outline_is_accepted(
    user, simulated_volumes, monkeypatch
):
    monkeypatch.setattr(process, "enqueue", RunFolder.remember)
    case = user.open(simulated_volumes / "images/sim7-00001.nii.gz")
    page = train_page(user)
    user.press("F")
    assert case.review == "unreviewed"  # No key reaches a case that is out of sight.
    start_job(user, page.new_job, "adapt", ["epochs=none"])
    assert "Epochs must be a whole number" in page.new_job.problem.text()
    start_job(user, page.new_job, "adapt", ["epochs=2", "learning_rate=fast"])
    assert page.new_job.problem.text().startswith("Learning rate must be a number")
    field = page.new_job.form.fields["learning_rate"]
    label = page.new_job.form.layout().labelForField(field)
    assert (label.text(), "learning_rate" in field.toolTip()) == ("Learning rate", True)
    start_job(user, page.new_job, "adapt", ["epochs=2", "learning_rate=0.001"])
    assert "no accepted outline" in page.new_job.problem.text()

    user.open(simulated_volumes / "masks/sim7-00001.nii.gz")
    user.menu("accept")
    user.click(train_page(user).new_job.start)
    user.wait()
    request = page.job.run.request()
    assert (request.recipe, request.settings["epochs"]) == ("adapt", 2)
    assert len(list(request.data.glob("masks/*"))) == 1


def answer(user, page, words):
    user.click(page.remove)
    box = next(each for each in page.findChildren(QMessageBox) if each.isVisible())
    user.click(next(each for each in box.buttons() if words in each.text()))
    user.wait()


@pytest.fixture
def never_run(monkeypatch):
    """Jobs are listed, and end at once with no trainer."""
    monkeypatch.setattr(process, "enqueue", lambda run: (run.remember(), run.report("done")))


def test_only_what_is_in_review_is_trained_on(new_user, simulated_volumes, never_run):
    for name in ("sim7-00001", "sim7-00002"):  # Both go into the default study.
        user = new_user()
        user.open(*simulated_volumes.glob(f"*/{name}.nii.gz"))
        user.menu("accept")
    page = train_page(user)
    assert page.new_job.from_study.text() == "The 1 image in Review: 1 accepted"
    start_job(user, page.new_job, "adapt", [])
    assert [path.name for path in page.job.request.data.glob("images/*")] == ["case00002.nii.gz"]


def test_a_job_and_its_copy_are_deleted_only_when_asked(user, simulated_volumes, never_run):
    user.open(*simulated_volumes.glob("*/sim7-00001.nii.gz"))
    user.menu("accept")
    page = train_page(user)
    for _ in range(2):
        start_job(user, page.new_job, "adapt", [])
    newer, older = (job.run for job in page.jobs.listed)

    def left():
        homes = map(user_folder, ("runs", "training-data"))
        return [sorted(path.name for path in home.iterdir()) for home in homes]

    answer(user, page, "Cancel")
    assert left() == [["adapt-1", "adapt-2"]] * 2
    answer(user, page, "only the copy")
    assert left() == [["adapt-1", "adapt-2"], ["adapt-1"]]

    request = newer.request()
    newer.ask_for(request.model_copy(update={"data": older.request().data}), resume=True)
    choose_job(user, page, "adapt-1")
    with newer.claimed(SUPERVISOR):
        answer(user, page, "Delete the job")
    assert "adapt-2 still needs it" in page.problem.text()
    assert left() == [["adapt-1", "adapt-2"], ["adapt-1"]]

    user.session.change_settings(gland_model=str(older.model))
    answer(user, page, "Delete the job")
    assert (left(), page.queue.topLevelItemCount()) == ([["adapt-2"], []], 1)
    assert user.session.settings.gland_model == "gland-compact"


def test_a_run_from_elsewhere_is_forgotten_and_never_deleted(user, simulated_volumes, tmp_path):
    run = RunFolder(tmp_path / "theirs")
    run.ask_for(new_request("adapt", simulated_volumes, Preset.COMPACT, []), resume=False)
    run.remember()
    page = train_page(user)
    answer(user, page, "Take it off")
    assert (known_runs(), page.job, run.request().recipe) == ([], None, "adapt")


def test_the_window_goes_on_while_a_run_folder_is_slow(user, monkeypatch):
    page, reached, release = train_page(user), threading.Event(), threading.Event()
    monkeypatch.setattr(job_watch, "known_runs", lambda: (reached.set(), release.wait(60), [])[2])
    user.until(reached.is_set)
    user.press("Ctrl+1")
    assert (user.window.workspaces.name, page.jobs.busy) == ("Review", True)
    release.set()
