import numpy as np

from tests.gui.researcher import choose_job, train_page
from tests.training.finished_run import finished_run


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
