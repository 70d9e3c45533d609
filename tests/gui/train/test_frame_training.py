from tests.frames import cine, written
from tests.gui.researcher import start_job, train_page
from trusviewer.evaluation.frames.reading import find_frames, read_outlined
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder


def test_a_cines_accepted_frames_are_the_training_data(user, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "enqueue", RunFolder.remember)
    user.open(written(tmp_path / "a.nrrd", cine([0, None, 1])[0]))
    user.menu("run")
    page = train_page(user)
    assert page.new_job.recipe.currentText() == "adapt-frames"
    user.click(page.new_job.start)
    user.wait()
    assert "no frame with an accepted outline" in page.new_job.problem.text()

    user.menu("Review")
    user.menu("accept_here")
    start_job(user, train_page(user).new_job, "adapt-frames", [])
    request = page.job.run.request()
    entries = find_frames(request.data).entries
    assert (request.recipe, [each.trainable for each in entries]) == ("adapt-frames", [True, True])
    assert len({each.patient for each in entries}) == 1
    assert all(read_outlined(each).truth.inside_zyx.any() for each in entries)
