"""A window shows what a command has done to its study, once the user comes back to it."""

import pytest
from PySide6.QtWidgets import QWidget

from tests.study.clinic import Clinic
from trusviewer.domain.statements import Topic

pytestmark = pytest.mark.usefixtures("no_3d")


@pytest.fixture
def clinic(cli, tmp_path):
    return Clinic(cli, tmp_path)


def come_back(user):
    """Go to another window and back. Return the worklist's rows, and what the window then says."""
    said, other = [], QWidget()
    user.session.noted.connect(lambda line: said.append(line))
    other.show()
    other.activateWindow()
    user.until(other.isActiveWindow)
    other.close()
    user.activate()
    user.wait()
    tree = user.window.worklist
    rows = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return [(row.text(0), row.text(1), row.text(3)) for row in rows], said


def test_an_addition_a_correction_and_an_undo_from_a_shell_are_shown(user, clinic):
    clinic.add(clinic.table("t.csv", "007,LBL,3+3"))
    user.open(clinic.path)
    user.type(user.window.panel.form.psa, "6.5")
    user.menu("sign")
    assert come_back(user) == ([("007", "1", "signed")], [])

    clinic.add(clinic.table("t.csv", "007,LBL,4+4", "008,RAM,Benign"))
    rows, said = come_back(user)
    assert rows == [("007", "4", "changed"), ("008", "B", "")]
    assert said == ["Changed outside this window: Add t.csv"]
    assert (user.case.entry.patient, user.window.panel.form.psa.text()) == ("007", "6.5")

    assert clinic.run("undo").status == 0
    assert come_back(user)[0] == [("007", "1", "signed")]
    user.press(".")
    user.type(user.window.panel.form.core.fields[Topic.NOTE], "Still saves")
    user.wait()
    assert clinic.report()[0]["core_table"][0]["note"] == "Still saves"


def test_it_lists_only_what_is_new_and_says_nothing_of_its_own_imports(user, clinic, new_user):
    clinic.path = user.session.study.path
    user.open(clinic.table("a/t.csv", "10001,LBL,3+3"))
    user.window.close()
    user = new_user()
    user.open(clinic.table("b/t.csv", "10002,LBL,3+4"))
    assert come_back(user) == ([("10002", "2", "")], [])
    clinic.add(clinic.table("c/t.csv", "10003,LBL,4+3"))
    assert come_back(user)[0] == [("10002", "2", ""), ("10003", "3", "")]
