import pytest
from PySide6.QtTest import QTest

from tests.training.tiny import tiny
from trusviewer.inference.library import known_runs
from trusviewer.jobs import process
from trusviewer.jobs.history import State
from trusviewer.jobs.run import RunFolder


@pytest.fixture(autouse=True)
def no_job_outlives_its_test(private_user_folders):
    yield
    for path in known_runs():
        process.stop(RunFolder(path))


def train_page(user):
    tabs = user.window.workspaces.tabs
    user.click(tabs, tabs.tabRect(tabs.count() - 1).center())
    return user.window.workspaces.currentWidget()


def fill_in(user, form, recipe, changes):
    form.recipe.setCurrentText(recipe)
    form.everything.setChecked(True)
    for key, _, text in (change.partition("=") for change in changes):
        form.form.fields[key].selectAll()
        QTest.keyClicks(form.form.fields[key], text)
    user.click(form.start)
    user.wait()


def test_a_job_starts_outlives_its_window_stops_resumes_and_is_used(
    new_user, cli, simulated_volumes, file_dialog
):
    user = new_user()
    page = train_page(user)
    file_dialog(simulated_volumes)
    user.click(page.new_job.browse)
    settings = [*tiny("gland-compact"), "epochs=60", "test_share=0"]
    fill_in(user, page.new_job, "gland-compact", settings)
    first = page.job
    fill_in(user, page.new_job, "gland-compact", settings)
    user.until(lambda: first.state is State.RUNNING)
    assert page.job.state is State.QUEUED
    user.click(page.stop)
    user.until(lambda: page.job.state is State.STOPPED)
    assert not page.job.history.epochs
    user.window.close()

    user = new_user()
    page = train_page(user)
    user.click(page.queue, page.queue.visualItemRect(page.queue.topLevelItem(1)).center())
    assert page.job.text(0) == "gland-compact-1"
    user.until(lambda: page.job.history.epochs)
    user.click(page.stop)
    user.until(page.resume.isEnabled)
    assert page.view.status.text().startswith("Stopped")
    assert 0 < len(page.view.curves.training.getData()[0]) < 60
    assert not page.view.sample.pixmap().isNull()

    user.click(page.resume)
    user.until(page.use.isEnabled)
    assert "epoch 60/60" in page.view.log.toPlainText()
    assert "Trained on 5 simulated volumes only" in page.view.results.text()
    user.click(page.use)
    assert user.session.settings.gland_model == str(page.job.history.run.model)
    assert "gland-compact-1" in [each["name"] for each in cli("models", "list", "--json").json]


def test_a_study_is_trained_on_only_once_an_outline_is_accepted(
    user, simulated_volumes, monkeypatch
):
    monkeypatch.setattr(process, "enqueue", RunFolder.remember)
    case = user.open(simulated_volumes / "images/sim7-00001.nii.gz")
    page = train_page(user)
    user.press("F")
    assert case.review == "unreviewed"  # No key reaches a case that is out of sight.
    fill_in(user, page.new_job, "adapt", ["epochs=none"])
    assert "epochs must be a whole number" in page.new_job.problem.text()
    fill_in(user, page.new_job, "adapt", ["epochs=2"])
    assert "no accepted outline" in page.new_job.problem.text()

    user.open(simulated_volumes / "masks/sim7-00001.nii.gz")
    user.menu("accept")
    user.click(train_page(user).new_job.start)
    user.wait()
    request = page.job.history.run.request()
    assert (request.recipe, request.settings["epochs"]) == ("adapt", 2)
    assert len(list(request.data.glob("masks/*"))) == 1
