"""What one reader does changes nothing that another has signed, and hides nothing."""

import pytest

from tests.gui.readers.test_readers import bar_lines
from tests.report.test_readers import draw_core, sign
from tests.study.clinic import Clinic
from trusviewer.study.records import Result

pytestmark = pytest.mark.usefixtures("no_3d")


def test_a_new_score_leaves_a_sign_off_standing(cli, tmp_path):
    (clinic := Clinic(cli, tmp_path)).add(clinic.volume("v.nii.gz"))
    draw_core(clinic, "Bob", "4+4", 3)
    sign(clinic, "Bob")
    digest = clinic.study.record(1).digest
    clinic.study.save_result(1, Result("core", 0, digest, "m", {"cancer_probability": 0.7}))
    assert clinic.report()[0]["status"] == "signed"


def test_the_adjudicator_sees_each_grade_beside_a_button_that_stays_put(user, cli, tmp_path):
    (clinic := Clinic(cli, tmp_path)).add(clinic.volume("v.nii.gz"))
    draw_core(clinic, "Ann", "Benign", 2, "accepted")
    draw_core(clinic, "Bob", "4+4", 3)
    user.open(clinic.path)
    user.menu("adjudicate")
    assert user.case.scan.unsettled
    assert bar_lines(user)[:2] == [
        "Ann: accepted, no cancer, 0 of 1 positive",
        "Bob: unreviewed, grade group 4 (4+4), 1 of 1 positive",
    ]
    bar = user.window.readers

    def places():
        user.wait()
        buttons = bar.next, *(row.take for row in bar.rows)
        return [each.mapTo(user.window, each.rect().center()) for each in buttons]

    before, height = places(), bar.height()
    user.session.comparison.lines = ["A figure"] * 5
    bar.refresh()
    assert (places(), bar.height()) == (before, height)
    user.click(bar.rows[1].take)
    user.wait()
    assert "Press Enter" in bar.heading.text()
    user.menu("accept")
    user.wait()
    (found,) = clinic.report()
    assert (found["adjudication"], found["highest_group"]) == ("adjudicated", 4)
